//! Sweeps. A block is a run of elements with sums of its own, which are then added in order.

use std::ops::Range;

use warpmath_device::{Complex64, Result};
use warpmath_runtime::{RawView, narrow, widen};
use warpmath_simt::{Float, Global, Grid, Kernel, Lanes, Shared, Stores, ThreadPool, Warp, unroll};

use super::for_scalar;
use super::pack::{Number, Pack, Products};
use crate::sweep::{Chain, Kind, Link, MAX_COEFFICIENTS, MAX_VECTORS, REACHED, Sweep};

const BLOCK: usize = 2048;

/// The values of `f64` that hold two sums of any type for each block of `len` elements.
pub(crate) fn scratch_len(len: usize) -> usize {
    4 * len.div_ceil(BLOCK)
}

/// # Safety
/// As [`Sweep::run`].
pub(crate) unsafe fn run(
    pool: &ThreadPool,
    sweep: &Sweep,
    chain: Option<&Chain>,
    vectors: [&RawView; MAX_VECTORS],
) -> Result<()> {
    let slots = chain.map(|Chain { slots, .. }| {
        // SAFETY: the chain has these to itself.
        unsafe { std::slice::from_raw_parts_mut(slots.origin().add(0), slots.layout().count()) }
    });
    let scratch =
        chain.map_or(Global::new(std::ptr::null_mut()), |chain| chain.scratch.origin::<u8>());
    for_scalar!(vectors[0].element(), S => {
        launch::<S>(pool, sweep, slots, Global::new(scratch.add(0).cast()), vectors)
    })
}

fn launch<S: Number>(
    pool: &ThreadPool,
    &Sweep { kind, ref link }: &Sweep,
    mut slots: Option<&mut [Complex64]>,
    sums: Global<[S; 2]>,
    vectors: [&RawView; MAX_VECTORS],
) -> Result<()> {
    let mut coefficients = [S::zero(); MAX_COEFFICIENTS];
    if let Some(slots) = &mut slots {
        coefficients = link.coefficients.map(|coefficient| narrow(coefficient.value(slots)));
        if halts(link, slots) || coefficients.iter().any(|&value| !widen(value).is_finite()) {
            return Ok(());
        }
        slots[REACHED as usize] = link.number.into();
    }
    let len = vectors[0].layout().count();
    let (blocks, vectors) = (len.div_ceil(BLOCK), vectors.map(RawView::origin));
    let grid = Grid::new(blocks, BLOCK * kind.vectors() * size_of::<S>() / 16);
    let factors = (link.factors != [1.0; MAX_VECTORS]).then(|| link.factors.map(Float::nearest));
    pool.launch(grid, &Blocks { kind, len, vectors, coefficients, factors, sums })?;
    if let Some(slots) = slots.filter(|_| kind.has_sums()) {
        // SAFETY: the chain's scratch has the sums of each block, and the launch has ended.
        let sums = unsafe { std::slice::from_raw_parts(sums.add(0), blocks) };
        for (which, slot) in link.sums.into_iter().enumerate() {
            slots[slot as usize] = sums.iter().map(|sums| widen(sums[which])).sum();
        }
    }
    Ok(())
}

fn halts(link: &Link, slots: &[Complex64]) -> bool {
    slots[REACHED as usize].re < link.after || link.aim.is_met(slots) || link.aim.is_lost(slots)
}

/// None if all are 1. Within the cache, the multiplications would cost up to a fifth of the time.
type Factors<S> = Option<[<S as Number>::Part; MAX_VECTORS]>;

#[derive(Clone, Copy)]
struct Blocks<S: Number> {
    kind: Kind,
    len: usize,
    vectors: [Global<S>; MAX_VECTORS],
    coefficients: [S; MAX_COEFFICIENTS],
    factors: Factors<S>,
    /// Null outside a chain, where no kind has sums.
    sums: Global<[S; 2]>,
}

impl<S: Number> Kernel for Blocks<S> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, _: &mut Shared) {
        macro_rules! kinds {
            ($($number:literal)*) => {{
                const { assert!([$($number),*].len() == Kind::ALL.len()) };
                // A codelet for each kind keeps the frames of an unoptimised build small.
                $(if self.kind == Kind::ALL[$number] {
                    return warp.codelet(#[inline(always)] || self.run_as(Kind::ALL[$number], warp, blocks));
                })*
            }};
        }
        kinds!(0 1 2 3 4 5 6 7 8 9 10 11)
    }
}

impl<S: Number> Blocks<S> {
    /// `kind` is a constant wherever this is inlined.
    #[inline(always)]
    fn run_as<W: Warp>(self, kind: Kind, warp: W, blocks: Range<usize>) {
        let lanes = Pack::<S, W>::COUNT;
        for block in blocks {
            let (mut at, end) = (block * BLOCK, self.len.min((block + 1) * BLOCK));
            let mut sums = [Products::zero(warp); 2];
            // SAFETY: the elements and the sums are this block's.
            unsafe {
                // This loop is compiled without the factors, and the next one with them.
                while self.factors.is_none() && at + lanes <= end {
                    Self { factors: None, ..self }.step(kind, warp, at, lanes, &mut sums);
                    at += lanes;
                }
                while at + lanes <= end {
                    self.step(kind, warp, at, lanes, &mut sums);
                    at += lanes;
                }
                if at < end {
                    self.step(kind, warp, at, end - at, &mut sums);
                }
                if kind.has_sums() {
                    *self.sums.add(block) = [sums[0].total(true).sum(), sums[1].total(true).sum()];
                }
            }
        }
    }

    /// # Safety
    /// `count` elements from `at` on must exist, and be this thread's to write.
    #[inline(always)]
    unsafe fn step<W: Warp>(
        &self,
        kind: Kind,
        warp: W,
        at: usize,
        count: usize,
        sums: &mut [Products<S, W>; 2],
    ) {
        let mut vectors = [Pack::zero(warp); MAX_VECTORS];
        unroll!(index in 0..MAX_VECTORS => {
            if (kind.first_read()..kind.vectors()).contains(&index) {
                // SAFETY: passed on to the caller.
                vectors[index] = unsafe { Pack::load_first(warp, self.vectors[index].add(at), count) };
            }
        });
        let [a, b, c] = self.coefficients;
        let coefficients = [Pack::splat(warp, a), Pack::splat(warp, b), Pack::splat(warp, c)];
        if let Some([[u, v], [y, z]]) = update(kind, &mut vectors, coefficients, self.factors) {
            *sums = [sums[0].plus(u, v), sums[1].plus(y, z)];
        }
        unroll!(index in 0..2 => {
            if index < kind.outputs() {
                // SAFETY: passed on to the caller.
                unsafe { vectors[index].store_first(self.vectors[index].add(at), count, Stores::Cached) };
            }
        });
    }
}

/// Changes the outputs, and returns the operands of the two sums.
#[inline(always)]
fn update<S: Number, W: Warp>(
    kind: Kind,
    vectors: &mut [Pack<S, W>; MAX_VECTORS],
    [a, b, c]: [Pack<S, W>; MAX_COEFFICIENTS],
    factors: Factors<S>,
) -> Option<[[Pack<S, W>; 2]; 2]> {
    match (kind, vectors) {
        (Kind::Measure, &mut [Pack(x), ..]) => {
            let ones = Pack(Lanes::splat(x.warp(), Float::ONE));
            return Some([[ones, Pack(x.abs())], [ones, a * Pack(x.abs())]]);
        }
        (Kind::Residual, &mut [ref mut r, y, ..]) => {
            let y = scaled(y, factors, 1);
            let difference = y - scaled(*r, factors, 0);
            *r = a * difference;
            return Some([[difference; 2], [y; 2]]);
        }
        (Kind::Dots, &mut [u, v, ..]) => {
            let u = scaled(u, factors, 0);
            return Some([[u, u], [u, scaled(v, factors, 1)]]);
        }
        (Kind::Scale, [y, x, ..]) => *y = a * scaled(*x, factors, 1),
        (Kind::Weigh, [y, x, w, ..]) => *y = scaled(*w * *x, factors, 2),
        (Kind::Subtract | Kind::SubtractAndProject | Kind::SubtractAndWeigh, [y, x, third, ..]) => {
            *y = *y - a * scaled(*x, factors, 1);
            let own = scaled(*y, factors, 0);
            let second = match kind {
                Kind::SubtractAndProject => [scaled(*third, factors, 2), own],
                Kind::SubtractAndWeigh => [own, scaled(*third * *y, factors, 2)],
                _ => [own; 2],
            };
            return Some([[own; 2], second]);
        }
        (Kind::Advance, [x, p, z, ..]) => (*x, *p) = (*x + a * scaled(*p, factors, 1), *z + b * *p),
        (Kind::AdvanceAndWeigh, [x, p, r, w, ..]) => {
            (*x, *p) = (*x + a * scaled(*p, factors, 1), *w * *r + b * *p);
        }
        (Kind::Stabilize, [x, r, p, s, t, u]) => {
            *x = *x + (a * scaled(*p, factors, 2) + b * scaled(*s, factors, 3));
            *r = *r - c * scaled(*t, factors, 4);
            let own = scaled(*r, factors, 1);
            return Some([[own; 2], [scaled(*u, factors, 5), own]]);
        }
        (Kind::Turn, [p, r, v, ..]) => *p = *r + a * (*p - b * scaled(*v, factors, 2)),
    }
    None
}

/// `values` times the factor of their vector.
#[inline(always)]
fn scaled<S: Number, W: Warp>(
    values: Pack<S, W>,
    factors: Factors<S>,
    vector: usize,
) -> Pack<S, W> {
    match factors {
        Some(factors) => values.times(factors[vector]),
        None => values,
    }
}
