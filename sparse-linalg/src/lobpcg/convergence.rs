//! Which pairs of LOBPCG have converged, and when a solve ends.
//!
//! Rounding is judged on each vector's own terms. A bound by the norm of the operator would pass any
//! vector beside a few stiff rows, such as those of a penalty on the boundary.
//!
//! A small residual does not show that a pair is at the end of the spectrum. From a random start it is,
//! but the caller's start may be orthogonal to better eigenvectors. So its result is checked: a random
//! guard vector iterates beside the pairs, until it passes one of them or settles behind them all.

use warpmath_device::Scalar;
use warpmath_runtime::ElementType;
use warpmath_sparse::internal::Precision;

use super::Lobpcg;

/// The rounding of a residual, in epsilons of its terms.
const ROUNDING: f64 = 32.0;
/// A solve has stalled once so many iterations improve neither its residual nor its eigenvalues.
const PATIENCE: usize = 40;
/// From this iteration on, a pair with at most this relative residual shows the scale of its neighbours.
/// Earlier it may be one from the far end of the spectrum, which the start still has.
const SETTLED: (usize, f64) = (8, 1e-3);
/// A guard has settled once its residual is this share of its distance from the wanted values. That bounds
/// its part along any better eigenvector, which the iteration would have magnified.
const GUARD_SHARE: f64 = 1e-2;

pub(super) struct Judge {
    wanted: usize,
    target: f64,
    /// True if a residual that is only rounding is good enough.
    accepts_rounding: bool,
    /// The iterations that are left.
    max_iterations: usize,
    /// In a check, the `bounds` of the verdict that is checked. Otherwise it is empty.
    checked: Vec<f64>,
    /// The sign that makes the wanted eigenvalues fall.
    sign: f64,
    epsilon: f64,
    /// About the norm of `|A| |x|` for each pair, when its products were last fresh.
    pub sizes_of_terms: Vec<f64>,
    /// The best residual and sum of the wanted values so far, and the last iteration that gained.
    best: [f64; 2],
    last_gain: usize,
}

pub(super) struct Verdict {
    /// The pairs that have not converged.
    pub active: Vec<usize>,
    /// The largest relative residual of a wanted pair.
    pub worst: f64,
    /// For each wanted value, the best that its residual allows.
    pub bounds: Vec<f64>,
    pub has_ended: bool,
    /// True if a check has found a better eigenvalue.
    pub has_missed: bool,
    pub failure: Option<&'static str>,
}

impl Judge {
    /// It wants the first of `count` pairs, and so many iterations are `spent`.
    pub fn new<T: Scalar>(problem: &Lobpcg<T>, [wanted, count]: [usize; 2], spent: usize) -> Self {
        Self {
            wanted,
            target: problem.target(),
            accepts_rounding: problem.tolerance.is_none(),
            max_iterations: problem.max_iterations - spent,
            checked: Vec::new(),
            sign: if problem.wants_highest { -1.0 } else { 1.0 },
            epsilon: Precision::of(ElementType::of::<T>()).epsilon(),
            sizes_of_terms: vec![0.0; count],
            best: [f64::INFINITY; 2],
            last_gain: 0,
        }
    }

    /// Makes this the judge of a check, whose guard is the pair after the wanted ones.
    pub fn checking(self, verdict: Verdict) -> Self {
        Self { checked: verdict.bounds, ..self }
    }

    /// Takes each pair's value, and the norms of its residual, of `B x` and of `x`.
    pub fn verdict(
        &mut self,
        iteration: usize,
        values: &[f64],
        [residuals, of_b, own]: [&[f64]; 3],
    ) -> Verdict {
        let (pairs, size) = (0..values.len(), |pair: usize| values[pair].abs() * of_b[pair]);
        // A null vector in empty rows has no terms, so it takes the scale of its neighbours.
        let settled = pairs
            .clone()
            .filter(|&pair| iteration >= SETTLED.0 && residuals[pair] <= SETTLED.1 * size(pair));
        let nearby = settled.map(|pair| values[pair].abs()).fold(0.0, f64::max);
        let terms = |pair: usize| {
            // Its value falls as the square of its residual, unlike that of a pair beside a stiff one.
            let is_null = size(pair) <= self.epsilon.sqrt() * residuals[pair];
            self.sizes_of_terms[pair].max(if is_null { nearby * of_b[pair] } else { 0.0 })
        };
        let rounding = |pair: usize| ROUNDING * self.epsilon * terms(pair);
        let is_zero = |pair: usize| size(pair) <= rounding(pair);
        let relative = |pair: usize| match residuals[pair] {
            0.0 => 0.0,
            residual => residual / if is_zero(pair) { terms(pair) } else { size(pair) },
        };
        let is_done = |pair: usize| match self.accepts_rounding {
            true => residuals[pair] <= rounding(pair).max(self.target * size(pair)),
            false => relative(pair) <= self.target,
        };
        let active = Vec::from_iter(pairs.filter(|&pair| !is_done(pair)));
        let worst = (0..self.wanted).map(relative).fold(0.0, f64::max);

        let error = |pair: usize| 2.0 * residuals[pair].max(rounding(pair)) / of_b[pair];
        let bounds =
            Vec::from_iter((0..self.wanted).map(|pair| values[pair] - self.sign * error(pair)));
        let has_missed =
            self.checked.iter().zip(values).any(|(bound, value)| self.sign * (value - bound) < 0.0);

        let guard = self.wanted;
        let awaits_guard = !self.checked.is_empty() && {
            let distance = (values[guard] - values[guard - 1]).abs();
            iteration < SETTLED.0 || residuals[guard] > GUARD_SHARE * distance * of_b[guard]
        };
        let awaited = self.wanted + usize::from(awaits_guard);
        let unfinished = active.iter().filter(|&&pair| pair < awaited);
        let residual = unfinished.map(|&pair| residuals[pair] / own[pair]).reduce(f64::max);
        let sum = self.sign * values[..self.wanted.max(self.checked.len() + 1)].iter().sum::<f64>();
        let has_stalled = residual.is_some_and(|own| self.has_stalled(iteration, own, sum));
        let is_last = residual.is_some() && iteration == self.max_iterations;
        let failure = match active.first().is_some_and(|&pair| pair < self.wanted) {
            true if has_stalled => Some("the residual no longer falls"),
            true => is_last.then_some("it reached its limit"),
            false if has_stalled => Some("the check of the start has stalled"),
            false => is_last.then_some("it reached its limit in the check of the start"),
        };
        let has_ended = residual.is_none() || has_stalled || is_last || has_missed;
        Verdict { active, worst, bounds, has_ended, has_missed, failure }
    }

    fn has_stalled(&mut self, iteration: usize, residual: f64, sum: f64) -> bool {
        if residual < 0.9 * self.best[0] {
            (self.best[0], self.last_gain) = (residual, iteration);
        }
        if sum < self.best[1] - ROUNDING * self.epsilon * sum.abs() {
            (self.best[1], self.last_gain) = (sum, iteration);
        }
        iteration - self.last_gain > PATIENCE.max(iteration / 4)
    }
}
