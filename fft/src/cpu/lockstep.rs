//! Transforms of any length of which each lane has its own.

use warpmath_device::Result;
use warpmath_runtime::memory;
use warpmath_simt::{Float, Warp};

use super::ahead::Ahead;
use super::lanes::{ComplexLanes, Split};
use super::passes::Passes;
use super::table::nearest;
use crate::plan::cpu as recipe;
use crate::plan::prime::{Bluestein, Rader};
use crate::plan::try_table;

pub(super) struct Lockstep<T> {
    /// The entry at which each input must be put.
    pub positions: Vec<u32>,
    leaf: Option<Box<Leaf<T>>>,
    passes: Passes<T>,
}

/// The first transforms, by a circular correlation.
struct Leaf<T> {
    len: usize,
    correlation: Lockstep<T>,
    weights: Vec<[T; 2]>,
    algorithm: Algorithm<T>,
}

enum Algorithm<T> {
    Rader { order: Vec<u32> },
    Bluestein { chirp: Vec<[T; 2]> },
}

/// Where transforms that are `radices` merges from the end go: transform `i` takes the inputs
/// that are `i` modulo their number.
pub(super) fn decimated(first: Vec<u32>, radices: &[usize]) -> Result<Vec<u32>> {
    radices.iter().try_fold(first, |positions, &radix| {
        let (span, mut merged) = (positions.len() as u32, Vec::new());
        memory::reserve_exact("fft", &mut merged, positions.len() * radix)?;
        merged.extend(
            positions.iter().flat_map(|at| (0..radix as u32).map(move |leg| leg * span + at)),
        );
        Ok(merged)
    })
}

impl<T: Float> Lockstep<T> {
    pub fn new(recipe::Lockstep { leaf, radices }: &recipe::Lockstep) -> Result<Self> {
        let leaf = leaf.as_ref().map(Leaf::new).transpose()?.map(Box::new);
        let first = leaf.as_deref().map_or(Ok(vec![0]), Leaf::positions)?;
        let passes = Passes::in_lockstep(first.len(), radices)?;
        Ok(Self { positions: decimated(first, radices)?, leaf, passes })
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// The entries that [`run`](Self::run) needs after the transforms.
    pub fn spare_entries(&self) -> usize {
        self.leaf.as_ref().map_or(0, |leaf| match leaf.algorithm {
            Algorithm::Rader { .. } => leaf.correlation.len(),
            Algorithm::Bluestein { .. } => 2 * leaf.correlation.len(),
        })
    }

    /// Transforms `groups` rows of entries in place. Their results are in order.
    ///
    /// # Safety
    /// `work` must hold them and the [spare entries](Self::spare_entries), and `warp` be of the
    /// active level.
    pub unsafe fn run<W: Warp>(&self, warp: W, work: *mut T, groups: usize, ahead: &mut Ahead) {
        let (entries, reals) = (groups * self.len(), Split::<T, W>::REALS);
        // SAFETY: passed on to the caller.
        unsafe {
            if let Some(leaf) = &self.leaf {
                for start in (0..entries).step_by(leaf.len) {
                    leaf.run(warp, work.add(start * reals), work.add(entries * reals), ahead);
                }
            }
            self.passes.run(warp, work, entries, ahead);
        }
    }
}

impl<T: Float> Leaf<T> {
    fn new(recipe::Leaf { len, correlation }: &recipe::Leaf) -> Result<Self> {
        let radices = correlation.clone();
        let correlation = Lockstep::new(&recipe::Lockstep { leaf: None, radices })?;
        let (algorithm, weights) = if correlation.len() < *len {
            let Rader { order, weights, .. } = Rader::new(*len)?;
            (Algorithm::Rader { order }, weights)
        } else {
            let Bluestein { chirp, weights } = Bluestein::new(*len, correlation.len())?;
            (
                Algorithm::Bluestein { chirp: try_table(chirp.len(), |j| nearest(chirp[j]))? },
                weights,
            )
        };
        let weights = try_table(weights.len(), |k| nearest(weights[k]))?;
        Ok(Self { len: *len, correlation, weights, algorithm })
    }

    /// Rader's inputs arrive ready for the correlation, after input 0.
    fn positions(&self) -> Result<Vec<u32>> {
        let mut positions = try_table(self.len, |input| input as u32)?;
        if let Algorithm::Rader { order } = &self.algorithm {
            for (&input, position) in order.iter().zip(&self.correlation.positions) {
                positions[input as usize] = 1 + position;
            }
        }
        Ok(positions)
    }

    unsafe fn run<W: Warp>(&self, warp: W, data: *mut T, spare: *mut T, ahead: &mut Ahead) {
        let inner = &self.correlation;
        let entry = |row: *mut T, index: usize| row.wrapping_add(index * Split::<T, W>::REALS);
        // SAFETY: the caller vouches for the entries of `data` and of `spare`, and the tables'
        // indices are below their lengths.
        unsafe {
            match &self.algorithm {
                Algorithm::Rader { order } => {
                    inner.passes.run(warp, entry(data, 1), inner.len(), ahead);
                    weigh(warp, entry(data, 1), &self.weights, &inner.positions, spare);
                    warp.codelet(
                        #[inline(always)]
                        || {
                            let first = Split::load(warp, data);
                            first.plus(Split::load(warp, entry(data, 1))).store(data);
                            first.plus(Split::load(warp, spare)).store(spare);
                        },
                    );
                    inner.passes.run(warp, spare, inner.len(), ahead);
                    warp.codelet(
                        #[inline(always)]
                        || {
                            for (i, &k) in order.iter().enumerate() {
                                Split::load(warp, entry(spare, i)).store(entry(data, k as usize));
                            }
                        },
                    );
                }
                Algorithm::Bluestein { chirp } => {
                    let second = entry(spare, inner.len());
                    spare.write_bytes(0, inner.len() * Split::<T, W>::REALS);
                    weigh(warp, data, chirp, &inner.positions, spare);
                    inner.passes.run(warp, spare, inner.len(), ahead);
                    weigh(warp, spare, &self.weights, &inner.positions, second);
                    inner.passes.run(warp, second, inner.len(), ahead);
                    warp.codelet(
                        #[inline(always)]
                        || {
                            for (k, &factor) in chirp.iter().enumerate() {
                                let value = Split::load(warp, entry(second, inner.len() - 1 - k));
                                value.times(Split::splat(warp, factor)).store(entry(data, k));
                            }
                        },
                    );
                }
            }
        }
    }
}

/// `to[positions[i]] = from[i] * factors[i]`, for each factor.
unsafe fn weigh<T: Float, W: Warp>(
    warp: W,
    from: *const T,
    factors: &[[T; 2]],
    positions: &[u32],
    to: *mut T,
) {
    warp.codelet(
        #[inline(always)]
        move || {
            let reals = Split::<T, W>::REALS;
            for (i, (&factor, &position)) in factors.iter().zip(positions).enumerate() {
                // SAFETY: the caller vouches for these entries.
                unsafe {
                    let value = Split::load(warp, from.add(i * reals));
                    value
                        .times(Split::splat(warp, factor))
                        .store(to.add(position as usize * reals));
                }
            }
        },
    );
}
