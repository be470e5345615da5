//! Sweeps. A block is a run of elements with sums of its own, which are then added in order.

use std::ops::Range;

use warpmath_device::backend::{RawView, narrow, widen};
use warpmath_device::{Complex64, Result};
use warpmath_simt::{Float, Global, Grid, Kernel, Lanes, Processor, Shared, Stores, Warp, unroll};

use super::for_scalar;
use super::pack::{Number, Pack, Products};
use crate::sweep::{Chain, Kind, Link, MAX_COEFFICIENTS, MAX_VECTORS, REACHED, Sweep};

const BLOCK: usize = 2048;

/// # Safety
/// As [`Sweep::run`].
pub(crate) unsafe fn run(
    processor: &Processor,
    sweep: &Sweep,
    chain: Option<&Chain>,
    vectors: [&RawView; MAX_VECTORS],
) -> Result<()> {
    let slots = chain.map(|Chain { slots, .. }| {
        // SAFETY: the chain has these to itself.
        unsafe { std::slice::from_raw_parts_mut(slots.origin().add(0), slots.layout().count()) }
    });
    for_scalar!(vectors[0].element(), S => launch::<S>(processor, sweep, slots, vectors))
}

fn launch<S: Number>(
    processor: &Processor,
    &Sweep { kind, ref link }: &Sweep,
    mut slots: Option<&mut [Complex64]>,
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
    let mut sums = vec![[S::zero(); 2]; len.div_ceil(BLOCK)];
    let (vectors, to) = (vectors.map(RawView::origin), Global::new(sums.as_mut_ptr()));
    let grid = Grid::new(sums.len(), BLOCK * kind.vectors() * size_of::<S>() / 16);
    processor.launch(grid, &Blocks { kind, len, vectors, coefficients, sums: to })?;
    if let Some(slots) = slots.filter(|_| kind.has_sums()) {
        for (which, slot) in link.sums.into_iter().enumerate() {
            slots[slot as usize] = sums.iter().map(|sums| widen(sums[which])).sum();
        }
    }
    Ok(())
}

fn halts(link: &Link, slots: &[Complex64]) -> bool {
    slots[REACHED as usize].re < link.after || link.aim.is_met(slots) || link.aim.is_lost(slots)
}

#[derive(Clone, Copy)]
struct Blocks<S> {
    kind: Kind,
    len: usize,
    vectors: [Global<S>; MAX_VECTORS],
    coefficients: [S; MAX_COEFFICIENTS],
    sums: Global<[S; 2]>,
}

impl<S: Number> Kernel for Blocks<S> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, _: &mut Shared) {
        unroll!(kind in 0..Kind::ALL.len() => {
            if self.kind == Kind::ALL[kind] {
                self.run_as(Kind::ALL[kind], warp, blocks.clone());
            }
        });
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
                while at + lanes <= end {
                    self.step(kind, warp, at, lanes, &mut sums);
                    at += lanes;
                }
                if at < end {
                    self.step(kind, warp, at, end - at, &mut sums);
                }
                *self.sums.add(block) = [sums[0].total(true).sum(), sums[1].total(true).sum()];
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
        if let Some([[u, v], [y, z]]) = update(kind, &mut vectors, coefficients) {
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

/// Changes the outputs, and returns the factors of the two sums.
#[inline(always)]
fn update<S: Number, W: Warp>(
    kind: Kind,
    vectors: &mut [Pack<S, W>; MAX_VECTORS],
    [a, b, c]: [Pack<S, W>; MAX_COEFFICIENTS],
) -> Option<[[Pack<S, W>; 2]; 2]> {
    match (kind, vectors) {
        (Kind::Measure, &mut [Pack(x), ..]) => {
            let ones = Pack(Lanes::splat(x.warp(), Float::ONE));
            return Some([[ones, Pack(x.abs())], [ones, a * Pack(x.abs())]]);
        }
        (Kind::Residual, &mut [ref mut r, y, ..]) => {
            *r = a * (y - *r);
            return Some([[*r; 2], [a * y; 2]]);
        }
        (Kind::Dots, &mut [u, v, ..]) => return Some([[u, u], [u, v]]),
        (Kind::Scale, [y, x, ..]) => *y = a * *x,
        (Kind::Weigh, [y, x, w, ..]) => *y = *w * *x,
        (Kind::Subtract, [y, x, ..]) => {
            *y = *y - a * *x;
            return Some([[*y; 2]; 2]);
        }
        (Kind::SubtractAndProject, [y, x, u, ..]) => {
            *y = *y - a * *x;
            return Some([[*y; 2], [*u, *y]]);
        }
        (Kind::SubtractAndWeigh, [y, x, w, ..]) => {
            *y = *y - a * *x;
            return Some([[*y; 2], [*y, *w * *y]]);
        }
        (Kind::Advance, [x, p, z, ..]) => (*x, *p) = (*x + a * *p, *z + b * *p),
        (Kind::AdvanceAndWeigh, [x, p, r, w, ..]) => (*x, *p) = (*x + a * *p, *w * *r + b * *p),
        (Kind::Stabilize, [x, r, p, s, t, u]) => {
            (*x, *r) = (*x + (a * *p + b * *s), *r - c * *t);
            return Some([[*r; 2], [*u, *r]]);
        }
        (Kind::Turn, [p, r, v, ..]) => *p = *r + a * (*p - b * *v),
    }
    None
}
