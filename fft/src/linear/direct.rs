//! A filter by direct sums.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use warpmath_device::{Result, Scalar};
use warpmath_runtime::cuda::{self, Parameters, SCALAR, Source, cuda_struct, source};
use warpmath_runtime::{
    Backend, ElementType, Loop, LoopNest, Loops, MAX_RANK, RawView, RawViewMut, for_scalar, narrow,
    widen,
};
use warpmath_simt::{Global, Grid, Kernel, Shared, Warp};

use super::filter::{Filter, whole};
use super::tuning::{ITEMS, MAX_DIRECT_TAPS, MIN_RESULTS_FOR_BORDERS, TILE_LEN};
use crate::padding::{Margins, with_padding};

// The operands of the loops over the results. The loops over the taps have the first two.
const SIGNAL: usize = 0;
const TAPS: usize = 1;
const OUT: usize = 2;

impl Filter<'_> {
    pub fn suits_direct_sums(&self) -> bool {
        let axes = self.wide_axes();
        axes.iter().map(|&axis| self.taps_along(axis)).product::<usize>()
            <= MAX_DIRECT_TAPS[usize::from(axes.len() > 1)]
    }

    /// Peels off the borders along each axis, so that only those need a padded copy of the signal.
    pub fn by_direct_sums(&self, result: &mut RawViewMut) -> Result<()> {
        let mut rest = whole(&self.shape);
        let has_borders = result.layout().count() >= MIN_RESULTS_FOR_BORDERS;
        for &axis in self.axes.iter().filter(|_| has_borders) {
            let interior = self.interior(axis);
            for border in [0..interior.start, interior.end..self.shape[axis]] {
                rest[axis] = border;
                self.sum_part(&rest, result)?;
            }
            rest[axis] = interior;
        }
        self.sum_part(&rest, result)
    }

    fn sum_part(&self, part: &[Range<usize>], result: &mut RawViewMut) -> Result<()> {
        if part.iter().any(Range::is_empty) {
            return Ok(());
        }
        let (backend, out) = (Backend::of(self.dev), &result.part_mut(self.routine, part)?);
        let reach = &self.reach(part);
        let margins = Margins::of(self.signal.shape(), reach);
        with_padding(self.routine, backend, &self.signal, reach, |signal| {
            let (taps, rank) = (&self.taps, part.len());
            let strides =
                |axis: usize| [signal, taps, out.view()].map(|view| view.layout().strides()[axis]);
            let results = LoopNest::new(rank, |axis| {
                let mut strides = strides(axis);
                if self.axes.contains(&axis) || taps.shape()[axis] == 1 {
                    strides[TAPS] = 0;
                }
                Loop { len: part[axis].len(), strides }
            });
            let window = LoopNest::new(rank, |axis| Loop {
                len: self.taps_along(axis),
                strides: [SIGNAL, TAPS].map(|own| strides(axis)[own]),
            });
            // The conjugate of a sum is the sum of the conjugates.
            let conjugates = [self.conjugates != [false; 2], self.conjugates[0]];
            Sums { signal, taps, out, results, window, margins, conjugates }.run(backend)
        })
    }
}

/// The sums of acquired views, in which every window lies within the signal.
struct Sums<'a> {
    signal: &'a RawView<'a>,
    taps: &'a RawView<'a>,
    out: &'a RawViewMut<'a>,
    results: LoopNest<3>,
    window: LoopNest<2>,
    /// A zero of the padding makes NaN of a tap that is not finite, so a sum that is NaN is taken again without those.
    margins: Margins,
    /// For each tap and for each sum: true if it is conjugated.
    conjugates: [bool; 2],
}

impl Sums<'_> {
    fn run(&self, backend: Backend) -> Result<()> {
        let Self { signal, taps, out, results, window, .. } = self;
        match backend {
            Backend::Cpu(pool) => {
                let grid = Grid::new(
                    results.count().div_ceil(TILE_LEN),
                    TILE_LEN * (8 + window.count()) / 8,
                );
                let offsets = &Vec::from_iter(window.iterations(0..window.count()));
                for_scalar!(out.element(), T => Ok(pool.launch(grid, &OnCpu::<T> { sums: self, offsets, scalar: PhantomData })?))
            }
            Backend::Cuda(stream) => {
                let kernel = OnGpu {
                    scalar: out.element(),
                    conjugates: self.conjugates,
                    depths: [results.depth(), window.depth()],
                    shares_taps: results.loops()[..results.depth()]
                        .iter()
                        .all(|own| own.strides[TAPS] == 0),
                    index_bits: Parameters::index_bits(results.count()),
                };
                let arguments = &Arguments {
                    origins: [signal, taps, out.view()].map(RawView::address),
                    count: results.count(),
                    taps: window.count(),
                    results: results.loops(),
                    window: window.loops(),
                    margins: self.margins,
                };
                let blocks = results.count().div_ceil(ITEMS * cuda::Kernel::threads(&kernel));
                // SAFETY: the loops were made from the views, and each window lies within the signal.
                unsafe { stream.launch(&kernel, blocks, arguments, &[signal, taps], &[out]) }
            }
        }
    }
}

struct OnCpu<'a, T> {
    sums: &'a Sums<'a>,
    /// Where each term is in the signal and in the taps.
    offsets: &'a [[isize; 2]],
    scalar: PhantomData<T>,
}

impl<T: Scalar> OnCpu<'_, T> {
    /// Writes `N` results that share their taps, and whose windows start `stride` apart.
    ///
    /// # Safety
    /// The results must be this thread's, and follow each other from `first` on.
    #[inline(always)]
    unsafe fn sum<const N: usize>(&self, first: [isize; 3], stride: isize) {
        let Sums { signal, taps, out, margins, conjugates, .. } = self.sums;
        let [signal, taps, out]: [Global<T>; 3] = [signal.origin(), taps.origin(), out.origin()];
        let is_complex = size_of::<T>() > size_of::<T::Real>();
        let conjugate_if = |holds: bool, value: T| {
            if is_complex && holds { narrow(widen(value).conj()) } else { value }
        };
        let mut sums = [T::zero(); N];
        // SAFETY: each window lies within the signal, and the caller vouches for the results.
        unsafe {
            for offsets in self.offsets {
                let tap = conjugate_if(conjugates[0], *taps.offset(first[TAPS] + offsets[TAPS]));
                let values = signal.offset(first[SIGNAL] + offsets[SIGNAL]);
                for (lane, sum) in sums.iter_mut().enumerate() {
                    *sum += *values.offset(lane as isize * stride) * tap;
                }
            }
            for (lane, sum) in sums.into_iter().enumerate() {
                *out.offset(first[OUT]).add(lane) = conjugate_if(conjugates[1], sum);
            }
            for lane in (0..N).filter(|_| margins.exist()) {
                let (result, mut sum) = (out.offset(first[OUT]).add(lane), T::zero());
                if !widen(*result).is_nan() {
                    continue;
                }
                for offsets in self.offsets {
                    let place = first[SIGNAL] + offsets[SIGNAL] + lane as isize * stride;
                    if !margins.hold(place as u64) {
                        sum += *signal.offset(place)
                            * conjugate_if(
                                conjugates[0],
                                *taps.offset(first[TAPS] + offsets[TAPS]),
                            );
                    }
                }
                *result = conjugate_if(conjugates[1], sum);
            }
        }
    }

    /// Writes `len` results, `N` at a time where they can share their taps.
    ///
    /// # Safety
    /// The results must be a run of the loops from `first` on, and this thread's.
    #[inline(always)]
    unsafe fn sum_run<const N: usize>(&self, first: [isize; 3], len: usize) {
        let strides = self.sums.results.inner().strides;
        let at = |step: usize| {
            std::array::from_fn(|operand| first[operand] + step as isize * strides[operand])
        };
        // SAFETY: each group is within the run. The last may overlap the one before, and gives it the same values.
        unsafe {
            match strides {
                [1, 0, 1] if len >= N => {
                    for step in (0..len).step_by(N) {
                        self.sum::<N>(at(step.min(len - N)), 1);
                    }
                }
                [stride, 0, 1] if len >= 4 => (0..len)
                    .step_by(4)
                    .for_each(|step| self.sum::<4>(at(step.min(len - 4)), stride)),
                _ => (0..len).for_each(|step| self.sum::<1>(at(step), 0)),
            }
        }
    }
}

impl<T: Scalar> Kernel for OnCpu<'_, T> {
    #[inline(always)]
    fn run<W: Warp>(&self, _: W, tiles: Range<usize>, _: &mut Shared) {
        let results = &self.sums.results;
        for run in results.runs(tiles.start * TILE_LEN..results.count().min(tiles.end * TILE_LEN)) {
            // SAFETY: no other block has these results. Four or more registers of sums hide the latency of each.
            unsafe {
                match size_of::<T>() {
                    4 => self.sum_run::<64>(run.offsets, run.len),
                    8 => self.sum_run::<32>(run.offsets, run.len),
                    _ => self.sum_run::<16>(run.offsets, run.len),
                }
            }
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    origins: [u64; 3],
    count: usize,
    taps: usize,
    results: Loops<3>,
    window: Loops<2>,
    margins: Margins,
}
cuda_struct!(Arguments { origins, count, taps, results, window, margins });

#[derive(Clone, PartialEq, Eq, Hash)]
struct OnGpu {
    scalar: ElementType,
    conjugates: [bool; 2],
    depths: [usize; 2],
    shares_taps: bool,
    index_bits: u32,
}

impl cuda::Kernel for OnGpu {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[SCALAR, source!("direct.cu")];
    const STARTS_EARLY: bool = true;

    fn name(&self) -> String {
        format!("filter_{}", self.scalar.short_name())
    }

    fn parameters(&self) -> Parameters {
        (Parameters::new().scalar(self.scalar).index(self.index_bits))
            .ints("CONJUGATES", &self.conjugates.map(usize::from))
            .ints("DEPTHS", &self.depths)
            .flag("SHARES_TAPS", self.shares_taps)
            .int("ITEMS", ITEMS)
            .int("MAX_RANK", MAX_RANK)
            .layout::<Arguments>("Arguments")
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() -> Result<()> {
    let scalar = ElementType::ComplexF32;
    cuda::compile_for_every_architecture(&OnGpu {
        scalar,
        conjugates: [true; 2],
        depths: [2, 2],
        shares_taps: false,
        index_bits: 32,
    })
}
