//! `map` and `update` on views of every kind.

use warpmath_elementwise::device::ndarray::{ArrayD, Dimension, s};
use warpmath_elementwise::device::{AsView, Complex32, Cpu, Device, Result};
use warpmath_elementwise::{Expr, index, map, sum, update};
use warpmath_test_support::{
    Placed, RngExt, Target, cpu_with_threads, devices, random_reals, real_gpu, seeded,
};

#[test]
fn any_layouts_broadcast_to_several_outputs() -> Result<()> {
    for dev in devices() {
        let random = &mut seeded(1);
        for round in 0..if Target::of(&dev) == Target::Emulator { 8 } else { 90 } {
            let rank = [1, 2, 3, 4, 8][round % 5];
            let longest = [3000, 90, 20, 9, 4][round % 5];
            let shape = Vec::from_iter(
                (0..rank).map(|_| random.random_range(usize::from(round < 80)..longest)),
            );
            let smaller = shape[random.random_range(0..=rank)..].iter();
            let smaller = Vec::from_iter(smaller.map(|&len| if random.random() { len } else { 1 }));
            let a = random_reals::<f32>(random, &shape);
            let b = ArrayD::from_shape_simple_fn(&*smaller, || random.random::<i8>());
            let old = a.mapv(|x| Complex32::new(x + 1.0, -x));
            let inputs =
                (&Placed::anyhow(&dev, random, &a, f32::NAN), &Placed::anyhow(&dev, random, &b, 0));
            let mut z = Placed::anyhow(&dev, random, &old, Complex32::I);
            let mut places = Placed::anyhow(&dev, random, &ArrayD::<u16>::zeros(&*shape), 7);
            update(&dev, inputs, (&mut z, &mut places), |(a, b), (z, _)| {
                (z * a + b.cast::<f32>(), (index(0) * 9 - index(rank - 1)).cast())
            })?;
            let (z, places, b) = (z.read(), places.read(), b.broadcast(&*shape).unwrap());
            for (at, &a) in a.indexed_iter() {
                assert_eq!(z[&at], old[&at] * a + f32::from(b[&at]), "{shape:?} and {smaller:?}");
                assert_eq!(places[&at], (at[0] * 9).wrapping_sub(at[at.ndim() - 1]) as u16);
            }
        }
    }
    Ok(())
}

#[test]
fn outputs_may_be_inputs_constants_or_each_other() -> Result<()> {
    let values = Vec::from_iter(0..1024);
    for dev in devices() {
        let (mut a, mut b, mut c) =
            (dev.upload(&values)?, dev.full(1024, -1)?, dev.zeros::<f64>(1024)?);
        update(&dev, (), (&mut a, (&mut b, &mut c)), |(), (a, (b, _))| (b, (a, 2.5.into())))?;
        update(&dev, (), &mut b, |(), b| b)?;
        assert!(a.to_vec()? == [-1; 1024] && b.to_vec()? == values && c.to_vec()? == [2.5; 1024]);
        let mut single = dev.zeros::<i32>([])?;
        map(&dev, &b.slice(s![5])?, &mut single, |b| b)?;
        assert_eq!(single.to_vec()?, [5]);
    }
    Ok(())
}

#[test]
fn many_scalars_and_many_live_values() -> Result<()> {
    for dev in devices() {
        let mut out = dev.zeros::<i64>(700)?;
        map(&dev, (), &mut out, |()| {
            let terms = Vec::from_iter((0..300).map(|k| index(0) ^ k));
            terms.into_iter().rev().fold(Expr::from(0), |all, term| all * 3 + term)
        })?;
        let expected =
            |i: i64| (0..300).rev().fold(0i64, |all, k| all.wrapping_mul(3).wrapping_add(i ^ k));
        assert!(out.to_vec()?.into_iter().eq((0..700).map(expected)));
    }
    Ok(())
}

#[test]
fn arrays_beyond_the_cache_at_odd_addresses() -> Result<()> {
    let (cpu, count) = (cpu_with_threads(3), 1_700_001);
    let values = Vec::from_iter(0..count as u32);
    let (mut wide, mut narrow) = (cpu.zeros::<u64>(count + 3)?, vec![0u32; count]);
    map(&cpu, &values, (&mut wide.slice_mut(s![3..])?, &mut narrow), |x| {
        (x.cast::<u64>() << 20, !x)
    })?;
    assert!(
        wide.to_vec()?.into_iter().eq([0; 3].into_iter().chain((0..count as u64).map(|x| x << 20)))
    );
    assert!(narrow.iter().zip(values).all(|(&got, x)| got == !x));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn billions_of_elements_on_a_gpu() -> Result<()> {
    const SHAPE: [usize; 2] = [(1 << 22) + 3, 1 << 10];
    for dev in [real_gpu(), Cpu::new().into()] {
        let mut bytes = dev.zeros::<u8>(SHAPE)?;
        map(&dev, (), &mut bytes, |()| (index(0) + index(1)).cast())?;
        assert_eq!(bytes.as_view().slice(s![-1, ..2])?.to_vec()?, [2, 3]);
        assert_eq!(sum(&dev, &bytes, |x| x.cast::<u64>())?, SHAPE[0] as u64 * 512 * 255);
    }
    Ok(())
}
