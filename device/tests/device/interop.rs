//! Loans and foreign views. `tests/interop` does the same with a real kernel of cudarc's.

use warpmath_device::ndarray::{array, s};
use warpmath_device::{AnyDevice, AsView, Cuda, Device, ErrorKind, Result};
use warpmath_test_support::{assert_error, delay, real_gpu};

fn a_loan_read_as_foreign_memory_follows_other_streams(cuda: &Cuda) -> Result<()> {
    let (writer, mut matrix) = (cuda.new_stream()?, cuda.zeros([2, 3])?);
    delay(&writer);
    writer.copy(&array![[1, 2, 3], [4, 5, 6]], &mut matrix)?;
    let part = matrix.slice(s![..;-1, 1..])?;
    let loan = cuda.lend(&part)?;
    assert_eq!((loan.shape(), loan.strides()), (&[2, 2][..], &[-3, 1][..]));
    // SAFETY: the loan keeps the elements alive and unwritten.
    let foreign = unsafe { cuda.foreign::<i32>(loan.address(), loan.shape(), loan.strides()) }?;
    assert_eq!(foreign.as_view().to_vec()?, [5, 6, 2, 3]);
    Ok(())
}

fn what_is_written_through_a_loan_reaches_other_streams(cuda: &Cuda) -> Result<()> {
    let (other, mut array) = (cuda.new_stream()?, cuda.full(3, 1)?);
    delay(&other);
    let before = other.upload(&array)?;
    let loan = cuda.lend_mut(&mut array)?;
    // SAFETY: the view is used only while the loan keeps the elements to itself.
    let mut foreign = unsafe { cuda.foreign::<i32>(loan.address(), 3, &[1]) }?;
    delay(cuda);
    cuda.copy(&[2], &mut foreign)?;
    // The foreign view lives on, since dropping it would wait for the write.
    drop(loan);
    assert_eq!((other.upload(&array)?.to_vec()?, before.to_vec()?), (vec![2; 3], vec![1; 3]));
    Ok(())
}

fn bad_loans_and_foreign_views_are_refused(cuda: &Cuda) {
    assert_error(cuda.lend(&[1.0]), ErrorKind::WrongDevice, &["lend", "host memory"]);
    // SAFETY: the views are empty.
    unsafe {
        assert_error(cuda.foreign::<f64>(4100, 0, &[1]), ErrorKind::InvalidArgument, &["0x1004"]);
        assert_error(cuda.foreign::<f64>(4096, [0, 2], &[1]), ErrorKind::Shape, &["`strides`"]);
    }
}

fn check_all(dev: &AnyDevice) -> Result<()> {
    let cuda = dev.as_cuda().unwrap();
    bad_loans_and_foreign_views_are_refused(cuda);
    a_loan_read_as_foreign_memory_follows_other_streams(cuda)?;
    what_is_written_through_a_loan_reaches_other_streams(cuda)
}

#[test]
#[ignore = "needs GCC"]
#[cfg(target_os = "linux")]
fn loans_and_foreign_views_work_on_the_emulator() -> Result<()> {
    check_all(&"emulator:2".parse()?)
}

#[test]
#[ignore = "needs a GPU"]
fn loans_and_foreign_views_work_on_a_gpu() -> Result<()> {
    check_all(&real_gpu())
}
