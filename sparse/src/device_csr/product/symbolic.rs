//! The pattern of a product on a GPU.
//!
//! A few threads collect the columns of a row in a hash table in shared memory. A row that
//! overflows its table is deferred to a launch with larger ones, and at last to a block that marks
//! the columns in a bitmap.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, Source, Stream, WARP, cuda_struct, source,
};
use warpmath_runtime::{Backend, ElementType, RawArray};

use crate::device_csr::raw::{DevicePattern, ROWS, RowAddresses, Rows, download, vector, zeroed};
use crate::device_csr::tuning::{BITMAP_WORDS, HASH_SLOTS};

/// A pass over the terms of `a b`.
pub(crate) struct Pass<'a> {
    pub routine: &'a str,
    pub stream: &'a Stream,
    pub a: &'a Rows<'a>,
    /// `None` stands for the identity, with which the product sorts the rows of `a`.
    pub b: Option<&'a DevicePattern>,
    /// The columns of the product.
    pub width: usize,
}

/// What collects the columns of a row.
#[derive(Clone, Copy)]
enum Accumulator {
    /// A table that has so many `slots` for each of its `lanes`.
    Hash {
        lanes: usize,
        slots: usize,
    },
    Bitmap,
}

impl Accumulator {
    /// The smallest that holds `len` of so many columns in all.
    fn holding(len: usize, width: usize) -> Self {
        // A bitmap that takes one pass beats a warp's large table and its sort.
        let is_wide = width > BITMAP_WORDS * u32::BITS as usize;
        let [small, large] = HASH_SLOTS;
        let lanes = len.div_ceil(capacity(small)).next_power_of_two();
        match len {
            _ if lanes <= WARP => Self::Hash { lanes, slots: small },
            _ if is_wide && len <= WARP * capacity(large) => {
                Self::Hash { lanes: WARP, slots: large }
            }
            _ => Self::Bitmap,
        }
    }

    fn capacity(self) -> usize {
        if let Self::Hash { lanes, slots } = self { lanes * capacity(slots) } else { usize::MAX }
    }
}

/// The columns that a table with so many `slots` takes.
fn capacity(slots: usize) -> usize {
    slots / 4 * 3
}

impl Pass<'_> {
    fn mean_len_of_b(&self) -> usize {
        self.b.map_or(1, |b| b.rows().mean_len())
    }

    /// Writes the length of each row, and returns a lower bound on their sum. Once that passes
    /// `limit`, the other rows are left out.
    ///
    /// # Safety
    /// The operands must be on the stream's GPU, and `b` must have a row for each column of `a`.
    pub unsafe fn count(&self, lens: &mut RawArray, limit: usize) -> Result<usize> {
        let (a, b) = (self.a.mean_len(), self.mean_len_of_b());
        // Long rows usually share most of their columns.
        let guess = a.saturating_mul(b).min(3 * (a + b)).min(WARP * capacity(HASH_SLOTS[0]));
        // SAFETY: the caller vouches for the operands.
        unsafe { self.run(Accumulator::holding(guess, self.width), lens, None, limit) }
            .map(|(_, total)| total)
    }

    /// Finds the sorted columns.
    ///
    /// # Safety
    /// As for [`count`](Self::count). `starts` must be the scan of its lengths, whose sum is
    /// `entries`.
    pub unsafe fn collect(
        &self,
        shape: [usize; 2],
        mut starts: RawArray,
        entries: usize,
    ) -> Result<DevicePattern> {
        let mut columns =
            vector(self.routine, Backend::Cuda(self.stream), ElementType::U32, entries)?;
        let first = Accumulator::holding(entries.div_ceil(shape[0].max(1)) * 4 / 3, self.width);
        // SAFETY: the caller vouches for the operands and the starts, and the pass sorts each row.
        unsafe {
            let (longest_row, _) = self.run(first, &mut starts, Some(&mut columns), usize::MAX)?;
            Ok(DevicePattern { longest_row, ..DevicePattern::new(shape, starts, columns) })
        }
    }

    /// Returns the capacity of the last accumulator, and the entries that bitmaps have counted.
    ///
    /// # Safety
    /// As for [`collect`](Self::collect) if there are `columns`, and else as for
    /// [`count`](Self::count).
    unsafe fn run(
        &self,
        mut accumulator: Accumulator,
        starts: &mut RawArray,
        columns: Option<&mut RawArray>,
        limit: usize,
    ) -> Result<(usize, usize)> {
        let (&Self { routine, stream, a, .. }, backend) = (self, Backend::Cuda(self.stream));
        assert_eq!(starts.shape(), [a.range.len() + 1]);
        let (starts, columns) = (starts.view_mut(), columns.map(RawArray::view_mut));
        let (b, writes) = (self.b.map(DevicePattern::rows), columns.is_some());
        let (mut count, mut listed) = (a.range.len(), None::<RawArray>);
        loop {
            let mut counter = zeroed(routine, backend, ElementType::U64, 1)?;
            let mut deferred = vector(routine, backend, ElementType::U32, count)?;
            let (counter_view, deferred_view) = (counter.view_mut(), deferred.view_mut());
            let operands = [a].into_iter().chain(&b).flat_map(|rows| [rows.starts, rows.columns]);
            let inputs = Vec::from_iter(operands.chain(&listed).map(RawArray::view));
            let inputs = &Vec::from_iter(&inputs);
            let outputs = [&starts, &counter_view, &deferred_view].into_iter().chain(&columns);
            let outputs = &Vec::from_iter(outputs);
            let lanes = match accumulator {
                Accumulator::Hash { lanes, .. } => lanes,
                Accumulator::Bitmap => BitmapKernel.threads(),
            };
            let arguments = Arguments {
                a: a.addresses(),
                b: b.as_ref().map_or(RowAddresses::zeroed(), Rows::addresses),
                starts: starts.address(),
                columns: columns.as_ref().map_or(0, |columns| columns.address()),
                listed: listed.as_ref().map_or(0, |listed| listed.view().address()),
                deferred: deferred_view.address(),
                counter: counter_view.address(),
                limit,
                width: self.width,
                count,
                lanes: lanes as u32,
                lanes_of_b: self.mean_len_of_b().next_power_of_two().min(lanes) as u32,
            };
            // SAFETY: both kernels write only the rows that `starts` has room for, and defer each
            // at most once.
            unsafe {
                match accumulator {
                    Accumulator::Hash { slots, .. } => {
                        let kernel = HashKernel { slots, writes };
                        let blocks = (count * lanes).div_ceil(kernel.threads());
                        stream.launch(&kernel, blocks, &arguments, inputs, outputs)
                    }
                    Accumulator::Bitmap => {
                        stream.launch(&BitmapKernel, count, &arguments, inputs, outputs)
                    }
                }
            }?;
            let counted = download::<u64>(routine, backend, &counter.view())?[0] as usize;
            if counted == 0 || matches!(accumulator, Accumulator::Bitmap) {
                return Ok((accumulator.capacity(), counted));
            }
            // A launch for a few rows is bound by latency, so they skip a size.
            let growth = if counted > count / 8 { 2 } else { 4 };
            accumulator = Accumulator::holding(growth * accumulator.capacity(), self.width);
            (count, listed) = (counted, Some(deferred));
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    a: RowAddresses,
    b: RowAddresses,
    starts: u64,
    columns: u64,
    listed: u64,
    deferred: u64,
    counter: u64,
    limit: usize,
    width: usize,
    count: usize,
    lanes: u32,
    lanes_of_b: u32,
}

cuda_struct!(Arguments {
    a,
    b,
    starts,
    columns,
    listed,
    deferred,
    counter,
    limit,
    width,
    count,
    lanes,
    lanes_of_b
});

const SYMBOLIC: Source = source!("symbolic.cuh");

#[derive(Clone, PartialEq, Eq, Hash)]
struct HashKernel {
    slots: usize,
    writes: bool,
}

impl Kernel for HashKernel {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[ROWS, SYMBOLIC, source!("hash.cu")];

    fn name(&self) -> String {
        format!("spgemm_{}", if self.writes { "columns" } else { "count" })
    }

    fn parameters(&self) -> Parameters {
        Parameters::new()
            .layout::<Arguments>("Arguments")
            .int("SLOTS", self.slots)
            .int("CAPACITY", capacity(self.slots))
            .flag("WRITES", self.writes)
    }

    fn threads(&self) -> usize {
        if self.slots == HASH_SLOTS[0] { 4 * WARP } else { WARP }
    }

    fn shared_bytes(&self) -> usize {
        let listed = if self.writes { capacity(self.slots) } else { 0 };
        self.threads() * (self.slots + listed + 1) * size_of::<u32>()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct BitmapKernel;

impl Kernel for BitmapKernel {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[REDUCE, ROWS, SYMBOLIC, source!("bitmap.cu")];

    fn name(&self) -> String {
        "spgemm_bitmap".into()
    }

    fn parameters(&self) -> Parameters {
        Parameters::new().layout::<Arguments>("Arguments").int("WORDS", BITMAP_WORDS)
    }

    fn shared_bytes(&self) -> usize {
        (BITMAP_WORDS + self.threads() + self.threads() / WARP + 2) * size_of::<u32>()
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() -> Result<()> {
    use warpmath_runtime::cuda::compile_for_every_architecture as compile;
    compile(&HashKernel { slots: HASH_SLOTS[0], writes: true })?;
    compile(&HashKernel { slots: HASH_SLOTS[1], writes: false })?;
    compile(&BitmapKernel)
}
