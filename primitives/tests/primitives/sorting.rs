//! `sort`, `argsort`, `sort_by_key` and `searchsorted`.

use warpmath_primitives::device::ndarray::{ArrayD, Axis, IxDyn};
use warpmath_primitives::device::{AnyDevice, Complex64, Device, Element, Result, bf16, f16};
use warpmath_primitives::{
    Side, argsort, argsort_into, searchsorted, searchsorted_into, sort, sort_by_key,
    sort_by_key_into, sort_into,
};
use warpmath_test_support::{Placed, RngExt, devices, hardware, real_gpu, seeded};

use crate::{affordable, all_devices, assert_same, awkward, compare};

fn stable_order<T: PartialOrd>(keys: &ArrayD<T>, axis: usize) -> ArrayD<i64> {
    let mut order = ArrayD::zeros(keys.shape());
    for (mut to, line) in order.lanes_mut(Axis(axis)).into_iter().zip(keys.lanes(Axis(axis))) {
        let mut own = Vec::from_iter(0..line.len());
        own.sort_by(|&a, &b| compare(&line[a], &line[b]));
        to.iter_mut().zip(own).for_each(|(to, index)| *to = index as i64);
    }
    order
}

fn in_order<T: Copy>(values: &ArrayD<T>, order: &ArrayD<i64>, axis: usize) -> ArrayD<T> {
    ArrayD::from_shape_fn(values.shape(), |mut at: IxDyn| {
        at[axis] = order[&at] as usize;
        values[at]
    })
}

/// Checks that `got` is in order, and that each line has the very bits of `keys`.
fn assert_sorted<T: Element + PartialOrd>(got: &ArrayD<T>, keys: &ArrayD<T>, axis: usize) {
    for (got, keys) in got.lanes(Axis(axis)).into_iter().zip(keys.lanes(Axis(axis))) {
        assert!(got.iter().is_sorted_by(|a, b| compare(*a, *b).is_le()), "a line of {}", got.len());
        let [got, keys] = [got, keys].map(|line| {
            let word = |own: &T| {
                bytemuck::bytes_of(own).iter().fold(0u64, |word, &byte| word << 8 | u64::from(byte))
            };
            let mut bits = Vec::from_iter(line.iter().map(word));
            bits.sort_unstable();
            bits
        });
        assert!(got == keys);
    }
}

fn check<T: Element + PartialOrd>(dev: &AnyDevice, keys: &ArrayD<T>, axis: usize) -> Result<()> {
    let (on_device, order) = (dev.upload(keys)?, stable_order(keys, axis));
    assert_sorted(&sort(dev, &on_device, axis as isize)?.to_ndarray()?, keys, axis);
    assert_same(&argsort(dev, &on_device, axis as isize)?.to_ndarray()?, &order);
    Ok(())
}

#[test]
fn lines_of_every_length_are_sorted() -> Result<()> {
    let random = &mut seeded(1);
    for dev in &all_devices() {
        let small = [[0, 5], [5, 0], [3, 1], [37, 3], [17, 33], [2, 700], [1, 4096], [2, 9300]];
        let mut large = vec![[3, 4097], [1, 70_001], [2, 600_000]];
        large.extend((2..140).map(|len| [19, len]));
        for shape in affordable(dev, &small, &large) {
            check(dev, &awkward::<f64>(random, &shape), 1)?;
            check(dev, &awkward::<f32>(random, &shape), 1)?;
        }
    }
    Ok(())
}

#[test]
fn every_type_has_its_order() -> Result<()> {
    let random = &mut seeded(2);
    for dev in &devices() {
        for shape in affordable(dev, &[[1, 4200]], &[[20, 50], [1, 100_000]]) {
            check(dev, &awkward::<i8>(random, &shape), 1)?;
            check(dev, &awkward::<f16>(random, &shape), 1)?;
            check(dev, &awkward::<u32>(random, &shape), 1)?;
        }
    }
    for dev in &hardware() {
        for shape in [[20, 50], [1, 100_000]] {
            check(dev, &awkward::<u8>(random, &shape), 1)?;
            check(dev, &awkward::<i16>(random, &shape), 1)?;
            check(dev, &awkward::<bf16>(random, &shape), 1)?;
            check(dev, &awkward::<i32>(random, &shape), 1)?;
            check(dev, &awkward::<i64>(random, &shape), 1)?;
            check(dev, &awkward::<u64>(random, &shape), 1)?;
        }
    }
    Ok(())
}

/// Keys that crowd a few cells, or that have a range of their own at every depth.
#[test]
fn skewed_keys_are_sorted() -> Result<()> {
    let (random, len) = (&mut seeded(3), 1_200_000);
    let kinds: [&dyn Fn(u64, u64) -> u64; 5] = [
        &|_, _| 7,
        &|index, _| !index,
        &|_, bits| bits >> (bits % 64),
        &|_, bits| (bits & 1) << 62 | bits >> 44,
        &|index, bits| if index % 999 == 0 { bits } else { bits % 3 },
    ];
    for kind in kinds {
        let keys = ArrayD::from_shape_fn(&[len][..], |at| kind(at[0] as u64, random.random()));
        hardware().iter().try_for_each(|dev| check(dev, &keys, 0))?;
    }
    Ok(())
}

#[test]
fn any_axis_of_any_layout_carries_its_values() -> Result<()> {
    let random = &mut seeded(4);
    for dev in &devices() {
        for (shape, axis) in affordable(
            dev,
            &[([9, 20, 3], 0), ([2, 4100, 1], 1)],
            &[([4, 5, 40], 2), ([70_000, 1, 2], 0), ([3, 300, 7], 1)],
        ) {
            let keys = awkward::<f32>(random, &shape);
            let values = awkward::<f64>(random, &shape).mapv(|re| Complex64::new(re, 1.0));
            let (a, carried) = (
                Placed::anyhow(dev, random, &keys, 9.0),
                Placed::anyhow(dev, random, &values, Complex64::I),
            );
            let (mut sorted, mut moved) = (
                Placed::anyhow(dev, random, &keys, 9.0),
                Placed::anyhow(dev, random, &values, Complex64::I),
            );
            let (order, signed) = (stable_order(&keys, axis), axis as isize - 3);
            let mut indices = Placed::anyhow(dev, random, &ArrayD::zeros(&shape[..]), -7);
            sort_into(dev, &a, signed, &mut sorted)?;
            assert_sorted(&sorted.read(), &keys, axis);
            argsort_into(dev, &a, signed, &mut indices)?;
            assert_same(&indices.read(), &order);
            sort_by_key_into(dev, &a, &carried, signed, &mut sorted, &mut moved)?;
            assert_same(&sorted.read(), &in_order(&keys, &order, axis));
            assert_same(&moved.read(), &in_order(&values, &order, axis));
        }
    }
    Ok(())
}

#[test]
fn nan_is_last_and_zeros_tie_in_short_and_long_lines() -> Result<()> {
    for dev in &devices() {
        let keys = dev.upload(&[3.0, f64::NAN, 1.0, 2.0, -f64::NAN, 0.0])?;
        assert_eq!(argsort(dev, &keys, 0)?.to_vec()?, [5, 2, 3, 0, 1, 4]);
        assert_eq!(sort_by_key(dev, &keys, &dev.upload(b"abcdef")?, 0)?.1.to_vec()?, b"fcdabe");
        for len in [4, 5000] {
            let keys =
                Vec::from_iter([0.0, -f64::NAN, -0.0, f64::NAN].into_iter().cycle().take(len));
            let expected =
                Vec::from_iter((0..len as i64).step_by(2).chain((1..len as i64).step_by(2)));
            assert_eq!(argsort(dev, &dev.upload(&keys)?, 0)?.to_vec()?, expected);
        }
    }
    Ok(())
}

#[test]
fn a_search_counts_the_values_before() -> Result<()> {
    let random = &mut seeded(5);
    for dev in &devices() {
        for len in [0, 1, 2, 7, 1000] {
            let (mut sorted, values) =
                (awkward::<f32>(random, &[len]), awkward::<f32>(random, &[11, 30]));
            sorted.as_slice_mut().unwrap().sort_by(compare);
            let (table, sought) =
                (Placed::anyhow(dev, random, &sorted, 0.0), Placed::dense(dev, &values));
            let before = |most| {
                values.mapv(|value| {
                    sorted.iter().filter(|own| compare(*own, &value) <= most).count() as i64
                })
            };
            assert_same(
                &searchsorted(dev, &table, &sought, Side::Left)?.to_ndarray()?,
                &before(std::cmp::Ordering::Less),
            );
            let mut out = Placed::anyhow(dev, random, &ArrayD::zeros(values.shape()), -1);
            searchsorted_into(dev, &table, &sought, Side::Right, &mut out)?;
            assert_same(&out.read(), &before(std::cmp::Ordering::Equal));
        }
    }
    Ok(())
}

/// The lines do not fit one slab, and thousands of tiles look back at once.
#[test]
#[ignore = "needs a GPU"]
fn many_long_lines_are_sorted_on_a_gpu() -> Result<()> {
    check(&real_gpu(), &awkward::<f32>(&mut seeded(6), &[3, 12_000_001]), 1)
}
