//! The fused vector kernels on the CPU. Each block of elements has its own sums, which are then
//! added in order.

use std::ops::Range;

use warpmath_device::{Complex64, Result};
use warpmath_runtime::{RawView, for_scalar, narrow, widen};
use warpmath_simt::{Float, Global, Grid, Kernel, Lanes, Shared, Stores, ThreadPool, Warp, unroll};

use super::chain::{Chain, ChainLink, REACHED};
use super::{FusedVectorOp, MAX_COEFFICIENTS, MAX_VECTORS, VectorKernel};
use crate::common::pack::{Number, Pack, Products};
use crate::solver::tuning::CPU_BLOCK;

/// The number of `f64` that hold two sums of any type for each block of `len` elements.
pub(crate) fn scratch_len(len: usize) -> usize {
    4 * len.div_ceil(CPU_BLOCK)
}

/// # Safety
/// The vectors must be acquired, contiguous, and alike in type and length. The chain must have the
/// scalars of the link, and scratch for vectors of this length.
pub(crate) unsafe fn run(
    pool: &ThreadPool,
    op: &FusedVectorOp,
    chain: Option<&Chain>,
    vectors: [&RawView; MAX_VECTORS],
) -> Result<()> {
    let scalars = chain.map(|Chain { scalars, .. }| {
        // SAFETY: the chain's views are mutable, so nothing else uses the scalars.
        unsafe { std::slice::from_raw_parts_mut(scalars.origin().add(0), scalars.layout().count()) }
    });
    let scratch =
        chain.map_or(Global::new(std::ptr::null_mut()), |chain| chain.scratch.origin::<u8>());
    for_scalar!(vectors[0].element(), S => {
        // SAFETY: `S` is the type of the vectors, and the caller vouches for the scratch.
        unsafe { launch::<S>(pool, op, scalars, Global::new(scratch.add(0).cast()), vectors) }
    })
}

/// # Safety
/// The vectors must be contiguous host arrays of `S` with one length. If the kernel has sums,
/// `sums` must have room for those of each block.
unsafe fn launch<S: Number>(
    pool: &ThreadPool,
    &FusedVectorOp { kernel, ref link }: &FusedVectorOp,
    mut scalars: Option<&mut [Complex64]>,
    sums: Global<[S; 2]>,
    vectors: [&RawView; MAX_VECTORS],
) -> Result<()> {
    let mut coefficients = [S::zero(); MAX_COEFFICIENTS];
    if let Some(scalars) = &mut scalars {
        coefficients = link.coefficients.map(|coefficient| narrow(coefficient.value(scalars)));
        if halts(link, scalars) || coefficients.iter().any(|&value| !widen(value).is_finite()) {
            scalars[REACHED as usize].im = 1.0;
            return Ok(());
        }
        let next = scalars[REACHED as usize].re + 1.0;
        scalars[REACHED as usize] =
            if link.resumes_at == 0.0 { next } else { link.resumes_at }.into();
    }
    let len = vectors[0].layout().count();
    let (blocks, vectors) = (len.div_ceil(CPU_BLOCK), vectors.map(RawView::origin));
    let grid = Grid::new(blocks, CPU_BLOCK * kernel.vectors() * size_of::<S>() / 16);
    let factors = (link.factors != [1.0; MAX_VECTORS]).then(|| link.factors.map(Float::nearest));
    pool.launch(grid, &BlockKernel { kernel, len, vectors, coefficients, factors, sums })?;
    if let Some(scalars) = scalars.filter(|_| kernel.has_sums()) {
        // SAFETY: the chain's scratch has the sums of each block, and the launch has ended.
        let sums = unsafe { std::slice::from_raw_parts(sums.add(0), blocks) };
        for (which, id) in link.sums.into_iter().enumerate() {
            scalars[id as usize] = sums.iter().map(|sums| widen(sums[which])).sum();
        }
    }
    Ok(())
}

fn halts(link: &ChainLink, scalars: &[Complex64]) -> bool {
    (link.resumes_at == 0.0 && scalars[REACHED as usize].im != 0.0)
        || link.criterion.is_met(scalars)
        || link.criterion.is_rho_breakdown(scalars)
}

/// The factor of each vector, or `None` if all are 1. Within the cache, the multiplications would
/// cost up to a fifth of the time.
type Factors<S> = Option<[<S as Number>::Part; MAX_VECTORS]>;

#[derive(Clone, Copy)]
struct BlockKernel<S: Number> {
    kernel: VectorKernel,
    len: usize,
    vectors: [Global<S>; MAX_VECTORS],
    coefficients: [S; MAX_COEFFICIENTS],
    factors: Factors<S>,
    /// Null outside a chain, where no kernel has sums.
    sums: Global<[S; 2]>,
}

impl<S: Number> Kernel for BlockKernel<S> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, _: &mut Shared) {
        macro_rules! dispatch {
            ($($number:literal)*) => {{
                const { assert!([$($number),*].len() == VectorKernel::ALL.len()) };
                // A codelet for each kernel keeps the frames of an unoptimised build small.
                $(if self.kernel == VectorKernel::ALL[$number] {
                    return warp.codelet(
                        #[inline(always)]
                        || self.run_as::<W, $number>(warp, blocks),
                    );
                })*
            }};
        }
        dispatch!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14)
    }
}

impl<S: Number> BlockKernel<S> {
    /// Runs `blocks` with the kernel whose place in [`VectorKernel::ALL`] is `KERNEL`.
    #[inline(always)]
    fn run_as<W: Warp, const KERNEL: usize>(self, warp: W, blocks: Range<usize>) {
        let lanes = Pack::<S, W>::COUNT;
        for block in blocks {
            let (mut at, end) = (block * CPU_BLOCK, self.len.min((block + 1) * CPU_BLOCK));
            let mut sums = [Products::zero(warp); 2];
            // SAFETY: the elements and the sums are this block's.
            unsafe {
                // This loop only spares the multiplications by 1, so the next one can stand in.
                if const { W::HAS_FIXED_SIZE_KERNELS } {
                    while self.factors.is_none() && at + lanes <= end {
                        Self { factors: None, ..self }
                            .step::<W, KERNEL>(warp, at, lanes, &mut sums);
                        at += lanes;
                    }
                }
                while at < end {
                    self.step::<W, KERNEL>(warp, at, lanes.min(end - at), &mut sums);
                    at += lanes;
                }
                if const { VectorKernel::ALL[KERNEL].has_sums() } {
                    *self.sums.add(block) = [sums[0].total(true).sum(), sums[1].total(true).sum()];
                }
            }
        }
    }

    /// # Safety
    /// `count` elements from `at` on must exist, and be this thread's to write.
    #[inline(always)]
    unsafe fn step<W: Warp, const KERNEL: usize>(
        &self,
        warp: W,
        at: usize,
        count: usize,
        sums: &mut [Products<S, W>; 2],
    ) {
        let mut vectors = [Pack::zero(warp); MAX_VECTORS];
        unroll!(index in 0..VectorKernel::ALL[KERNEL].vectors() => {
            if index >= const { VectorKernel::ALL[KERNEL].first_read() } {
                // SAFETY: every vector has `count` elements from `at` on.
                vectors[index] =
                    unsafe { Pack::load_first(warp, self.vectors[index].add(at), count) };
            }
        });
        let [a, b, c] = self.coefficients;
        let coefficients = [Pack::splat(warp, a), Pack::splat(warp, b), Pack::splat(warp, c)];
        let products = update::<S, W, KERNEL>(&mut vectors, coefficients, self.factors);
        if let Some([[u, v], [y, z]]) = products {
            *sums = [sums[0].plus(u, v), sums[1].plus(y, z)];
        }
        unroll!(index in 0..VectorKernel::ALL[KERNEL].outputs() => {
            let to = self.vectors[index].add(at);
            // SAFETY: these elements exist, and are this thread's to write.
            unsafe { vectors[index].store_first(to, count, Stores::Cached) };
        });
    }
}

/// The arithmetic of each [`VectorKernel`]. It changes the outputs, and returns the operands of the
/// two dot products.
#[inline(always)]
fn update<S: Number, W: Warp, const KERNEL: usize>(
    vectors: &mut [Pack<S, W>; MAX_VECTORS],
    [a, b, c]: [Pack<S, W>; MAX_COEFFICIENTS],
    factors: Factors<S>,
) -> Option<[[Pack<S, W>; 2]; 2]> {
    // The compiler generates only the arm that this constant picks.
    match const { VectorKernel::ALL[KERNEL] } {
        VectorKernel::AbsSums => {
            let &mut [Pack(x), ..] = vectors;
            let ones = Pack(Lanes::splat(x.warp(), Float::ONE));
            return Some([[ones, Pack(x.abs())], [ones, a * Pack(x.abs())]]);
        }
        VectorKernel::ComputeResidual => {
            let [r, y, ..] = vectors;
            let y = scaled(*y, factors, 1);
            let difference = y - scaled(*r, factors, 0);
            *r = a * difference;
            return Some([[difference; 2], [y; 2]]);
        }
        VectorKernel::Dots => {
            let &mut [u, v, ..] = vectors;
            let u = scaled(u, factors, 0);
            return Some([[u, u], [u, scaled(v, factors, 1)]]);
        }
        VectorKernel::Scale => {
            let [y, x, ..] = vectors;
            *y = a * scaled(*x, factors, 1);
        }
        VectorKernel::ApplyJacobi => {
            let [y, x, d, ..] = vectors;
            *y = scaled(*d * *x, factors, 2);
        }
        VectorKernel::Subtract | VectorKernel::GramSchmidtStep | VectorKernel::CgUpdateRJacobi => {
            let [y, x, third, ..] = vectors;
            *y = *y - a * scaled(*x, factors, 1);
            let own = scaled(*y, factors, 0);
            let second = match const { VectorKernel::ALL[KERNEL] } {
                VectorKernel::GramSchmidtStep => [scaled(*third, factors, 2), own],
                VectorKernel::CgUpdateRJacobi => [own, scaled(*third * *y, factors, 2)],
                _ => [own; 2],
            };
            return Some([[own; 2], second]);
        }
        VectorKernel::CgUpdateXP => {
            let [x, p, z, ..] = vectors;
            (*x, *p) = (*x + a * scaled(*p, factors, 1), *z + b * *p);
        }
        VectorKernel::CgUpdateXPJacobi => {
            let [x, p, r, d, ..] = vectors;
            (*x, *p) = (*x + a * scaled(*p, factors, 1), *d * *r + b * *p);
        }
        VectorKernel::BicgstabUpdateXR => {
            let [x, r, y, z, t, shadow] = vectors;
            *x = *x + (a * scaled(*y, factors, 2) + b * scaled(*z, factors, 3));
            *r = *r - c * scaled(*t, factors, 4);
            let own = scaled(*r, factors, 1);
            return Some([[own; 2], [scaled(*shadow, factors, 5), own]]);
        }
        VectorKernel::BicgstabUpdateP => {
            let [p, r, v, ..] = vectors;
            *p = *r + a * (*p - b * scaled(*v, factors, 2));
        }
        VectorKernel::Combine => {
            let [y, u, v, ..] = vectors;
            *y = a * scaled(*u, factors, 1) + b * scaled(*v, factors, 2) + c * *y;
            return Some([[scaled(*y, factors, 0); 2]; 2]);
        }
        VectorKernel::Relax => {
            let [x, right_side, q, d, ..] = vectors;
            *x = *x + scaled(*d * (*right_side - *q), factors, 3);
        }
        VectorKernel::SubtractFrom => {
            let [r, right_side, ..] = vectors;
            *r = *right_side - *r;
        }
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
