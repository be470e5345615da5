//! Strided copies against ndarray.

use warpmath_device::ndarray::ArrayD;
use warpmath_device::{AnyDevice, AsView, Complex64, Cpu, Device, Element, ErrorKind, Result};
use warpmath_test_support::{Placed, Random, RngExt, assert_error, devices, seeded};

/// Copies `shape` in random layouts, in every direction between `dev` and the host.
fn check<T: Element>(dev: &AnyDevice, random: &mut Random, shape: &[usize], value: fn(u32) -> T) {
    let host = Cpu::new().to_any();
    for (source, target) in [(dev, dev), (&host, dev), (dev, &host)] {
        let mut narrower: Vec<_> =
            shape.iter().map(|&len| if random.random_bool(0.1) { 1 } else { len }).collect();
        narrower.drain(..usize::from(!shape.is_empty() && random.random_bool(0.1)));
        let values = ArrayD::from_shape_simple_fn(narrower, || value(random.random()));
        let from = Placed::anyhow(source, random, &values, value(1));
        let mut to = Placed::anyhow(target, random, &ArrayD::from_elem(shape, value(2)), value(3));
        dev.copy(&from, &mut to).unwrap();
        assert!(
            to.read() == values.broadcast(shape).unwrap(),
            "{:?} to {:?}",
            from.as_view(),
            to.as_view()
        );
    }
}

#[test]
fn any_layout_copies_to_any_other() {
    for dev in devices() {
        let random = &mut seeded(1);
        for round in 0..60 {
            let rank = round % 5;
            let longest = [0, 3000, 70, 24, 7][rank];
            let shape: Vec<usize> = (0..rank).map(|_| random.random_range(0..=longest)).collect();
            check(&dev, random, &shape, f64::from);
        }
    }
}

#[test]
fn every_size_of_element_copies() {
    for dev in devices() {
        let random = &mut seeded(2);
        for _ in 0..4 {
            check(&dev, random, &[45, 33], |x| x as u8);
            check(&dev, random, &[45, 33], |x| x as i16);
            check(&dev, random, &[45, 33], |x| x);
            check(&dev, random, &[45, 33], |x| Complex64::new(x.into(), (!x).into()));
        }
        check(&dev, random, &[2, 3, 2, 1, 2, 3, 2, 2], |x| x);
    }
}

#[test]
fn large_copies_are_split_without_seams() {
    for dev in devices() {
        let random = &mut seeded(3);
        for _ in 0..2 {
            check(&dev, random, &[1001, 613], f64::from);
        }
    }
}

#[test]
fn a_wrong_shape_leaves_the_target_untouched() -> Result<()> {
    for dev in devices() {
        let mut to = dev.full([2, 3], 7)?;
        assert_error(
            dev.copy(&[1, 2], &mut to),
            ErrorKind::Shape,
            &["copy", "`from`", "[2]", "[2, 3]"],
        );
        assert_eq!(to.to_vec()?, [7; 6]);
    }
    Ok(())
}
