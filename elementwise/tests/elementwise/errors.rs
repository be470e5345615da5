//! Wrong shapes, axes, devices and closures are errors.

use std::panic::{AssertUnwindSafe, catch_unwind};

use warpmath_elementwise::device::ErrorKind::{InvalidArgument, Shape, TooLarge, WrongDevice};
use warpmath_elementwise::device::ndarray::ArrayD;
use warpmath_elementwise::device::{Complex32, Cpu, Device, Result};
use warpmath_elementwise::{Expr, Reduce, argmin, cumsum, index, map, reduce, sum, table, update};
use warpmath_test_support::{assert_error, devices, gpu};

#[test]
fn an_expr_outside_its_closure_is_refused() -> Result<()> {
    let words = ["map", "`Expr` from outside"];
    for dev in devices() {
        let (x, mut out) = (dev.full(3, 1.0f32)?, dev.zeros::<f32>(3)?);
        let mut leaked = None;
        map(&dev, (&x, table(&x)), &mut out, |arguments| leaked.insert(arguments).0)?;
        let ((stale, stale_table), early) = (leaked.unwrap(), Expr::from(2.0f32));
        assert_error(map(&dev, &x, &mut out, |_| stale), InvalidArgument, &words);
        assert_error(map(&dev, &x, &mut out, |x| x + stale), InvalidArgument, &words);
        assert_error(map(&dev, &x, &mut out, |x| x * early), InvalidArgument, &words);
        assert_error(
            map(&dev, &x, &mut out, |x| stale_table.interpolate(x)),
            InvalidArgument,
            &words,
        );
        assert_error(
            map(&dev, &x, &mut out, |x| stale_table.get_or(index(0), x)),
            InvalidArgument,
            &words,
        );
        let later = stale.exp();
        assert_error(sum(&dev, &x, |_| later), InvalidArgument, &["sum"]);
        assert_eq!(out.to_vec()?, [1.0; 3]);
    }
    Ok(())
}

#[test]
fn a_closure_may_make_calls_of_its_own_and_may_panic() -> Result<()> {
    let (cpu, x, mut out) = (Cpu::new(), [1.0, 3.0], [0.0; 2]);
    map(&cpu, &x, &mut out, |outer| {
        assert_error(sum(&cpu, &x, |inner| inner + outer), InvalidArgument, &["sum"]);
        let failing = || sum(&cpu, &x, |_| -> Expr<f64> { panic!("on purpose") });
        assert!(catch_unwind(AssertUnwindSafe(failing)).is_err());
        outer / sum(&cpu, &x, |inner| inner).unwrap()
    })?;
    assert_eq!(out, [0.25, 0.75]);
    Ok(())
}

#[test]
fn an_expression_past_the_limit_is_refused() -> Result<()> {
    let squared = |times: usize| move |(), x: Expr<f32>| (0..times).fold(x, |x, _| x * x);
    for dev in devices() {
        let mut out = dev.full(3, -1.0f32)?;
        assert_error(
            update(&dev, (), &mut out, squared(1_000_000)),
            TooLarge,
            &["update", "10000"],
        );
        assert_eq!(out.to_vec()?, [-1.0; 3]);
    }
    let mut out = [-1.0];
    update(&Cpu::new(), (), &mut out, squared(9990))?;
    assert_eq!(out, [1.0]);
    Ok(())
}

#[test]
fn wrong_shapes_and_arguments_leave_the_output_untouched() -> Result<()> {
    for dev in devices() {
        let (matrix, pair, empty) =
            (dev.zeros::<f32>([2, 3])?, dev.zeros::<f32>(2)?, dev.zeros::<f32>([3, 0])?);
        let (out, other) = (&mut dev.full(3, 1.0f32)?, &mut dev.zeros::<f32>(4)?);
        assert_error(map(&dev, &pair, &mut *out, |x| x), Shape, &["map", "`inputs`", "[2]", "[3]"]);
        assert_error(map(&dev, &matrix, &mut *out, |x| x), Shape, &["[2, 3]", "[3]"]);
        assert_error(
            update(&dev, (), (&mut *out, other), |(), x| x),
            Shape,
            &["`out.1`", "[4]", "[3]"],
        );
        assert_error(
            sum(&dev, (&matrix, &pair), |(a, b)| a + b),
            Shape,
            &["sum", "`inputs.1`", "[2, 3]"],
        );
        assert_error(
            map(&dev, (), &mut *out, |()| index(1).cast()),
            InvalidArgument,
            &["`index(1)`", "[3]"],
        );
        assert_error(
            map(&dev, table(&matrix), &mut *out, |_| 0.0.into()),
            Shape,
            &["table", "one axis"],
        );
        let none = dev.zeros::<f32>(0)?;
        assert_error(
            update(&dev, table(&none), &mut *out, |t, x| t.interpolate(x)),
            Shape,
            &["empty table"],
        );
        let complex = dev.zeros::<Complex32>([2, 3])?;
        assert_error(
            sum(&dev, &complex, |z| z.cast::<f32>()),
            InvalidArgument,
            &["Complex<f32> to f32", "`re`"],
        );
        let outcome = reduce(&dev, Reduce::Max, &[0], &complex, &mut dev.zeros(3)?, |z| z);
        assert_error(outcome, InvalidArgument, &["Max", "complex"]);

        let mut along = |axes: &[isize], input| reduce(&dev, Reduce::Min, axes, input, out, |x| x);
        assert_error(along(&[1], &matrix), Shape, &["reduce", "`out`", "[3]", "expected [2]"]);
        assert_error(along(&[-3], &matrix), InvalidArgument, &["`axes`", "-3"]);
        assert_error(along(&[0, -2], &matrix), InvalidArgument, &["only once"]);
        assert_error(along(&[1], &empty), Shape, &["at least one value"]);
        assert_error(argmin(&dev, &[1], &empty, &mut dev.zeros(3)?, |x| x), Shape, &["argmin"]);
        assert_error(
            cumsum(&dev, 1, (), out, |()| 0.0.into()),
            InvalidArgument,
            &["cumsum", "`axis`"],
        );
        assert_eq!(out.to_vec()?, [1.0; 3]);
    }
    let deep = ArrayD::<f32>::zeros(&[1; 9][..]);
    assert_error(sum(&Cpu::new(), &deep, |x| x), Shape, &["9 axes"]);
    Ok(())
}

#[test]
#[ignore = "needs the emulator, or a GPU"]
fn data_on_another_device_is_refused() -> Result<()> {
    let gpu = &gpu().expect("set WARPMATH_DEVICE=emulator");
    let (remote, mut local) = (gpu.zeros::<f32>(3)?, [0.0f32; 3]);
    assert_error(map(gpu, &remote, &mut local, |x| x), WrongDevice, &["map", "`out`"]);
    assert_error(sum(gpu, (&remote, table(&local)), |(x, _)| x), WrongDevice, &["`inputs.1`"]);
    assert_error(sum(&Cpu::new(), &remote, |x| x), WrongDevice, &["sum", "`inputs`"]);
    Ok(())
}
