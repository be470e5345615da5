//! One step on the CPU: walks its lines in groups, and packs those that the transform cannot take
//! where they lie, because they are strided or in `f16`.

use warpmath_device::Result;
use warpmath_runtime::{FROM, LoopNest, TO};
use warpmath_simt::{Error, Executor, Float, Shared, Stores, ThreadPool};

use super::algorithms::complex::{ComplexTransform, Footprint};
use super::algorithms::trig::TrigTransform;
use super::fourier::{Fourier, Unfolded};
use super::job::{CachePolicy, Job};
use super::layout::lines::Lines;
use super::layout::pack::StridedLines;
use super::tuning::{CYCLES_PER_POINT, GROUP_NEIGHBOURS, MAX_GROUP_BYTES, l1_block_bytes};
use crate::Trig;
use crate::plan::cpu::Recipe;
use crate::plan::{Axis, AxisKind, Region, Step, trig};

/// The transforms along one axis, in both directions.
pub(crate) struct AxisFft<T> {
    pub recipe: Recipe,
    lanes: usize,
    fourier: Fourier<T>,
    trig: Option<(Trig, TrigTransform<T>)>,
}

/// A step's lines in groups, each within one run of the innermost loop over them.
struct Groups {
    nest: LoopNest<2>,
    /// The lines of the first run, indexed by [`TO`] and [`FROM`].
    sides: [StridedLines; 2],
    /// For each side, true if its lines go through a dense buffer.
    packs: [bool; 2],
    /// The number of lines in a whole group.
    lines: usize,
}

impl<T: Float> AxisFft<T> {
    pub fn new(axis: &Axis) -> Result<Self> {
        let model = super::model::<T>()?;
        let (fourier, recipe) = Fourier::new(model, axis)?;
        let trig = match axis.kind {
            AxisKind::Trig { trig, orthogonal } => {
                Some((trig, TrigTransform::new(axis.len, trig, orthogonal)?))
            }
            _ => None,
        };
        Ok(Self { recipe, lanes: model.lanes, fourier, trig })
    }

    /// The transform, if it is a complex one.
    #[inline(always)]
    pub fn complex(&self) -> Option<&ComplexTransform<T>> {
        if let Some(Unfolded::Complex(complex)) = self.unfolded() { Some(complex) } else { None }
    }

    /// The transform, if it takes dense lines as they are.
    #[inline(always)]
    pub fn unfolded(&self) -> Option<&Unfolded<T>> {
        if let (Fourier::Unfolded(unfolded), None) = (&self.fourier, &self.trig) {
            Some(unfolded)
        } else {
            None
        }
    }

    /// Decides which sides are packed, and how many lines make a group.
    fn groups(&self, step: &Step, region: &Region) -> Groups {
        let nest = region.batch(1 << step.axis.index, [step.to, step.from]);
        let (inner, [from_len, to_len]) = (nest.inner(), step.lens());
        let side = |(role, side, len): (_, usize, _)| {
            let (operand, distance) = (region.operand(role), inner.strides[side]);
            let stride = if len == 1 { 1 } else { operand.strides[step.axis.index] };
            StridedLines { start: operand.origin, element: operand.element, distance, stride, len }
        };
        let sides = [(step.to, TO, to_len), (step.from, FROM, from_len)].map(side);
        let (is_plain, is_batched) = (self.complex().is_some(), self.fourier.is_batched());
        let line_bytes = step.axis.complex_len() * size_of::<[T; 2]>();
        let takes_strides = is_plain && is_batched;
        let mut packs = sides.map(|side| side.is_half() || side.stride != 1 && !takes_strides);
        // A long line must not be copied twice. Trigonometric and folded transforms gather it into
        // a copy of their own. A real transform packs both sides, and then works in place.
        if line_bytes > MAX_GROUP_BYTES && !is_plain && packs != [false; 2] {
            packs = [self.trig.is_none()
                && matches!(self.fourier, Fourier::Unfolded(Unfolded::Real(_)));
                2];
        }

        let mut lines = (l1_block_bytes() / line_bytes).max(1);
        if sides.iter().any(|side| side.stride != 1) {
            lines = lines.max(GROUP_NEIGHBOURS.min(MAX_GROUP_BYTES / line_bytes));
        }
        if is_plain && packs == [false; 2] {
            lines = inner.len;
        } else if is_batched {
            lines = lines.next_multiple_of(self.lanes);
        }
        Groups { nest, sides, packs, lines: lines.min(inner.len) }
    }

    /// Runs `step` on every line of `region`.
    ///
    /// # Safety
    /// The step must be along this axis. The region must be host memory with the shapes and element
    /// types of the step's program, and nothing else may use its output or write its input.
    pub unsafe fn run(
        &self,
        executor: &mut Executor,
        step: &Step,
        region: &Region,
        cache: CachePolicy,
    ) -> Result<(), Error> {
        let groups = &self.groups(step, region);
        let (run_len, CachePolicy { exceeds_cache, stores }) = (groups.nest.inner().len, cache);
        let (per_run, [packs_to, packs_from]) = (run_len.div_ceil(groups.lines), groups.packs);
        executor.parallel_for(groups.count(), groups.cycles(), &|executor, mut numbers| {
            let buffer = Shared::lease(groups.buffer_bytes::<T>())?;
            let buffer = Lines::<T>::within(&buffer, groups.line_reals());
            numbers.try_for_each(|number| {
                let first = number % per_run * groups.lines;
                let offsets = groups.nest.offsets(number / per_run * run_len + first);
                let strided = [TO, FROM].map(|side| groups.sides[side].moved(offsets[side]));
                let sides @ [to, from] = [TO, FROM].map(|side| {
                    if groups.packs[side] { strided[side].packed(buffer) } else { strided[side] }
                });
                let (count, Step { direction, scale, .. }) =
                    (groups.lines.min(run_len - first), *step);
                // SAFETY: these lines are the group's own, and the buffer has room for them. Folded
                // lines are so long that a group has one.
                unsafe {
                    if packs_from {
                        strided[FROM].copy::<T, true>(executor, buffer, count)?;
                    }
                    match (&self.trig, &self.fourier) {
                        (Some((trig, transform)), fourier) => transform.run(
                            executor,
                            fourier,
                            sides,
                            count,
                            trig.in_direction(direction),
                            scale,
                        )?,
                        (None, Fourier::Folded(folded)) => {
                            folded.run_real(executor, sides, direction, scale)?
                        }
                        (None, Fourier::Unfolded(unfolded)) => {
                            let stores = if packs_to { Stores::Cached } else { stores };
                            let exceeds_cache = exceeds_cache && !packs_from;
                            let job = Job::new(from.lines(), to.lines(), count)
                                .with_cache(CachePolicy { exceeds_cache, stores });
                            unfolded.run(executor, &job, direction, scale)?
                        }
                    }
                    if packs_to {
                        strided[TO].copy::<T, false>(executor, buffer, count)
                    } else {
                        Ok(())
                    }
                }
            })
        })
    }

    /// The most memory that the step borrows, in place or not: the buffers of all groups that run
    /// at once, and the scratch of each thread. Without a `pool`, one thread runs the step.
    pub fn footprint(&self, pool: Option<&ThreadPool>, step: &Step, region: &Region) -> Footprint {
        let groups = self.groups(step, region);
        let inner = |direction, in_place| self.fourier.footprint(direction, in_place, groups.lines);
        let (own, Footprint { buffers, scratch }) = match &self.trig {
            Some((trig, transform)) => {
                let direction = trig::direction(trig.in_direction(step.direction));
                (transform.buffer_bytes(&self.fourier, groups.lines), inner(direction, true))
            }
            None => {
                let [apart, in_place] = [groups.packs == [true; 2], true]
                    .map(|in_place| inner(step.direction, in_place));
                (0, if apart.buffers > in_place.buffers { apart } else { in_place })
            }
        };
        let (lines, cycles) = (groups.nest.count(), 2 * CYCLES_PER_POINT * step.axis.len);
        let at_once = pool.map_or(1, |pool| {
            Executor::items_at_once(pool, groups.count(), groups.cycles())
                .max(Executor::items_at_once(pool, lines, cycles))
        });
        Footprint { buffers: at_once * (own + buffers + groups.buffer_bytes::<T>()), scratch }
    }
}

impl Groups {
    fn count(&self) -> usize {
        let run_len = self.nest.inner().len;
        self.nest.count() / run_len * run_len.div_ceil(self.lines)
    }

    fn cycles(&self) -> usize {
        self.lines * self.line_reals() * CYCLES_PER_POINT / 2
    }

    /// The reals of a line on the longer side.
    fn line_reals(&self) -> usize {
        self.sides.iter().map(|side| side.len * side.parts()).fold(0, usize::max)
    }

    /// The size of a group's buffer. One serves both sides, since every transform can work in
    /// place.
    fn buffer_bytes<T: Copy>(&self) -> usize {
        if self.packs == [false; 2] { 0 } else { Lines::<T>::bytes(self.lines, self.line_reals()) }
    }
}
