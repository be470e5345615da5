//! A [`DeviceCsr`](super::DeviceCsr) without its type, so that its code is compiled once.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};
use warpmath_device::{AnyDevice, Element, Result, Scalar};
use warpmath_runtime::cuda::{Source, cuda_struct, source};
use warpmath_runtime::memory::zeros;
use warpmath_runtime::{Backend, ElementType, Purpose, RawArray, RawView, RawViewMut};

use crate::csr::{Csr, Pattern, Slab};

/// A matrix on a device.
#[derive(Debug)]
pub struct RawCsr {
    pub(crate) device: AnyDevice,
    pub(crate) pattern: Arc<DevicePattern>,
    pub(crate) values: RawArray,
}

/// Where the entries of a matrix are. It never changes, so matrices can share it.
#[derive(Debug)]
pub struct DevicePattern {
    pub(crate) shape: [usize; 2],
    /// The number of each row's first entry, and then the number of entries, as `u64`.
    pub(crate) starts: RawArray,
    /// The column of each entry, as `u32`. They ascend within a row.
    pub(crate) columns: RawArray,
    /// A number that no other pattern has.
    pub(crate) id: u64,
    /// The numbers of the two patterns whose product it is.
    pub(crate) factors: Option<[u64; 2]>,
    /// An upper bound on the entries of a row.
    pub(crate) longest_row: usize,
}

/// Consecutive rows of a pattern whose columns may be in any order, and may repeat.
#[derive(Clone, Debug)]
pub struct Rows<'a> {
    /// The rows of `starts` that count.
    pub range: Range<usize>,
    /// As in a [`DevicePattern`].
    pub starts: &'a RawArray,
    /// As `u32`.
    pub columns: &'a RawArray,
}

impl DevicePattern {
    /// # Safety
    /// The arrays must be on one device, and be valid for `shape` with sorted rows by the time that
    /// later work on that device reads them.
    pub unsafe fn new(shape: [usize; 2], starts: RawArray, columns: RawArray) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        assert!(starts.shape() == [shape[0] + 1] && starts.element() == ElementType::U64);
        assert!(columns.shape().len() == 1 && columns.element() == ElementType::U32);
        let (id, longest_row) = (NEXT_ID.fetch_add(1, Relaxed), shape[1]);
        Self { shape, starts, columns, id, factors: None, longest_row }
    }

    pub(crate) fn upload(routine: &str, backend: Backend, pattern: &Pattern) -> Result<Self> {
        let copy = |from: RawView| RawArray::copy_of(routine, backend, &from, Purpose::Output);
        let starts = copy(RawView::of_slice::<u64>(bytemuck::cast_slice(&pattern.starts)))?;
        // SAFETY: these are copies of a valid pattern.
        Ok(unsafe { Self::new(pattern.shape, starts, copy(RawView::of_slice(&pattern.columns))?) })
    }

    /// The number of entries.
    pub fn nnz(&self) -> usize {
        self.columns.shape()[0]
    }

    /// A number that no other pattern has.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The memory of its two arrays.
    pub fn bytes(&self) -> usize {
        (self.shape[0] + 1) * size_of::<u64>() + self.nnz() * size_of::<u32>()
    }

    /// All rows.
    pub fn rows(&self) -> Rows<'_> {
        Rows { range: 0..self.shape[0], starts: &self.starts, columns: &self.columns }
    }

    /// The rows of a pattern on the CPU.
    pub(crate) fn slab(&self) -> Slab<'_> {
        let Self { shape, starts, columns, .. } = self;
        Slab {
            shape: *shape,
            rows: 0..shape[0],
            starts: starts.on_cpu(),
            columns: columns.on_cpu(),
        }
    }
}

impl<'a> Rows<'a> {
    /// The mean length of all rows that the arrays have, rounded up.
    pub(crate) fn mean_len(&self) -> usize {
        self.columns.shape()[0].div_ceil((self.starts.shape()[0] - 1).max(1))
    }

    /// For a GPU kernel, in which the first row of the range is row 0.
    pub fn addresses(&self) -> RowAddresses {
        let starts = self.starts.view().address() + (self.range.start * size_of::<u64>()) as u64;
        RowAddresses { starts, columns: self.columns.view().address() }
    }

    /// For the CPU, in which the first row of the range is row 0.
    pub fn on_cpu(&self) -> HostRows<'a> {
        let starts = &self.starts.on_cpu()[self.range.start..=self.range.end];
        HostRows { starts, columns: self.columns.on_cpu() }
    }
}

impl RawCsr {
    /// # Safety
    /// The pattern and the values must be on `device`.
    pub unsafe fn new(device: AnyDevice, pattern: Arc<DevicePattern>, values: RawArray) -> Self {
        assert_eq!(values.shape(), [pattern.nnz()]);
        Self { device, pattern, values }
    }

    /// A matrix with arbitrary values, for a routine to overwrite.
    pub fn with_pattern(
        routine: &str,
        device: &AnyDevice,
        pattern: Arc<DevicePattern>,
        element: ElementType,
    ) -> Result<Self> {
        let values = vector(routine, Backend::of(device), element, pattern.nnz())?;
        Ok(Self { device: device.clone(), pattern, values })
    }

    pub(crate) fn upload(
        routine: &str,
        device: AnyDevice,
        pattern: &Pattern,
        values: &RawView,
    ) -> Result<Self> {
        let backend = Backend::of(&device);
        let values = RawArray::copy_of(routine, backend, values, Purpose::Output)?;
        let pattern = Arc::new(DevicePattern::upload(routine, backend, pattern)?);
        Ok(Self { device, pattern, values })
    }

    /// A copy on the host. Panics unless its type is `T`.
    pub fn download<T: Scalar>(&self, routine: &str) -> Result<Csr<T>> {
        let (backend, DevicePattern { shape, starts, columns, .. }) =
            (self.backend(), &*self.pattern);
        let starts = bytemuck::cast_vec(download::<u64>(routine, backend, &starts.view())?);
        let pattern = Pattern {
            shape: *shape,
            starts,
            columns: download(routine, backend, &columns.view())?,
        };
        Ok(Csr::from_pattern(pattern, download(routine, backend, &self.values.view())?))
    }

    /// The device that it is on.
    pub fn device(&self) -> &AnyDevice {
        &self.device
    }

    /// What runs that device's work.
    pub fn backend(&self) -> Backend<'_> {
        Backend::of(&self.device)
    }

    /// Where its entries are.
    pub fn pattern(&self) -> &Arc<DevicePattern> {
        &self.pattern
    }

    /// A value for each entry.
    pub fn values(&self) -> &RawArray {
        &self.values
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.pattern.shape
    }

    /// The number of entries.
    pub fn nnz(&self) -> usize {
        self.pattern.nnz()
    }

    /// The memory of its three arrays.
    pub fn bytes(&self) -> usize {
        self.pattern.bytes() + self.nnz() * self.values.element().size()
    }

    /// Checks that the work of `backend` can use it.
    pub fn acquire(&self, routine: &str, argument: &str, backend: Backend) -> Result<()> {
        [&self.values, &self.pattern.starts, &self.pattern.columns]
            .iter()
            .try_for_each(|array| backend.acquire_read(routine, argument, &array.view()))
    }
}

/// `len` arbitrary elements.
pub fn vector(
    routine: &str,
    backend: Backend,
    element: ElementType,
    len: usize,
) -> Result<RawArray> {
    RawArray::new(routine, backend, element, &[len], Purpose::Output)
}

/// `len` zeros.
pub fn zeroed(
    routine: &str,
    backend: Backend,
    element: ElementType,
    len: usize,
) -> Result<RawArray> {
    RawArray::new(routine, backend, element, &[len], Purpose::Zeros)
}

/// Waits for the elements of a vector.
pub fn download<T: Element>(routine: &str, backend: Backend, from: &RawView) -> Result<Vec<T>> {
    let mut elements = zeros(routine, from.shape()[0])?;
    backend.copy(routine, from, &mut RawViewMut::of_slice(&mut elements)).map(|()| elements)
}

/// [`Rows`] on the CPU.
#[derive(Clone, Copy, Debug)]
pub struct HostRows<'a> {
    /// The number of each row's first entry, and then the end of the last row.
    pub starts: &'a [usize],
    /// The column of each entry.
    pub columns: &'a [u32],
}

impl<'a> HostRows<'a> {
    /// The number of rows.
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The numbers of the entries of `row`.
    #[inline(always)]
    pub fn entries(&self, row: usize) -> Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }

    /// The columns of `row`.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [u32] {
        &self.columns[self.entries(row)]
    }
}

/// [`Rows`] as the argument of a GPU kernel.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct RowAddresses {
    starts: u64,
    columns: u64,
}

cuda_struct!(RowAddresses { starts, columns });

/// The C++ type `Rows`, which has the layout of [`RowAddresses`].
pub const ROWS: Source = source!("rows.cuh");
