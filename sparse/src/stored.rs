//! A matrix in a device's memory, in the format that the analysis chose.

use std::ops::Range;

use bytemuck::Pod;
use warpmath_device::{AsView, Complex64, Result};
use warpmath_runtime::{Backend, Purpose, RawArray, RawView, RawViewMut};

use crate::csr::{Pattern, collect};
use crate::moves::{Direction, Move};
use crate::narrowing::scale_for;
use crate::plan::{Analysis, Choices, Format};
use crate::tables::{host_of, upload};
use crate::{cpu, cuda};

/// A transposed pattern that takes no more than this is not worth cutting.
const MIN_SLAB_BYTES: usize = 64 << 10;

pub(crate) struct Stored {
    pub format: Format,
    /// By slot. Those of no entry are zero.
    pub values: RawArray,
    /// Values of a narrower type are stored divided by this power of two.
    pub scale: f64,
    choices: Choices,
    /// The slot of each value that `set_values` is given, from its first call on.
    slots: Option<RawArray>,
}

/// `y = alpha A x + beta y`, with row-major blocks of `width` columns.
pub(crate) struct Product<'a, 'y> {
    pub alpha: Complex64,
    pub x: &'a RawView<'a>,
    pub beta: Complex64,
    pub y: &'a mut RawViewMut<'y>,
    pub width: usize,
    /// Of the entries of `A`.
    pub conjugates: bool,
}

/// The scratch of a [`Product`].
pub(crate) struct Scratch<'a, 'pieces> {
    /// The rows of `x` that 32-bit columns refer to.
    pub wide_x: &'a RawView<'a>,
    /// A row for each piece of a long row.
    pub pieces: &'a mut RawViewMut<'pieces>,
}

impl Stored {
    /// `values` are on the host, contiguous, and in the order of `pattern`.
    pub fn new(
        routine: &str,
        backend: Backend,
        pattern: &Pattern,
        values: &RawView,
        choices: Choices,
    ) -> Result<Self> {
        let _span = tracing::info_span!("plan", routine = "spmv", shape = ?pattern.shape).entered();
        let pool = host_of(backend);
        // SAFETY: the values are on the host, and contiguous.
        let scale = unsafe { scale_for(routine, Backend::Cpu(pool), values, choices.stored) }?;
        let mut analysis =
            Analysis::new(routine, backend, pattern.shape, pattern.columns.len(), choices);
        analysis.push(&pattern.slab())?;
        let format = analysis.finish()?;
        let mut arranged = on_host(routine, choices, format.parts.slots)?;
        let rows = (0..pattern.shape[0], &pattern.starts[..]);
        cpu::moves::arrange(pool, &format, rows, values, scale, &mut arranged.view_mut())?;
        Self { format, values: arranged, scale, choices, slots: None }.upload(routine, backend)
    }

    /// Moves one that was made on the host to `backend`.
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
        let mut values = on_host(routine, self.choices, self.format.parts.slots)?;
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

    /// Besides the result, it holds the values in their new order and one slab of the new pattern. A
    /// GPU's matrix is on the host too, until the last slab has been analysed.
    pub fn transposed(&self, routine: &str, backend: Backend) -> Result<Self> {
        let (&Self { scale, choices, .. }, parts) = (self, &self.format.parts);
        let (shape, entries) = ([parts.shape[1], parts.shape[0]], parts.census.total());
        let _span = tracing::info_span!("plan", routine = "spmv", ?shape).entered();
        let budget = self.format.tables.bytes() + parts.slots * choices.stored.size();
        // Each slab leaves about 512 bytes of records, which the root keeps below the budget.
        let budget = budget.max((512 * size_of::<usize>() * shape[0]).isqrt()).max(MIN_SLAB_BYTES);
        let mut analysis = Analysis::for_transpose(routine, backend, shape, entries, choices);
        let mut ordered = on_host(routine, choices, entries)?;
        let slabs = self.read_on_host(routine, backend, |format, values| {
            let transpose = match choices.stored.size() {
                2 => transpose_as::<u16>,
                4 => transpose_as::<u32>,
                8 => transpose_as::<u64>,
                _ => transpose_as::<[u64; 2]>,
            };
            transpose(routine, format, budget, &mut analysis, values, &mut ordered)
        })?;

        let (format, pool, mut first) = (analysis.finish()?, host_of(backend), 0);
        let mut values = on_host(routine, choices, format.parts.slots)?;
        for rows in slabs {
            let starts = format.starts(routine, pool, &rows, first)?;
            first = starts[rows.len()];
            let (from, to) = (&ordered.view(), &mut values.view_mut());
            cpu::moves::arrange(pool, &format, (rows, &starts), from, 1.0, to)?;
        }
        drop(ordered);
        Self { format, values, scale, choices, slots: None }.upload(routine, backend)
    }

    /// Prepares [`set_values`](Self::set_values) for values in the order of the rows, or else of
    /// the columns.
    pub fn find_slots(&mut self, routine: &str, backend: Backend, by_rows: bool) -> Result<()> {
        if self.slots.is_some() {
            return Ok(());
        }
        let (pattern, slots) = self.pattern(routine, backend)?;
        let slots = if by_rows { slots } else { pattern.transposed(routine, &slots)?.1 };
        let keep = |slots: &RawView| RawArray::copy_of(routine, backend, slots, Purpose::Output);
        self.slots = Some(if u32::try_from(self.format.parts.slots).is_ok() {
            let narrow = collect(routine, slots.iter().map(|&slot| slot as u32))?;
            keep(RawView::of(&narrow.as_view()))?
        } else {
            keep(RawView::of(&slots.as_view()))?
        });
        Ok(())
    }

    /// # Safety
    /// `backend` must have admitted `values`, which are contiguous, with one for each entry.
    /// `scale` is what [`scale_for`] gives for them.
    pub unsafe fn set_values(
        &mut self,
        backend: Backend,
        values: &RawView,
        scale: f64,
    ) -> Result<()> {
        let places = &self.slots.as_ref().expect("`find_slots` comes first").view();
        let (direction, from, to) = (Direction::Scatter, values, &mut self.values.view_mut());
        // SAFETY: each entry has a slot of its own.
        unsafe { Move { direction, places, width: 1, from, to, scale }.run(backend) }?;
        self.scale = scale;
        Ok(())
    }

    /// # Safety
    /// `backend` must have admitted `x` and `y`, which fit the matrix in shape and type.
    pub unsafe fn multiply(&self, routine: &str, backend: Backend, job: Product) -> Result<()> {
        let (Format { tables, parts }, width) = (&self.format, job.width);
        let rows_of_scratch = |rows| {
            RawArray::new(routine, backend, self.choices.scalar, &[rows, width], Purpose::Workspace)
        };
        let (mut packed, view);
        let wide_x = if parts.popular.len == 0 {
            job.x
        } else {
            packed = rows_of_scratch(parts.popular.len)?;
            let (places, from, to) = (&tables.array(parts.popular), job.x, &mut packed.view_mut());
            let gather = Move { direction: Direction::Gather, places, width, from, to, scale: 1.0 };
            // SAFETY: the places are columns of the matrix.
            unsafe { gather.run(backend) }?;
            view = packed.view();
            &view
        };
        let mut pieces = rows_of_scratch(parts.pieces)?;
        let scratch = Scratch { wide_x, pieces: &mut pieces.view_mut() };
        // SAFETY: passed on to the caller.
        unsafe {
            match backend {
                Backend::Cpu(pool) => cpu::product::run(pool, self, job, scratch),
                Backend::Cuda(stream) => cuda::product::run(stream, self, job, scratch),
            }
        }
    }
}

/// `len` zeros of the stored type.
fn on_host(routine: &str, choices: Choices, len: usize) -> Result<RawArray> {
    RawArray::new(routine, Backend::host(), choices.stored, &[len], Purpose::Zeros)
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
    let (len, origin) = (ordered.on_cpu::<V>().len(), ordered.view_mut().origin::<V>());
    // SAFETY: `on_cpu` has shown these values to exist, and the array is borrowed mutably.
    let ordered = unsafe { std::slice::from_raw_parts_mut(origin.add(0), len) };
    format.transpose(routine, budget, analysis, by_slot.on_cpu(), ordered)
}
