//! The everyday methods of arrays and views.

use warpmath_device::ndarray::{Array3, Axis, array, concatenate, s};
use warpmath_device::{AsView, AsViewMut, Complex64, Device, ErrorKind, Result};
use warpmath_test_support::{assert_error, devices};

#[test]
fn an_array_prints_clones_and_fills() -> Result<()> {
    for dev in &devices() {
        let mut a = dev.upload(&array![[1.0, 2.5], [3.0, 4.0]])?;
        let copy = a.try_clone()?;
        a.slice_mut(s![.., 1])?.fill(7.0)?;
        assert_eq!(format!("{a} {copy:.1}"), "[[1, 7],\n [3, 7]] [[1.0, 2.5],\n [3.0, 4.0]]");
        assert_eq!((a.len(), a.is_empty(), a.slice(s![..0, ..])?.is_empty()), (4, false, true));
        assert_eq!(copy.device().info().name, dev.info().name);
        let writable = a.as_view_mut();
        assert_eq!(
            (writable.to_vec()?, writable.slice(s![1, 0])?.item()?),
            (vec![1.0, 7.0, 3.0, 7.0], 3.0)
        );
    }
    Ok(())
}

#[test]
fn parts_of_an_array_are_those_of_ndarray() -> Result<()> {
    let mut values = Array3::from_shape_fn([2, 3, 4], |(i, j, k)| (100 * i + 10 * j + k) as i32);
    values.invert_axis(Axis(1));
    for dev in &devices() {
        let mut a = dev.upload(&values)?;
        assert_eq!(a.index_axis(-2, 1)?.to_ndarray()?, values.index_axis(Axis(1), 1).into_dyn());
        assert_eq!(a.unstack::<4>(2)?[3].to_ndarray()?, values.index_axis(Axis(2), 3).into_dyn());
        assert_eq!(a.diagonal()?.to_ndarray()?, array![[20, 11, 2], [120, 111, 102]].into_dyn());
        assert_eq!(a.slice(s![0, ..;-1, ..2])?.diagonal()?.to_vec()?, [0, 11]);

        a.diagonal_mut()?.fill(-1)?;
        a.index_axis_mut(0, 1)?.fill(-2)?;
        let [_, mut middle, _] = a.unstack_mut(1)?;
        middle.fill(-3)?;
        assert_eq!(a.slice(s![.., .., 0])?.to_vec()?, [-1, -3, 0, -2, -3, -2]);

        assert!(
            a.index_axis(1, 3).is_err()
                && a.index_axis(3, 0).is_err()
                && a.slice(s![0, 0, ..])?.diagonal().is_err()
        );
        assert_error(a.unstack::<2>(1), ErrorKind::Shape, &["unstack"]);
    }
    Ok(())
}

#[test]
fn the_real_and_the_imaginary_parts_are_views() -> Result<()> {
    for dev in &devices() {
        let mut z = dev.upload(&[Complex64::new(1.0, 2.0), Complex64::new(3.0, 4.0)])?;
        assert_eq!(
            (z.re().to_vec()?, z.slice(s![..;-1])?.im().to_vec()?),
            (vec![1.0, 3.0], vec![4.0, 2.0])
        );
        let [_, mut im] = z.parts_mut();
        im.fill(0.0)?;
        assert_eq!(z.to_vec()?, [1.0.into(), 3.0.into()]);
    }
    Ok(())
}

#[test]
fn identities_and_joined_arrays_are_made_on_the_device() -> Result<()> {
    let (left, right) = (array![[1u8, 2], [3, 4]], array![[5, 6], [7, 8]]);
    for dev in &devices() {
        assert_eq!(dev.eye::<f32>([2, 2, 3])?.to_vec()?, [1.0, 0.0, 0.0, 0.0, 1.0, 0.0].repeat(2));
        assert_error(dev.eye::<f32>(3), ErrorKind::Shape, &["eye", "two axes"]);

        let there = dev.upload(&left)?;
        for axis in 0..2 {
            let joined = dev.concatenate(
                &[there.as_view(), right.as_view().permute(&[1, 0])?],
                axis as isize - 2,
            )?;
            assert_eq!(
                joined.to_ndarray()?,
                concatenate(Axis(axis), &[left.view(), right.t()]).unwrap().into_dyn()
            );
        }
        let parts = [there.slice(s![.., ..0])?, there.slice(s![..1, ..])?];
        assert_error(dev.concatenate(&parts, 1), ErrorKind::Shape, &["concatenate"]);
        assert!(dev.concatenate(&parts[..0], 0).is_err());
    }
    Ok(())
}
