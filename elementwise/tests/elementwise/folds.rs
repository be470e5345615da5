//! Reductions and cumulative sums.

use warpmath_elementwise::device::ndarray::{ArrayD, Axis};
use warpmath_elementwise::device::{
    AnyDevice, AsView, Complex64, Device, Element, ErrorKind, Result, f16,
};
use warpmath_elementwise::{Reduce, argmax, argmin, cumsum, index, max, min, reduce, sum};
use warpmath_test_support::{
    Layout, Placed, Random, RngExt, Target, assert_error, cpu_with_threads, devices, random_reals,
    seeded,
};

use crate::same_bits_or_nan;

/// Shapes and axes that reach both ways of taking lines, with one chunk and with several.
const PROBLEMS: [(&[usize], &[usize]); 13] = [
    (&[70_001], &[0]),
    (&[3, 40_000], &[1]),
    (&[2100, 70], &[0]),
    (&[35_000, 3], &[0]),
    (&[700, 5], &[1]),
    (&[40, 129], &[1]),
    (&[9, 600], &[0]),
    (&[7, 33, 20], &[2, 0]),
    (&[6, 50, 1, 7], &[1]),
    (&[5, 6, 7], &[0, 1, 2]),
    (&[4, 5], &[]),
    (&[0, 9], &[1]),
    (&[], &[]),
];

struct Problem<T> {
    dev: AnyDevice,
    axes: Vec<isize>,
    values: ArrayD<T>,
    placed: Placed<T>,
    /// The values of each line, in row-major order.
    lines: Vec<Vec<T>>,
    kept: Vec<usize>,
}

fn for_each_problem<T: Element>(
    draw: impl Fn(&mut Random) -> T,
    mut check: impl FnMut(&Problem<T>, &mut Random) -> Result<()>,
) -> Result<()> {
    for dev in devices() {
        let random = &mut seeded(1);
        let rounds = if Target::of(&dev) == Target::Emulator { 1 } else { 3 };
        for (round, (shape, axes)) in
            (0..rounds).flat_map(|round| PROBLEMS.map(|each| (round, each)))
        {
            let values = ArrayD::from_shape_simple_fn(shape, || draw(random));
            let filler = draw(random);
            let placed = if round == 0 {
                Placed::dense(&dev, &values)
            } else {
                Placed::anyhow(&dev, random, &values, filler)
            };
            let (swept, kept): (Vec<_>, Vec<_>) =
                (0..shape.len()).partition(|axis| axes.contains(axis));
            let ordered = Vec::from_iter(
                values.view().permuted_axes([&kept[..], &swept].concat()).iter().copied(),
            );
            let lines = ordered
                .chunks(swept.iter().map(|&axis| shape[axis]).product())
                .map(<[T]>::to_vec)
                .collect();
            let axes = axes
                .iter()
                .map(|&axis| axis as isize - (round % 2 * shape.len()) as isize)
                .collect();
            let kept = kept.iter().map(|&axis| shape[axis]).collect();
            check(&Problem { dev: dev.clone(), axes, values, placed, lines, kept }, random)?;
        }
    }
    Ok(())
}

impl<T: Element> Problem<T> {
    #[track_caller]
    fn check<R: Element>(
        &self,
        random: &mut Random,
        ours: impl FnOnce(&mut Placed<R>) -> Result<()>,
        reference: impl Fn(&[T]) -> R,
    ) -> Result<()> {
        let mut out =
            Placed::anyhow(&self.dev, random, &ArrayD::default(&*self.kept), R::default());
        ours(&mut out)?;
        for (&got, line) in out.read().iter().zip(&self.lines) {
            let (expected, shape) = (reference(line), self.values.shape());
            assert!(
                same_bits_or_nan(got, expected),
                "{got:?} is not {expected:?}: {shape:?} along {:?}",
                self.axes
            );
        }
        Ok(())
    }
}

/// Whole numbers, whose sums are exact in any order.
fn whole(random: &mut Random) -> Complex64 {
    Complex64::new(random.random_range(-99..99).into(), random.random_range(0..9).into())
}

#[test]
fn sums_along_any_axes() -> Result<()> {
    for_each_problem(whole, |problem @ Problem { dev, axes, placed, .. }, random| {
        problem.check(
            random,
            |out| reduce(dev, Reduce::Sum, axes, placed, out, |z| z + 1.0),
            |line| line.iter().map(|z| z + 1.0).sum(),
        )
    })
}

#[test]
fn extremes_of_integers_and_their_first_places() -> Result<()> {
    let draw = |random: &mut Random| random.random_range(-9000..9000i16) / 3;
    for_each_problem(draw, |problem @ Problem { dev, axes, placed, .. }, random| {
        let lowest = |line: &[i16]| *line.iter().min().unwrap();
        problem.check(random, |out| reduce(dev, Reduce::Min, axes, placed, out, |x| x), lowest)?;
        let first = |line: &[i16]| (0..).zip(line).min_by_key(|&(_, x)| x).unwrap().0;
        problem.check(random, |out| argmax(dev, axes, placed, out, |x| -x), first)
    })
}

#[test]
fn a_nan_wins() -> Result<()> {
    let draw = |random: &mut Random| match random.random_range(0..400) {
        0 => f32::NAN,
        1..9 => f32::INFINITY,
        _ => random.random_range(-9..9) as f32,
    };
    for_each_problem(draw, |problem @ Problem { dev, axes, placed, .. }, random| {
        let first = |line: &[f32]| {
            let highest = line.iter().copied().fold(f32::NEG_INFINITY, f32::max);
            line.iter()
                .position(|x| x.is_nan())
                .or(line.iter().position(|&x| x == highest))
                .unwrap()
        };
        problem.check(
            random,
            |out| reduce(dev, Reduce::Max, axes, placed, out, |x| x),
            |line| line[first(line)],
        )?;
        problem.check(
            random,
            |out| argmin(dev, axes, placed, out, |x| -x),
            |line| first(line) as i64,
        )
    })
}

#[test]
fn cumulative_sums_along_any_axis() -> Result<()> {
    for_each_problem(whole, |Problem { dev, axes, values, placed, .. }, random| {
        let Some(&axis) = axes.first() else { return Ok(()) };
        let mut out = match Target::of(dev) {
            Target::Emulator => Placed::laid_out(dev, Layout::Stepped, values, Complex64::I),
            _ => Placed::anyhow(dev, random, values, Complex64::I),
        };
        cumsum(dev, axis, placed, &mut out, |z| z * 2.0)?;
        let (mut expected, axis) = (values * 2.0, axis.rem_euclid(values.ndim() as isize));
        expected.accumulate_axis_inplace(Axis(axis as usize), |before, z| *z += before);
        assert!(out.read() == expected, "{:?} along {axis}", values.shape());
        Ok(())
    })
}

#[test]
fn narrow_floats_add_up_in_f32() -> Result<()> {
    for dev in devices() {
        assert_eq!(sum(&dev, &dev.full(5000, f16::ONE)?, |x| x)?, f16::from_f32(5000.0));
    }
    Ok(())
}

#[test]
fn inputs_broadcast_together_and_may_be_empty() -> Result<()> {
    for dev in devices() {
        let (column, row) = (dev.upload(&[1, 2, 3])?.into_shape([3, 1])?, dev.upload(&[10, 20])?);
        assert_eq!(sum(&dev, (&row, &column), |(a, b)| a * b + index(1).cast::<i32>())?, 183);
        let (empty, mut out) = (dev.zeros::<f32>([3, 0])?, dev.full(3, 1.0f32)?);
        reduce(&dev, Reduce::Sum, &[1], &empty, &mut out, |x| x)?;
        assert!(out.to_vec()? == [0.0; 3] && sum(&dev, &empty, |x| x)? == 0.0);
        cumsum(&dev, 1, &empty, &mut dev.zeros([3, 0])?, |x| x)?;
    }
    Ok(())
}

#[test]
fn sums_are_pairwise() -> Result<()> {
    for dev in devices() {
        let len = if Target::of(&dev) == Target::Emulator { 1 << 14 } else { 1 << 19 };
        let tenth = dev.full([], 0.1f32)?;
        let (tenths, mut out) = (tenth.as_view().broadcast([len, 33])?, dev.zeros::<f32>(33)?);
        // Doubling is exact, and a running sum would be wrong in its third digit.
        reduce(&dev, Reduce::Sum, &[0], &tenths, &mut out, |x| x)?;
        assert_eq!(out.to_vec()?, [0.1 * len as f32; 33]);
        let total = sum(&dev, &tenths, |x| x)?;
        assert!((total / (3.3 * len as f32) - 1.0).abs() < 3e-7, "{total}");
    }
    Ok(())
}

#[test]
fn a_long_cumulative_sum_stays_accurate() -> Result<()> {
    for dev in devices() {
        let mut sums = dev.zeros::<f32>(200_000)?;
        cumsum(&dev, 0, (), &mut sums, |()| 0.1.into())?;
        // A plain loop is off by 2e-3.
        for (count, sum) in (1..).zip(sums.to_vec()?) {
            assert!((f64::from(sum) / f64::from(count) - 0.1).abs() < 3e-7, "{count}: {sum}");
        }
    }
    Ok(())
}

#[test]
fn the_bits_do_not_depend_on_the_threads() -> Result<()> {
    let values = random_reals::<f32>(&mut seeded(2), &[1500, 700]);
    let results = |threads| -> Result<_> {
        let (cpu, mut columns, mut running) =
            (cpu_with_threads(threads), vec![0.0; 700], vec![0.0; values.len()]);
        reduce(&cpu, Reduce::Sum, &[0], &values, &mut columns, |x| x)?;
        cumsum(&cpu, 0, values.as_slice().unwrap(), &mut running, |x| x)?;
        Ok((sum(&cpu, &values, |x| x)?, columns, running))
    };
    assert!(results(1)? == results(5)?);
    Ok(())
}

#[test]
fn the_extremes_of_everything_reach_the_host() -> Result<()> {
    let values = random_reals::<f64>(&mut seeded(9), &[7, 300]);
    let expected = [f64::min, f64::max].map(|pick| values.iter().map(|x| -x).reduce(pick).unwrap());
    for dev in devices() {
        let values = dev.upload(&values)?;
        assert_eq!([min(&dev, &values, |x| -x)?, max(&dev, &values, |x| -x)?], expected);
        let of_nothing = max(&dev, &dev.zeros::<f64>(0)?, |x| x);
        assert_error(of_nothing, ErrorKind::Shape, &["max", "at least one value"]);
    }
    Ok(())
}

#[test]
fn a_workspace_too_large_is_an_error() -> Result<()> {
    for dev in devices() {
        let one = dev.full([], 1f64)?;
        let ones = one.as_view().broadcast([1 << 29, 1 << 30])?;
        assert_error(sum(&dev, &ones, |x| x), ErrorKind::OutOfMemory, &["sum"]);
    }
    Ok(())
}
