//! `take`, `compress` and `flatnonzero`.

use warpmath_primitives::device::ndarray::{ArrayD, Axis};
use warpmath_primitives::device::{Device, Result};
use warpmath_primitives::{compress, compress_into, flatnonzero, take, take_into};
use warpmath_test_support::{Placed, RngExt, devices, seeded};

use crate::{affordable, all_devices, assert_same, awkward};

#[test]
fn indices_replace_an_axis() -> Result<()> {
    let random = &mut seeded(1);
    for dev in &devices() {
        for (shape, axis) in
            [([5, 7, 3], 0), ([5, 7, 3], 1), ([2, 3, 900], 2), ([2, 3, 900], 1), ([0, 4, 2], 1)]
        {
            let (values, len) = (awkward::<f32>(random, &shape), shape[axis] as i16);
            let indices =
                ArrayD::from_shape_simple_fn(&[3, 200][..], || random.random_range(-len..len));
            let places = Vec::from_iter(indices.iter().map(|index| index.rem_euclid(len) as usize));
            let selected = values.select(Axis(axis), &places);
            let expected = selected
                .to_shape([&shape[..axis], indices.shape(), &shape[axis + 1..]].concat())
                .unwrap()
                .into_owned();
            let (a, indices) = (
                Placed::anyhow(dev, random, &values, 0.0),
                Placed::anyhow(dev, random, &indices, 9999),
            );
            assert_same(&take(dev, &a, &indices, axis as isize)?.to_ndarray()?, &expected);
            let mut out = Placed::anyhow(dev, random, &ArrayD::zeros(expected.shape()), 1.0);
            take_into(dev, &a, &indices, axis as isize - 3, &mut out)?;
            assert_same(&out.read(), &expected);
        }
        let mut out = dev.full(4, 9u8)?;
        take_into(dev, &dev.upload(&[1, 2])?, &dev.upload(&[2, -2, -3, i64::MIN])?, 0, &mut out)?;
        assert_eq!(out.to_vec()?, [9, 1, 9, 9]);
    }
    Ok(())
}

#[test]
fn a_mask_keeps_its_parts_in_order() -> Result<()> {
    let random = &mut seeded(2);
    for dev in &all_devices() {
        for (len, share) in affordable(
            dev,
            &[(0, 0.5), (100, 0.0), (4096, 1.0), (17_000, 0.3)],
            &[(2_000_003, 0.5)],
        ) {
            let mask = ArrayD::from_shape_simple_fn(
                &[len][..],
                || if random.random_bool(share) { [f32::NAN, -2.0] } else { [0.0, -0.0] }[len % 2],
            );
            let (values, places) = (
                awkward::<u16>(random, &[2, len]),
                Vec::from_iter((0..len).filter(|&at| mask[at] != 0.0)),
            );
            let (mask, a) = (Placed::anyhow(dev, random, &mask, 1.0), dev.upload(&values)?);
            assert!(
                flatnonzero(dev, &mask)?
                    .to_vec()?
                    .into_iter()
                    .eq(places.iter().map(|&place| place as i64))
            );
            assert_same(
                &compress(dev, &mask, &a, 1)?.to_ndarray()?,
                &values.select(Axis(1), &places),
            );
            for room in [places.len() / 2, places.len() + 3] {
                let (mut out, mut count) = (dev.full([2, room], 7)?, dev.zeros([])?);
                compress_into(dev, &mask, &a, -1, &mut out, &mut count)?;
                let expected = ArrayD::from_shape_fn(&[2, room][..], |at| {
                    places.get(at[1]).map_or(7, |&place| values[[at[0], place]])
                });
                assert_same(&out.to_ndarray()?, &expected);
                assert_eq!(count.item()?, places.len() as i64);
            }
        }
    }
    Ok(())
}
