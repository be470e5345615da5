//! Which pairs of LOBPCG have converged, and when a solve ends.
//!
//! Rounding is judged on each vector's own terms. A bound by the norm of the operator would pass any
//! vector beside a few stiff rows, such as those of a penalty on the boundary.

use warpmath_device::Scalar;

use super::Lobpcg;

/// The rounding of a residual, in epsilons of its terms.
const ROUNDING: f64 = 32.0;
/// A solve has stalled once so many iterations improve neither its residual nor its eigenvalues.
const PATIENCE: usize = 40;
/// From this iteration on, a pair with at most this relative residual shows the scale of its neighbours.
/// Earlier it may be one from the far end of the spectrum, which the start still has.
const SETTLED: (usize, f64) = (8, 1e-3);

pub(super) struct Judge {
    wanted: usize,
    target: f64,
    /// True if a residual that is only rounding is good enough.
    accepts_rounding: bool,
    max_iterations: usize,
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
    pub has_ended: bool,
    pub failure: Option<&'static str>,
}

impl Judge {
    /// It wants the first of `count` pairs.
    pub fn new<T: Scalar>(problem: &Lobpcg<T>, [wanted, count]: [usize; 2], epsilon: f64) -> Self {
        Self {
            wanted,
            target: problem.target(),
            accepts_rounding: problem.tolerance.is_none(),
            max_iterations: problem.max_iterations,
            sign: if problem.wants_highest { -1.0 } else { 1.0 },
            epsilon,
            sizes_of_terms: vec![0.0; count],
            best: [f64::INFINITY; 2],
            last_gain: 0,
        }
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
        let terms = |pair: usize| self.sizes_of_terms[pair].max(nearby * of_b[pair]);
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

        let unfinished = active.iter().filter(|&&pair| pair < self.wanted);
        let residual = unfinished.map(|&pair| residuals[pair] / own[pair]).reduce(f64::max);
        let failure = residual.and_then(|residual| {
            let sum = self.sign * values[..self.wanted].iter().sum::<f64>();
            match self.has_stalled(iteration, residual, sum) {
                true => Some("the residual no longer falls"),
                false => (iteration == self.max_iterations).then_some("it reached its limit"),
            }
        });
        Verdict { active, worst, has_ended: residual.is_none() || failure.is_some(), failure }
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
