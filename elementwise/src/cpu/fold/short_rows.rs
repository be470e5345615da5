//! Reductions and scans of floats whose last axis is short, such as points in space.
//!
//! The lines that lie side by side make a row, and one chunk of those lines makes a plane of such rows. Tiles
//! follow memory, with several whole planes or a part of one, and a few columns at a time stay in registers.

mod columns;

use std::ops::Range;

use warpmath_device::Result;
use warpmath_runtime::ElementType::{self, F32, F64};
use warpmath_simt::{Grid, Kernel, Shared, ThreadPool, Warp};

use crate::cpu::cursor::OperandCursor;
use crate::cpu::interpreter::{LANE_MULTIPLE, LaneLoop, VirtualRegister, WORD_BYTES, with_type};
use crate::cpu::scratch::Scratch;
use crate::cpu::tiling::Tiling;
use crate::cpu::tuning::{MAX_SHORT_ROW, MIN_LEN_ALONG, SETUP_CYCLES};
use crate::cpu::worker::Worker;
use crate::plan::{Fold, FoldOutput, Monoid, Pass};
use columns::Planes;

pub(super) fn suit(pass: &Pass, monoid: &Monoid) -> bool {
    let space = pass.space();
    let is_short = match space.row_len() {
        1 => (1..MIN_LEN_ALONG).contains(&space.len()),
        row => row <= MAX_SHORT_ROW && space.len() > 0,
    };
    is_short
        && monoid.is_wordwise()
        && pass.program().result_types().all(|ty| matches!(ty, F32 | F64))
}

/// # Safety
/// The requirements are those of [`fold`](super::fold), and the pass must [`suit`].
pub(super) unsafe fn fold(pool: &ThreadPool, pass: &Pass, fold: &Fold) -> Result<()> {
    let (space, axes @ [outer, _, inner]) = (pass.space(), pass.space().axes_in_memory());
    let tiling = Tiling::new(pass, &axes.concat(), matches!(fold.output, FoldOutput::Totals));
    let per_plane = |operand: usize| {
        let operand = &pass.operands()[operand];
        let along = |&axis: &usize| (space.shape[axis], operand.strides[axis]);
        let loops = outer.iter().map(along).chain([(fold.chunks, operand.chunk_stride)]);
        OperandCursor::new(operand, &Vec::from_iter(loops.chain(inner.iter().map(along))))
    };
    let totals = match &fold.output {
        FoldOutput::Prefixes { carries, chunk_totals } => {
            carries.clone().chain(chunk_totals.clone()).map(per_plane).collect()
        }
        _ => pass.stores().iter().map(|store| per_plane(store.operand)).collect(),
    };
    let (row, len, types) =
        (space.row_len(), space.len(), Vec::from_iter(pass.program().result_types()));
    let (rows, planes) = (fold.chunking.chunk.min(len), space.lines() / row * fold.chunks);
    let (together, tile_rows) = ((tiling.len / (rows * row)).max(1), tiling.len / row);
    let buffer_len =
        tiling.len.max((rows.div_ceil(tile_rows) * row).next_multiple_of(LANE_MULTIPLE));
    let bytes = tiling.scratch_bytes() + (1 + 2 * types.len()) * buffer_len * WORD_BYTES;
    let grid = Grid::new(planes.div_ceil(together), tiling.cycles_for(together * rows * row));
    let kernel = ShortRows { tiling, fold, totals, types, row, len, planes, together, buffer_len };
    Ok(pool.launch(grid.with_setup(SETUP_CYCLES).with_shared(bytes), &kernel)?)
}

struct ShortRows<'a> {
    tiling: Tiling<'a>,
    fold: &'a Fold<'a>,
    /// The totals that are stored. In a scan they are any carries, and then the totals of the chunks alone.
    /// Their points count through the row of each plane.
    totals: Vec<OperandCursor>,
    types: Vec<ElementType>,
    row: usize,
    len: usize,
    planes: usize,
    /// The planes of a block. There are several only if they fit one tile.
    together: usize,
    buffer_len: usize,
}

/// A thread's scratch.
struct Buffers {
    /// Room for a result that is the same in every lane.
    spread: *mut u8,
    /// For each word: what is stored, and what is kept from one tile of a plane to the next.
    stored: Vec<*mut u8>,
    kept: Vec<*mut u8>,
}

impl Kernel for ShortRows<'_> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let scratch = &mut Scratch::new(shared);
        let worker = &mut Worker::new(warp, &self.tiling, scratch);
        let mut take = || scratch.take(self.buffer_len * WORD_BYTES);
        let [stored, kept] = [(); 2].map(|()| self.types.iter().map(|_| take()).collect());
        let buffers = &Buffers { spread: take(), stored, kept };
        for block in blocks {
            let planes = block * self.together..self.planes.min((block + 1) * self.together);
            // SAFETY: no other block has these planes, and the buffers were sized for a block.
            unsafe { self.block(worker, buffers, planes) };
        }
        self.tiling.stores.finish();
    }
}

impl ShortRows<'_> {
    #[inline(always)]
    fn first_point(&self, plane: usize) -> usize {
        let Fold { chunks, chunking, .. } = self.fold;
        let (outer, chunk) =
            if *chunks == 1 { (plane, 0) } else { (plane / chunks, plane % chunks) };
        (outer * self.len + chunk * chunking.chunk) * self.row
    }

    /// # Safety
    /// The `planes` must be a block's, which no other thread has.
    #[inline(always)]
    unsafe fn block<W: Warp>(
        &self,
        worker: &mut Worker<W>,
        buffers: &Buffers,
        planes: Range<usize>,
    ) {
        let (Self { fold, row, .. }, Buffers { spread, stored, kept }) = (self, buffers);
        let (start, end) = (self.first_point(planes.start), self.first_point(planes.end));
        let step = self.tiling.len / row * row;
        let tiles = (end - start).div_ceil(step);
        // SAFETY: the points and the totals are the block's. Each buffer holds a tile, or a row for each tile.
        unsafe {
            for (tile, first) in (start..end).step_by(step).enumerate() {
                let points = first..end.min(first + step);
                worker.evaluate(points.clone(), points.end);
                let shape = Planes {
                    count: planes.len(),
                    rows: points.len() / planes.len() / row,
                    row: *row,
                };
                for (word, &ty) in self.types.iter().enumerate() {
                    let mut values = worker.results[word];
                    if values.is_uniform() {
                        let lane_loop = LaneLoop::new(*spread, [values], points.len());
                        with_type!(signed, ty, T => lane_loop.each(|word: [T; 1]| word));
                        values = VirtualRegister::new(*spread);
                    }
                    with_type!(floats, ty, T => {
                        let [from, stored, kept] = [values.start, stored[word], kept[word]].map(|start| start.cast::<T>());
                        let prefetcher = &mut worker.prefetcher;
                        match fold.output {
                            FoldOutput::Totals => {
                                let to = if tiles == 1 { stored } else { kept.add(tile * row) };
                                shape.totals(fold.monoid.op(word), from, to, prefetcher);
                                if tiles > 1 && tile + 1 == tiles {
                                    Planes { rows: tiles, ..shape }.totals(fold.monoid.op(word), kept, stored, prefetcher);
                                }
                            }
                            _ => {
                                shape.running_sums(from, stored, (kept, tile > 0), prefetcher);
                                if self.totals.len() == 2 * self.types.len() {
                                    shape.clamp(stored, self.ends(word, planes.start));
                                }
                            }
                        }
                    });
                }
                if matches!(fold.output, FoldOutput::Prefixes { .. }) {
                    self.store(worker, stored, None, points);
                }
                worker.prefetcher.finish();
            }
            let totals = planes.start * row..planes.end * row;
            match fold.output {
                FoldOutput::Totals => self.store(worker, stored, Some(&self.totals), totals),
                FoldOutput::LastPrefixes => self.store(worker, kept, Some(&self.totals), totals),
                _ => {}
            }
        }
    }

    /// For each column of a plane: the sum before its chunk, the chunk's own total, and the sum at its end.
    ///
    /// # Safety
    /// The fold must be a scan with carries, whose `word` has the type `T`.
    unsafe fn ends<T: Copy + Default>(&self, word: usize, plane: usize) -> [[T; MAX_SHORT_ROW]; 3] {
        let mut ends = [[T::default(); MAX_SHORT_ROW]; 3];
        let (carries, own) = (&self.totals[word], &self.totals[self.types.len() + word]);
        let before = (!plane.is_multiple_of(self.fold.chunks)).then(|| (carries, plane - 1));
        for (to, from) in ends.iter_mut().zip([before, Some((own, plane)), Some((carries, plane))])
        {
            if let Some((cursor, plane)) = from {
                // SAFETY: the totals have a row for each plane.
                unsafe {
                    cursor.gather(plane * self.row..(plane + 1) * self.row, to.as_mut_ptr().cast())
                };
            }
        }
        ends
    }

    /// Stores `words` at `points` of the `totals`, or without those of the outputs.
    ///
    /// # Safety
    /// The points must be at most a tile, and this thread's.
    #[inline(always)]
    unsafe fn store<W: Warp>(
        &self,
        worker: &mut Worker<W>,
        words: &[*mut u8],
        totals: Option<&[OperandCursor]>,
        points: Range<usize>,
    ) {
        for (number, store) in self.tiling.pass.stores().iter().enumerate() {
            let pair = [store.word, (store.word + 1).min(words.len() - 1)]
                .map(|word| VirtualRegister::new(words[word]));
            let cursor =
                totals.map_or(&self.tiling.cursors[store.operand], |totals| &totals[number]);
            // SAFETY: the caller vouches for the points, and each buffer holds a tile.
            unsafe { worker.store(number, pair, cursor, points.clone()) };
        }
    }
}
