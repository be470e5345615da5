//! Transforms of any length on a panel, where each lane has a transform of its own.
//!
//! Cooley-Tukey passes take the small factors. Before them, a leaf takes the factors that are too
//! large for a butterfly, by Rader's or Bluestein's algorithm.

use warpmath_device::Result;
use warpmath_simt::complex::Split;
use warpmath_simt::prefetch::RangePrefetcher;
use warpmath_simt::{Float, Warp};

use super::bluestein::BatchedBluestein;
use super::rader::BatchedRader;
use crate::cpu::kernels::cooley_tukey::{Passes, digit_reversed};
use crate::plan::cpu::{self as recipe, BatchedRecipe};
use crate::plan::try_table;

pub(crate) struct BatchedPasses<T> {
    /// The vector at which each input must be put.
    pub positions: Vec<u32>,
    leaf: Option<Box<Leaf<T>>>,
    passes: Passes<T>,
}

/// The innermost transforms, of `len` points each.
struct Leaf<T> {
    len: usize,
    algorithm: Algorithm<T>,
}

enum Algorithm<T> {
    Rader(BatchedRader<T>),
    Bluestein(BatchedBluestein<T>),
}

impl<T: Float> BatchedPasses<T> {
    pub fn new(BatchedRecipe { leaf, radices }: &BatchedRecipe) -> Result<Self> {
        let leaf = leaf.as_ref().map(Leaf::new).transpose()?.map(Box::new);
        let first = leaf.as_deref().map_or(Ok(vec![0]), Leaf::positions)?;
        let passes = Passes::batched(first.len(), radices)?;
        Ok(Self { positions: digit_reversed(first, radices)?, leaf, passes })
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// The number of vectors that [`run`](Self::run) needs after the panel, for the leaf.
    pub fn spare_vectors(&self) -> usize {
        self.leaf.as_ref().map_or(0, |leaf| match &leaf.algorithm {
            Algorithm::Rader(rader) => rader.spare_vectors(),
            Algorithm::Bluestein(bluestein) => bluestein.spare_vectors(),
        })
    }

    /// Transforms `groups` rows of vectors in place. Their results are in natural order.
    ///
    /// # Safety
    /// `work` must hold the rows and then the [spare vectors](Self::spare_vectors), and `warp` must
    /// be of the active level.
    pub unsafe fn run<W: Warp>(
        &self,
        warp: W,
        work: *mut T,
        groups: usize,
        prefetcher: &mut RangePrefetcher,
    ) {
        let (vectors, reals) = (groups * self.len(), Split::<T, W>::REALS);
        // SAFETY: the leaf's length divides that of a row, and the spare vectors follow the rows.
        unsafe {
            if let Some(leaf) = &self.leaf {
                for start in (0..vectors).step_by(leaf.len) {
                    let (data, spare) = (work.add(start * reals), work.add(vectors * reals));
                    match &leaf.algorithm {
                        Algorithm::Rader(rader) => rader.run(warp, data, spare, prefetcher),
                        Algorithm::Bluestein(bluestein) => {
                            bluestein.run(warp, data, spare, prefetcher)
                        }
                    }
                }
            }
            self.passes.run(warp, work, vectors, prefetcher);
        }
    }
}

impl<T: Float> Leaf<T> {
    fn new(leaf @ recipe::Leaf { len, correlation }: &recipe::Leaf) -> Result<Self> {
        let algorithm = if leaf.is_rader() {
            Algorithm::Rader(BatchedRader::new(*len, correlation)?)
        } else {
            Algorithm::Bluestein(BatchedBluestein::new(*len, correlation)?)
        };
        Ok(Self { len: *len, algorithm })
    }

    /// The vector at which the leaf expects each of its inputs.
    fn positions(&self) -> Result<Vec<u32>> {
        match &self.algorithm {
            Algorithm::Rader(rader) => rader.positions(),
            Algorithm::Bluestein(_) => try_table(self.len, |input| input as u32),
        }
    }
}
