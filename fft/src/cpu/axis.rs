//! One step on the CPU: walks its lines, and packs those that a transform cannot take as they lie.

use warpmath_device::Result;
use warpmath_runtime::{FROM, LoopNest, TO};
use warpmath_simt::{Error, Executor, Float, Level, Shared, Stores, ThreadPool};

use super::complex::{CYCLES_PER_POINT, ComplexFft, Footprint};
use super::fourier::{Fourier, Whole};
use super::lines::{Job, Lines};
use super::pack::Stored;
use super::trig::TrigFft;
use crate::Trig;
use crate::plan::cpu::{Machine, Recipe};
use crate::plan::{Axis, Kind, Region, Step, trig};

/// Lines that take several sweeps go in groups of about this size, which stay in the cache.
const GROUP_BYTES: usize = 16 << 10;
/// Strided lines go in groups of this many, to use whole cache lines, if they are short enough.
const NEIGHBOURS: usize = 16;
const MAX_GROUP_BYTES: usize = 1 << 20;

/// The transforms along one axis, in both directions.
pub(super) struct AxisFft<T> {
    pub recipe: Recipe,
    lanes: usize,
    fourier: Fourier<T>,
    trig: Option<(Trig, TrigFft<T>)>,
}

/// How far a step's arrays are from the cache.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub is_far: bool,
    pub stores: Stores,
}

/// A step's lines in groups, each within one run of the innermost loop over them.
struct Groups {
    nest: LoopNest<2>,
    /// Of the first run, by [`TO`] and [`FROM`].
    sides: [Stored; 2],
    packs: [bool; 2],
    lines: usize,
}

impl<T: Float> AxisFft<T> {
    pub fn new(axis: &Axis) -> Result<Self> {
        let lanes = Level::active()?.lanes::<T>();
        let (fourier, recipe) = Fourier::new(Machine { lanes, real_bytes: size_of::<T>() }, axis)?;
        let trig = match axis.kind {
            Kind::Trig { trig, orthogonal } => {
                Some((trig, TrigFft::new(axis.len, trig, orthogonal)?))
            }
            _ => None,
        };
        Ok(Self { recipe, lanes, fourier, trig })
    }

    /// The transform, if it is a complex one.
    #[inline(always)]
    pub fn complex(&self) -> Option<&ComplexFft<T>> {
        if let (Fourier::Whole(Whole::Complex(complex)), None) = (&self.fourier, &self.trig) {
            Some(complex)
        } else {
            None
        }
    }

    fn groups(&self, step: &Step, region: &Region) -> Groups {
        let nest = region.batch(1 << step.axis.index, [step.to, step.from]);
        let (inner, [from_len, to_len]) = (nest.inner(), step.lens());
        let side = |(place, side, len): (_, usize, _)| {
            let (operand, distance) = (region.operand(place), inner.strides[side]);
            let stride = if len == 1 { 1 } else { operand.strides[step.axis.index] };
            Stored { start: operand.origin, element: operand.element, distance, stride, len }
        };
        let sides = [(step.to, TO, to_len), (step.from, FROM, from_len)].map(side);
        let (is_plain, is_in_lanes) = (self.complex().is_some(), self.fourier.is_in_lanes());
        let line_bytes = step.axis.complex_len() * size_of::<[T; 2]>();
        let takes_strides = is_plain && is_in_lanes;
        let mut packs = sides.map(|side| side.is_half() || side.stride != 1 && !takes_strides);
        // A long line must not be copied twice. These transforms have a copy of their own, and a
        // real one needs none in place.
        if line_bytes > MAX_GROUP_BYTES && !is_plain && packs != [false; 2] {
            packs =
                [self.trig.is_none() && matches!(self.fourier, Fourier::Whole(Whole::Real(_))); 2];
        }

        let mut lines = (GROUP_BYTES / line_bytes).max(1);
        if sides.iter().any(|side| side.stride != 1) {
            lines = lines.max(NEIGHBOURS.min(MAX_GROUP_BYTES / line_bytes));
        }
        if is_plain && packs == [false; 2] {
            lines = inner.len;
        } else if is_in_lanes {
            lines = lines.next_multiple_of(self.lanes);
        }
        Groups { nest, sides, packs, lines: lines.min(inner.len) }
    }

    /// # Safety
    /// The region must be that of a call of the step's program.
    pub unsafe fn run(
        &self,
        executor: &mut Executor,
        step: &Step,
        region: &Region,
        reach: Reach,
    ) -> Result<(), Error> {
        let groups = &self.groups(step, region);
        let (run_len, Reach { is_far, stores }) = (groups.nest.inner().len, reach);
        let (per_run, [packs_to, packs_from]) = (run_len.div_ceil(groups.lines), groups.packs);
        executor.parallel_for(groups.count(), groups.cycles(), &|executor, mut numbers| {
            let buffer = Shared::lease(groups.buffer_bytes::<T>())?;
            let buffer = Lines::<T>::within(&buffer, groups.line_reals());
            numbers.try_for_each(|number| {
                let first = number % per_run * groups.lines;
                let offsets = groups.nest.offsets(number / per_run * run_len + first);
                let stored = [TO, FROM].map(|side| groups.sides[side].moved(offsets[side]));
                let sides @ [to, from] = [TO, FROM].map(|side| {
                    if groups.packs[side] { stored[side].packed(buffer) } else { stored[side] }
                });
                let (count, Step { direction, scale, .. }) =
                    (groups.lines.min(run_len - first), *step);
                // SAFETY: these lines are the group's own, and the buffer has room for them. Folded
                // lines are so long that a group has one.
                unsafe {
                    if packs_from {
                        stored[FROM].copy::<T, true>(executor, buffer, count)?;
                    }
                    match (&self.trig, &self.fourier) {
                        (Some((trig, transform)), fourier) => transform.run(
                            executor,
                            fourier,
                            sides,
                            count,
                            trig.going(direction),
                            scale,
                        )?,
                        (None, Fourier::Folded(folded)) => {
                            folded.run_real(executor, sides, direction, scale)?
                        }
                        (None, Fourier::Whole(whole)) => {
                            let stores = if packs_to { Stores::Cached } else { stores };
                            let near = Job::near(from.lines(), to.lines(), count);
                            let job = Job { is_far: is_far && !packs_from, stores, ..near };
                            whole.run(executor, &job, direction, scale)?
                        }
                    }
                    if packs_to {
                        stored[TO].copy::<T, false>(executor, buffer, count)
                    } else {
                        Ok(())
                    }
                }
            })
        })
    }

    /// The buffers of all groups that are under way, and the scratch of each thread, in place or
    /// not.
    pub fn footprint(&self, team: Option<&ThreadPool>, step: &Step, region: &Region) -> Footprint {
        let groups = self.groups(step, region);
        let inner = |direction, in_place| self.fourier.footprint(direction, in_place, groups.lines);
        let (own, Footprint { buffers, scratch }) = match &self.trig {
            Some((trig, transform)) => {
                let direction = trig::direction(trig.going(step.direction));
                (transform.buffer_bytes(&self.fourier, groups.lines), inner(direction, true))
            }
            None => {
                let [apart, in_place] = [groups.packs == [true; 2], true]
                    .map(|in_place| inner(step.direction, in_place));
                (0, if apart.buffers > in_place.buffers { apart } else { in_place })
            }
        };
        let (lines, cycles) = (groups.nest.count(), 2 * CYCLES_PER_POINT * step.axis.len);
        let at_once = team.map_or(1, |team| {
            Executor::items_at_once(team, groups.count(), groups.cycles())
                .max(Executor::items_at_once(team, lines, cycles))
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

    /// Of the longer side.
    fn line_reals(&self) -> usize {
        self.sides.iter().map(|side| side.len * side.parts()).fold(0, usize::max)
    }

    /// One buffer serves both sides, since every transform can work in place.
    fn buffer_bytes<T: Copy>(&self) -> usize {
        if self.packs == [false; 2] { 0 } else { Lines::<T>::bytes(self.lines, self.line_reals()) }
    }
}
