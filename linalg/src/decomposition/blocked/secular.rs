//! The eigenpairs of `diag(p) + z zᵀ`, by the secular equation `1 + Σ z[j]² / (p[j] - λ) = 0`.
//!
//! A root is kept as its distance from the nearer pole, so that all differences are accurate. As Gu and
//! Eisenstat propose, the vectors are those of the `z` for which the computed roots are exact. That makes
//! them orthogonal however close the roots are.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::{Global, Grid, Kernel, Lanes, MAX_LANES, Shared, ThreadPool, Warp};

use crate::decomposition::tuning::TRUSTED_STEPS;

/// For an SVD the poles and the roots are squares, and their square roots are what is stored.
pub(super) struct Secular {
    len: usize,
    is_squared: bool,
    /// They ascend strictly. The padding to whole registers repeats the first.
    poles: Vec<f64>,
    /// No entry is zero, apart from the padding.
    z: Vec<f64>,
    roots: Vec<Root>,
}

#[derive(Clone, Copy, Default)]
struct Root {
    pole: f64,
    distance: f64,
}

impl Secular {
    pub fn solve(
        pool: &ThreadPool,
        is_squared: bool,
        mut poles: Vec<f64>,
        mut z: Vec<f64>,
    ) -> Result<Self> {
        let (len, padded) = (poles.len(), poles.len().next_multiple_of(MAX_LANES));
        poles.resize(padded, poles.first().copied().unwrap_or(0.0));
        z.resize(padded, 0.0);
        let mut secular = Self { len, is_squared, poles, z, roots: Vec::new() };
        let (mut roots, mut exact) = (vec![Root::default(); len], vec![0.0; padded]);
        let stage = Stage::Roots(Global::new(roots.as_mut_ptr()));
        pool.launch(Grid::new(len, 5 * padded + 500), &Task { secular: &secular, stage })?;
        secular.roots = roots;
        let stage = Stage::ExactZ(Global::new(exact.as_mut_ptr()));
        pool.launch(
            Grid::new(padded / MAX_LANES, MAX_LANES * len),
            &Task { secular: &secular, stage },
        )?;
        exact[len..].fill(0.0);
        Ok(Self { z: exact, ..secular })
    }

    /// The roots, or for an SVD their square roots.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.roots.iter().map(|&Root { pole, distance }| {
            if self.is_squared { (pole * pole + distance).sqrt() } else { pole + distance }
        })
    }

    /// Calls `take` once for each root, with its number and its unit vectors. The second is the left vector
    /// of the matrix whose first row is `z` and whose diagonal is the poles, and only an SVD has it.
    pub fn for_each_vector(
        &self,
        pool: &ThreadPool,
        take: &(dyn Fn(usize, [&[f64]; 2]) + Sync),
    ) -> Result<()> {
        let grid = Grid::new(self.len, 4 * self.z.len()).with_shared(2 * size_of_val(&self.z[..]));
        Ok(pool.launch(grid, &Task { secular: self, stage: Stage::Vectors(take) })?)
    }

    /// How far each of these `poles` is above `origin`.
    #[inline(always)]
    fn gaps<W: Warp>(&self, poles: Lanes<f64, W>, origin: f64) -> Lanes<f64, W> {
        let origin = Lanes::splat(poles.warp(), origin);
        if self.is_squared { (poles - origin) * (poles + origin) } else { poles - origin }
    }

    #[inline(always)]
    fn registers<W: Warp>(&self) -> std::iter::StepBy<Range<usize>> {
        (0..self.len).step_by(Lanes::<f64, W>::COUNT)
    }

    /// The sums of the terms and of their derivatives, over the poles below `at` and over those above it.
    /// They leave out the root's own pole.
    #[inline(always)]
    fn sums<W: Warp>(&self, warp: W, at: Root) -> [[f64; 2]; 2] {
        let (zero, distance) = (Lanes::zero(warp), Lanes::splat(warp, at.distance));
        let mut sums = [[zero; 2]; 2];
        for j in self.registers::<W>() {
            let (gaps, z) = (
                self.gaps(Lanes::read(warp, &self.poles[j..]), at.pole),
                Lanes::read(warp, &self.z[j..]),
            );
            let quotient = z / (gaps - distance);
            for ([terms, slopes], is_on_side) in
                sums.iter_mut().zip([gaps.below(zero), zero.below(gaps)])
            {
                let own = is_on_side.select(quotient, zero);
                (*terms, *slopes) = (own.mul_add(z, *terms), own.mul_add(own, *slopes));
            }
        }
        [[sums[0][0].sum(), sums[0][1].sum()], [sums[1][0].sum(), sums[1][1].sum()]]
    }

    /// Finds the root above pole `i` by Li's middle way, within a bracket.
    #[inline(always)]
    fn root<W: Warp>(&self, warp: W, i: usize) -> Root {
        let is_last = i + 1 == self.len;
        let width = match is_last {
            true => 2.0 * self.z.iter().map(|z| z * z).sum::<f64>(),
            false => self.gaps(Lanes::splat(warp, self.poles[i + 1]), self.poles[i]).as_slice()[0],
        };
        // The search runs over the distance `x` from pole `origin`, toward the other end of the interval.
        let (mut origin, mut x, mut bracket) = (i, width / 2.0, [0.0, width]);
        let mut step = 0;
        loop {
            let sign = if origin == i { 1.0 } else { -1.0 };
            let root = Root { pole: self.poles[origin], distance: sign * x };
            let [below, above] = self.sums(warp, root);
            let ([near, near_slope], [far, far_slope]) =
                if origin == i { (below, above) } else { (above, below) };
            let (weight, rest) = (self.z[origin] * self.z[origin], sign * (1.0 + near + far));
            let value = rest - weight / x;
            let error =
                1.0 + 2.0 * (near.abs() + far.abs() + weight / x) + x * (near_slope + far_slope);
            if value.abs() <= f64::EPSILON * error {
                return root;
            }
            step += 1;
            if step == 1 && value < 0.0 && !is_last {
                origin = i + 1;
                continue;
            }
            bracket[usize::from(value > 0.0)] = x;

            // The root of `c - s / x + t / (width - x)`, which has the same value and slope on each side.
            let (s, t) = (weight + x * x * near_slope, far_slope * (width - x) * (width - x));
            let c = (rest + x * near_slope - far_slope * (width - x)) * width;
            let (sum, radical) = (c + s + t, ((c - s + t) * (c - s + t) + 4.0 * s * t).sqrt());
            let next = width
                * if sum > 0.0 { 2.0 * s / (sum + radical) } else { (sum - radical) / (2.0 * c) };
            let middle = f64::from_bits(bracket[0].to_bits().midpoint(bracket[1].to_bits()));
            if next == x || middle == bracket[0] {
                return root;
            }
            let is_trusted = step < TRUSTED_STEPS || step % 2 == 0;
            x = if is_trusted && bracket[0] < next && next < bracket[1] { next } else { middle };
        }
    }

    /// The entries of the exact `z` from `j` on: `z[j]² = Π (λ[i] - p[j]) / Π (p[i] - p[j])`, without
    /// `p[j]` itself below.
    #[inline(always)]
    fn exact_z<W: Warp>(&self, warp: W, j: usize) -> Lanes<f64, W> {
        let (zero, one, poles) =
            (Lanes::zero(warp), Lanes::splat(warp, 1.0), Lanes::read(warp, &self.poles[j..]));
        let mut square = one;
        for (root, pole) in self.roots.iter().zip(&self.poles) {
            let (numerator, gaps) = (
                self.gaps(poles, root.pole) - Lanes::splat(warp, root.distance),
                self.gaps(poles, *pole),
            );
            square = square * (numerator / gaps.equals(zero).select(one, gaps));
        }
        let size = square.abs().sqrt();
        Lanes::read(warp, &self.z[j..]).below(zero).select(-size, size)
    }

    /// Writes the vectors of root `i`, with their padding.
    #[inline(always)]
    fn vectors<W: Warp>(&self, warp: W, i: usize, mut vectors: [&mut [f64]; 2]) {
        let (root, lanes, mut squares) =
            (self.roots[i], Lanes::<f64, W>::COUNT, [Lanes::zero(warp); 2]);
        for j in self.registers::<W>() {
            let poles = Lanes::read(warp, &self.poles[j..]);
            let right = Lanes::read(warp, &self.z[j..])
                / (self.gaps(poles, root.pole) - Lanes::splat(warp, root.distance));
            for ((vector, sum), entries) in
                vectors.iter_mut().zip(&mut squares).zip([right, right * poles])
            {
                vector[j..j + lanes].copy_from_slice(entries.as_slice());
                *sum = entries.mul_add(entries, *sum);
            }
        }
        vectors[1][0] = -1.0;
        let squares = [squares[0].sum(), squares[1].sum() + 1.0];
        for (vector, square) in
            vectors.into_iter().zip(squares).take(1 + usize::from(self.is_squared))
        {
            let factor = Lanes::splat(warp, square.sqrt().recip());
            for j in self.registers::<W>() {
                let entries = Lanes::read(warp, &vector[j..]) * factor;
                vector[j..j + lanes].copy_from_slice(entries.as_slice());
            }
        }
    }
}

enum Stage<'a> {
    /// A block finds one root.
    Roots(Global<Root>),
    /// A block finds [`MAX_LANES`] entries.
    ExactZ(Global<f64>),
    /// A block makes the vectors of one root.
    Vectors(&'a (dyn Fn(usize, [&[f64]; 2]) + Sync)),
}

struct Task<'a> {
    secular: &'a Secular,
    stage: Stage<'a>,
}

impl Kernel for Task<'_> {
    #[inline(always)]
    fn run<W: Warp>(&self, warp: W, blocks: Range<usize>, shared: &mut Shared) {
        let secular = self.secular;
        for block in blocks {
            match self.stage {
                // SAFETY: there is a root for each block.
                Stage::Roots(roots) => unsafe { *roots.add(block) = secular.root(warp, block) },
                Stage::ExactZ(z) => {
                    for j in
                        (block * MAX_LANES..(block + 1) * MAX_LANES).step_by(Lanes::<f64, W>::COUNT)
                    {
                        // SAFETY: these are the block's own entries.
                        unsafe { secular.exact_z(warp, j).store(z.add(j)) };
                    }
                }
                Stage::Vectors(take) => {
                    let (right, left) = shared.values().split_at_mut(secular.z.len());
                    secular.vectors(warp, block, [right, left]);
                    take(block, [&right[..secular.len], &left[..secular.len]]);
                }
            }
        }
    }
}
