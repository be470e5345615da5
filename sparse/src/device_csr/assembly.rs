//! Assembly of a matrix from contributions whose places stay the same.

use std::sync::Arc;

use warpmath_device::{AnyDevice, AsView, Device, Result, Scalar, f16};
use warpmath_runtime::memory::{collect, push, zeros};
use warpmath_runtime::{Backend, ElementType, Purpose, RawArray, RawView, ensure, typed};

use super::DeviceCsr;
use super::raw::{DevicePattern, RawCsr};
use crate::common::precompiled::precompiled;
use crate::csr::{MAX_DIMENSION, Pattern};
use crate::{Csr, Matrix};

/// Adds up contributions, such as the matrices of finite elements, into a [`DeviceCsr`].
///
/// The places are analysed once. Each assembly then runs on the device without atomic additions,
/// so it gives the same bits every time.
///
/// ```
/// use warpmath_sparse::Assembly;
/// use warpmath_sparse::device::{AnyDevice, Device};
///
/// // Two springs in a row, each with a 2 x 2 matrix.
/// let dev = AnyDevice::auto()?;
/// let places = (0..2).flat_map(|e| [(e, e), (e, e + 1), (e + 1, e), (e + 1, e + 1)]);
/// let assembly = Assembly::new(&dev, [3, 3], places)?;
/// let a = assembly.assemble(&dev.upload(&[1.0, -1.0, -1.0, 1.0, 2.0, -2.0, -2.0, 2.0])?)?;
/// assert_eq!(a.to_csr()?.diagonal()?, [1.0, 3.0, 2.0]);
/// # Ok::<(), warpmath_sparse::device::Error>(())
/// ```
#[derive(Debug)]
pub struct Assembly<T> {
    device: AnyDevice,
    pattern: Arc<DevicePattern>,
    /// It has a row for each entry, with a 1 in the column of each of its contributions.
    sums: Matrix<T>,
}

const ROUTINE: &str = "Assembly::new";

impl<T: Scalar> Assembly<T> {
    /// Takes the row and the column of each contribution, of which there may be up to 2^31 - 1.
    pub fn new(
        dev: &impl Device,
        shape: [usize; 2],
        places: impl IntoIterator<Item = (usize, usize)>,
    ) -> Result<Self> {
        let mut listed = Vec::new();
        for (index, (row, column)) in places.into_iter().enumerate() {
            ensure!(
                row < shape[0] && column < shape[1],
                Shape,
                "{ROUTINE}: contribution {index} is at ({row}, {column}); expected a place inside \
                 {shape:?}"
            );
            ensure!(
                index < MAX_DIMENSION,
                TooLarge,
                "{ROUTINE}: there are too many contributions; expected at most {MAX_DIMENSION}"
            );
            push(ROUTINE, &mut listed, [row as u32, column as u32])?;
        }
        type Analyse<T> = fn(AnyDevice, [usize; 2], Vec<[u32; 2]>) -> Result<Assembly<T>>;
        precompiled!(T => Assembly::<T>::analyse, Analyse<T>)(dev.to_any(), shape, listed)
    }

    fn analyse(device: AnyDevice, shape: [usize; 2], places: Vec<[u32; 2]>) -> Result<Self> {
        let (pattern, contributions) = group(shape, places)?;
        let ones = collect(ROUTINE, contributions.columns.iter().map(|_| T::one()))?;
        let ones = Csr::from_pattern(contributions, ones);
        let sums = Matrix::builder(&ones).stored_as::<f16>().build(&device)?;
        let pattern = Arc::new(DevicePattern::upload(ROUTINE, Backend::of(&device), &pattern)?);
        Ok(Self { device, pattern, sums })
    }

    /// The matrix of these `contributions`. They are in the order of the places, in an array of any
    /// shape such as `[elements, k, k]`.
    pub fn assemble(
        &self,
        contributions: &(impl AsView<Elem = T> + ?Sized),
    ) -> Result<DeviceCsr<T>> {
        let (pattern, element) = (self.pattern.clone(), ElementType::of::<T>());
        let mut a =
            DeviceCsr::from_raw(RawCsr::with_pattern("assemble", &self.device, pattern, element)?);
        self.assemble_into(contributions, &mut a).map(|()| a)
    }

    /// Replaces the values of `a`, which must have come from [`assemble`](Self::assemble). It does
    /// not wait for the device.
    pub fn assemble_into(
        &self,
        contributions: &(impl AsView<Elem = T> + ?Sized),
        a: &mut DeviceCsr<T>,
    ) -> Result<()> {
        const ROUTINE: &str = "assemble";
        let (view, count) = (&contributions.as_view(), self.sums.shape()[1]);
        let (from, backend) = (RawView::of(view), Backend::of(&self.device));
        ensure!(
            from.layout().count() == count,
            Shape,
            "{ROUTINE}: `contributions` has shape {:?}; expected {count} values, one for each place",
            from.shape()
        );
        ensure!(
            Arc::ptr_eq(&a.raw.pattern, &self.pattern),
            InvalidArgument,
            "{ROUTINE}: `a` has another pattern; expected a matrix that this assembly has made"
        );
        backend.acquire_read(ROUTINE, "contributions", from)?;
        let packed = (!from.layout().is_contiguous())
            .then(|| RawArray::copy_of(ROUTINE, backend, from, Purpose::Workspace))
            .transpose()?;
        let flat = &packed.as_ref().map_or(*from, RawArray::view).reshape(&[count])?;
        self.sums.spmv(
            T::one(),
            &typed::<warpmath_device::View<T>>(flat),
            T::zero(),
            &mut a.values_mut(),
        )
    }
}

/// The pattern of the matrix, and the pattern that lists the contributions of each of its entries.
fn group(shape: [usize; 2], places: Vec<[u32; 2]>) -> Result<(Pattern, Pattern)> {
    let triplets = places.iter().map(|&[row, column]| (row as usize, column as usize, 0f32));
    let pattern = Csr::from_triplets(shape, triplets)?.pattern;
    let mut entries = zeros::<u32>(ROUTINE, places.len())?;
    for (entry, [row, column]) in entries.iter_mut().zip(places) {
        *entry = pattern.find(row as usize, column as usize).expect("it is a place") as u32;
    }
    let starts = collect(ROUTINE, 0..entries.len() + 1)?;
    let by_contribution =
        Pattern { shape: [entries.len(), pattern.columns.len()], starts, columns: entries };
    Ok((pattern, by_contribution.transpose(ROUTINE)?))
}
