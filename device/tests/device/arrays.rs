//! Making arrays and choosing devices.

use warpmath_device::ndarray::{ArrayD, array, s};
use warpmath_device::{
    AnyDevice, Array, AsView, Complex64, Cpu, Cuda, Device, Error, ErrorKind, Event, Result, View,
    ViewMut,
};
use warpmath_test_support::{assert_error, devices, gpu};

#[test]
fn new_arrays_have_their_shape_and_values() -> Result<()> {
    for dev in devices() {
        // Leaves dirty memory in the pool for `zeros` to find.
        drop(dev.full([3, 700], 9u16)?);
        assert_eq!(dev.zeros::<u16>([3, 700])?.to_vec()?, [0; 2100]);
        assert_eq!(dev.full((2, 5), Complex64::I)?.to_vec()?, [Complex64::I; 10]);
        assert_eq!(dev.full([], 4i8)?.item()?, 4);
        assert_eq!(dev.full(vec![3, 0], 1.0)?.to_ndarray()?.shape(), [3, 0]);
        let matrix = dev.upload(&[1, 2, 3, 4, 5, 6])?.into_shape([2, 3])?;
        assert_eq!(matrix.to_ndarray()?, array![[1, 2, 3], [4, 5, 6]].into_dyn());
        assert_eq!(matrix.slice(s![1, 1..2])?.item()?, 5);
        assert_error(matrix.item(), ErrorKind::Shape, &["item", "[2, 3]"]);
        assert_error(matrix.slice(s![0, ..0])?.item(), ErrorKind::Shape, &["item", "[0]"]);
        assert_error(matrix.into_shape([4, 2]), ErrorKind::Shape, &["into_shape", "[4, 2]", "6"]);
    }
    Ok(())
}

#[test]
fn too_large_is_an_error_that_leaves_the_device_usable() -> Result<()> {
    for dev in devices() {
        assert_error(dev.zeros::<f64>([1 << 62]), ErrorKind::TooLarge, &["zeros"]);
        assert_error(dev.zeros::<u8>([1 << 40, 0, 1 << 40]), ErrorKind::TooLarge, &["zeros"]);
        assert_error(dev.zeros::<u8>([1 << 62]), ErrorKind::OutOfMemory, &["zeros"]);
        assert_error(dev.pinned::<u8>([1 << 62]), ErrorKind::OutOfMemory, &["pinned"]);
        let one = dev.full(1, 1.0f64)?;
        assert_error(
            one.as_view().broadcast(1 << 55)?.to_vec(),
            ErrorKind::OutOfMemory,
            &["to_vec"],
        );
        assert_eq!(one.to_vec()?, [1.0]);
    }
    Ok(())
}

#[test]
fn more_than_eight_axes_are_refused() {
    let mut deep = ArrayD::from_elem(vec![1; 9], 5);
    assert_eq!(deep.as_view().shape(), [1; 9]);
    assert_error(deep.as_view().reshape(1), ErrorKind::Shape, &["9 axes"]);
    assert_error(deep.as_view().to_vec(), ErrorKind::Shape, &["9 axes"]);
    for dev in devices() {
        assert_error(dev.zeros::<u8>([1; 9]), ErrorKind::Shape, &["9 axes"]);
        assert_error(dev.upload(&deep), ErrorKind::Shape, &["9 axes"]);
        assert_error(dev.copy(&[1], &mut deep), ErrorKind::Shape, &["`to`", "9 axes"]);
    }
}

#[test]
fn pinned_memory_is_lent_to_the_host() -> Result<()> {
    for dev in devices() {
        let mut pinned = dev.pinned::<i32>(3)?;
        pinned.host_mut()?[1] = 7;
        assert_eq!(pinned.host()?, [0, 7, 0]);
    }
    Ok(())
}

#[test]
#[ignore = "needs the emulator, or a GPU"]
fn gpu_memory_is_not_lent_to_the_host() -> Result<()> {
    let gpu = gpu().expect("set WARPMATH_DEVICE=emulator");
    let mut array = gpu.zeros::<i32>(3)?;
    assert_error(array.host(), ErrorKind::WrongDevice, &["host", "to_vec"]);
    assert_error(
        Cpu::new().copy(&[1, 2, 3], &mut array),
        ErrorKind::WrongDevice,
        &["copy", "`to`"],
    );
    assert_eq!(array.to_vec()?, [0; 3]);
    Ok(())
}

#[test]
fn devices_are_chosen_by_name() {
    assert!("CPU".parse::<AnyDevice>().unwrap().as_cuda().is_none());
    for name in ["", "gpu", "cuda:", "cuda:-1", "cpu:0"] {
        assert_error(
            name.parse::<AnyDevice>(),
            ErrorKind::InvalidArgument,
            &["expected cpu, cuda"],
        );
    }
    assert_error("cuda:99".parse::<AnyDevice>(), ErrorKind::Unavailable, &["; "]);
    assert_error(Cpu::with_threads(0), ErrorKind::InvalidArgument, &["`count` is 0"]);
    assert!(Cpu::with_threads(3).unwrap().info().name.contains("3 threads"));
}

/// Compiles only if all of these can cross threads.
const _: &(dyn Send + Sync) =
    &None::<(Cpu, Cuda, AnyDevice, Event, Error, Array<f32>, View<f32>, ViewMut<f32>)>;
