//! The sparse product `y = alpha A x + beta y`, and the matrix in a device's memory that it reads.
//!
//! `plan` chooses among the formats DIA, SELL-C-sigma and CSR-adaptive, and `cpu` and `cuda` each
//! have a kernel for every format.

mod cpu;
mod cuda;
mod decode;
pub(crate) mod from_device;
mod gather_scatter;
pub(crate) mod narrowing;
pub(crate) mod plan;
mod transpose;

use std::ops::Range;

use bytemuck::Pod;
use warpmath_device::{AsView, Complex64, Result};
use warpmath_runtime::cuda::compiling_in_parallel;
use warpmath_runtime::{Backend, Purpose, RawArray, RawView, RawViewMut};

use crate::common::tables::{host_of, upload};
use crate::csr::{Pattern, Slab, collect};
use gather_scatter::{Direction, GatherScatter};
use narrowing::scale_for;
use plan::tuning::{MIN_SLAB_BYTES, SLAB_RECORD_BYTES};
use plan::{Analysis, Format, StorageOptions};

/// A matrix in a device's memory, in the format that the analysis chose.
pub(crate) struct DeviceMatrix {
    pub format: Format,
    /// The value in each slot. Slots that are padding hold zero.
    pub values: RawArray,
    /// Values of a narrower type are stored divided by this power of two.
    pub scale: f64,
    options: StorageOptions,
    /// The slot of each entry, in the order in which `set_values` gets them. Its first call finds
    /// them.
    slots: Option<RawArray>,
}

/// `y = alpha A x + beta y`, with row-major blocks of `width` columns.
pub(crate) struct Product<'a, 'y> {
    pub alpha: Complex64,
    pub x: &'a RawView<'a>,
    pub beta: Complex64,
    pub y: &'a mut RawViewMut<'y>,
    pub width: usize,
    /// True if the entries of `A` are conjugated.
    pub conjugates: bool,
}

/// The scratch of a [`Product`].
pub(crate) struct Scratch<'a, 'pieces> {
    /// The array that 32-bit columns index: `x`, or a copy of it in the order of use.
    pub wide_x: &'a RawView<'a>,
    /// The partial sums of each piece of a long row.
    pub pieces: &'a mut RawViewMut<'pieces>,
}

impl DeviceMatrix {
    /// Analyses the whole `pattern`, and stores it on `backend` with `values`, which are a slice in its
    /// order.
    pub fn new(
        routine: &str,
        backend: Backend,
        pattern: &Slab,
        values: &RawView,
        options: StorageOptions,
    ) -> Result<Self> {
        let _span = tracing::info_span!("plan", routine = "spmv", shape = ?pattern.shape).entered();
        let pool = host_of(backend);
        Backend::Cpu(pool).acquire_read(routine, "values", values)?;
        assert!(values.layout().is_contiguous() && values.element() == options.scalar);
        // SAFETY: the values are on the host, and contiguous.
        let scale = unsafe { scale_for(routine, Backend::Cpu(pool), values, options.stored) }?;
        let mut analysis =
            Analysis::new(routine, backend, pattern.shape, pattern.columns.len(), options);
        analysis.push(pattern)?;
        let format = analysis.finish()?;
        let mut arranged = on_host(routine, options, format.layout.slots)?;
        let rows = (0..pattern.shape[0], pattern.starts);
        // SAFETY: the format was made of this pattern, and both arrays are on the host.
        unsafe {
            gather_scatter::cpu::arrange(
                pool,
                &format,
                rows,
                values,
                scale,
                &mut arranged.view_mut(),
            )
        }?;
        Self { format, values: arranged, scale, options, slots: None }.upload(routine, backend)
    }

    /// Moves a matrix that was built on the host to `backend`.
    fn upload(self, routine: &str, backend: Backend) -> Result<Self> {
        Ok(Self {
            format: Format { tables: self.format.tables.upload(routine, backend)?, ..self.format },
            values: upload(routine, backend, self.values)?,
            ..self
        })
    }

    /// Calls `read` with the format and the values on the host. Only a GPU's are copied.
    fn read_on_host<R>(
        &self,
        routine: &str,
        backend: Backend,
        read: impl FnOnce(&Format, &RawArray) -> Result<R>,
    ) -> Result<R> {
        if let Backend::Cpu(_) = backend {
            return read(&self.format, &self.values);
        }
        let mut values = on_host(routine, self.options, self.format.layout.slots)?;
        backend.copy(routine, &self.values.view(), &mut values.view_mut())?;
        let tables = self.format.tables.download(routine, backend)?;
        read(&Format { tables, ..self.format }, &values)
    }

    pub fn bytes(&self) -> usize {
        let arrays = [&self.values].into_iter().chain(&self.slots).map(RawArray::view);
        let bytes = arrays.map(|array| array.layout().count() * array.element().size());
        self.format.tables.bytes() + bytes.sum::<usize>()
    }

    /// The pattern, and the slot of each of its entries.
    fn pattern(&self, routine: &str, backend: Backend) -> Result<(Pattern, Vec<u64>)> {
        let tables = self.format.tables.download(routine, backend)?;
        Format { tables, ..self.format }.pattern(routine, host_of(backend))
    }

    /// Builds the transposed copy. Besides the result, that holds the values in their new order and
    /// one slab of the new pattern. A GPU's matrix is on the host too, until the last slab has been
    /// analysed.
    pub fn transposed(&self, routine: &str, backend: Backend) -> Result<Self> {
        let (&Self { scale, options, .. }, layout) = (self, &self.format.layout);
        let (shape, entries) = ([layout.shape[1], layout.shape[0]], layout.nnz.total());
        let _span = tracing::info_span!("plan", routine = "spmv", ?shape).entered();
        let budget = self.format.tables.bytes() + layout.slots * options.stored.size();
        // The records of all slabs should fit the budget too, which bounds it from below.
        let budget = budget
            .max((SLAB_RECORD_BYTES * size_of::<usize>() * shape[0]).isqrt())
            .max(MIN_SLAB_BYTES);
        let mut analysis = Analysis::for_transpose(routine, backend, shape, entries, options);
        let mut ordered = on_host(routine, options, entries)?;
        let slabs = self.read_on_host(routine, backend, |format, values| {
            let transpose = match options.stored.size() {
                2 => transpose_as::<u16>,
                4 => transpose_as::<u32>,
                8 => transpose_as::<u64>,
                _ => transpose_as::<[u64; 2]>,
            };
            transpose(routine, format, budget, &mut analysis, values, &mut ordered)
        })?;

        let (format, pool, mut first) = (analysis.finish()?, host_of(backend), 0);
        let mut values = on_host(routine, options, format.layout.slots)?;
        for rows in slabs {
            let starts = format.starts(routine, pool, &rows, first)?;
            first = starts[rows.len()];
            let (from, to) = (&ordered.view(), &mut values.view_mut());
            // SAFETY: the starts are those of the format itself, and both arrays are on the host.
            unsafe { gather_scatter::cpu::arrange(pool, &format, (rows, &starts), from, 1.0, to) }?;
        }
        drop(ordered);
        Self { format, values, scale, options, slots: None }.upload(routine, backend)
    }

    /// Prepares [`set_values`](Self::set_values) for values in row-major order if `by_rows`, and
    /// else in column-major order.
    pub fn find_slots(&mut self, routine: &str, backend: Backend, by_rows: bool) -> Result<()> {
        if self.slots.is_some() {
            return Ok(());
        }
        let (pattern, slots) = self.pattern(routine, backend)?;
        let slots = if by_rows { slots } else { pattern.transposed(routine, &slots)?.1 };
        let keep = |slots: &RawView| RawArray::copy_of(routine, backend, slots, Purpose::Output);
        self.slots = Some(if u32::try_from(self.format.layout.slots).is_ok() {
            let narrow = collect(routine, slots.iter().map(|&slot| slot as u32))?;
            keep(RawView::of(&narrow.as_view()))?
        } else {
            keep(RawView::of(&slots.as_view()))?
        });
        Ok(())
    }

    /// # Safety
    /// `backend` must have acquired `values`, which are contiguous, with one for each entry.
    /// `scale` is what [`scale_for`] gives for them.
    pub unsafe fn set_values(
        &mut self,
        backend: Backend,
        values: &RawView,
        scale: f64,
    ) -> Result<()> {
        let indices = &self.slots.as_ref().expect("`find_slots` comes first").view();
        let (direction, from, to) = (Direction::Scatter, values, &mut self.values.view_mut());
        // SAFETY: each entry has a slot of its own.
        unsafe { GatherScatter { direction, indices, width: 1, from, to, scale }.run(backend) }?;
        self.scale = scale;
        Ok(())
    }

    /// # Safety
    /// `backend` must have acquired `x` and `y`, which fit the matrix in shape and type.
    pub unsafe fn multiply(&self, routine: &str, backend: Backend, job: Product) -> Result<()> {
        let (Format { tables, layout }, width) = (&self.format, job.width);
        let rows_of_scratch = |rows| {
            RawArray::new(routine, backend, self.options.scalar, &[rows, width], Purpose::Workspace)
        };
        let (mut packed, view);
        let wide_x = if layout.column_order.len == 0 {
            job.x
        } else {
            packed = rows_of_scratch(layout.column_order.len)?;
            let (indices, from, to) =
                (&tables.array(layout.column_order), job.x, &mut packed.view_mut());
            let gather = GatherScatter {
                direction: Direction::Gather,
                indices,
                width,
                from,
                to,
                scale: 1.0,
            };
            // SAFETY: the indices are columns of the matrix, and `packed` has a row for each.
            unsafe { gather.run(backend) }?;
            view = packed.view();
            &view
        };
        let mut pieces = rows_of_scratch(layout.pieces)?;
        let scratch = Scratch { wide_x, pieces: &mut pieces.view_mut() };
        // SAFETY: `x` and `y` fit the matrix, and the scratch was sized from its layout.
        unsafe {
            match backend {
                Backend::Cpu(pool) => cpu::run(pool, self, job, scratch),
                Backend::Cuda(stream) => {
                    compiling_in_parallel(|| cuda::run(stream, self, job, scratch))
                }
            }
        }
    }
}

/// `len` zeros of the stored type.
fn on_host(routine: &str, options: StorageOptions, len: usize) -> Result<RawArray> {
    RawArray::new(routine, Backend::host(), options.stored, &[len], Purpose::Zeros)
}

/// [`Format::transpose`], for arrays on the host whose elements have the size of `V`.
fn transpose_as<V: Pod>(
    routine: &str,
    format: &Format,
    budget: usize,
    analysis: &mut Analysis,
    by_slot: &RawArray,
    ordered: &mut RawArray,
) -> Result<Vec<Range<usize>>> {
    format.transpose(routine, budget, analysis, by_slot.on_cpu::<V>(), ordered.on_cpu_mut())
}
