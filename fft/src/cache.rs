//! The plans of the functions that take none.

use parking_lot::Mutex;
use warpmath_device::{AnyDevice, Cpu, Result};

use crate::plan::Problem;
use crate::transform::Transform;

const MAX_PLANS: usize = 32;
/// A plan's tables grow with the lengths of its axes, so this bounds the memory of all but the
/// latest.
const MAX_TOTAL_LEN: usize = 1 << 22;

/// Most recently used last.
static PLANS: Mutex<Vec<Transform>> = Mutex::new(Vec::new());

pub(crate) fn plan(device: AnyDevice, problem: Problem) -> Result<Transform> {
    let cached = {
        let mut plans = PLANS.lock();
        let found = plans.iter().rposition(|at| *at.problem() == problem && at.runs_on(&device));
        found.map(|index| {
            plans[index..].rotate_left(1);
            plans[plans.len() - 1].clone()
        })
    };
    // Not under the lock: planning can take seconds.
    match cached {
        Some(plan) => plan.on(device),
        None => {
            let plan = Transform::new(device.clone(), problem)?;
            // The cache must not keep the caller's threads alive.
            keep(if device.as_cuda().is_some() {
                plan.clone()
            } else {
                plan.on(Cpu::new().into())?
            });
            Ok(plan)
        }
    }
}

fn keep(plan: Transform) {
    let total_len = |plan: &Transform| {
        let Problem { axes, shape, .. } = plan.problem();
        axes.iter().map(|&axis| shape[axis]).sum()
    };
    let mut plans = PLANS.lock();
    let stale = plans.len() - survivors(plans.iter().rev().map(total_len));
    plans.drain(..stale);
    plans.push(plan);
}

/// How many of the plans with these lengths, latest first, can stay beside a new one.
fn survivors(lens: impl Iterator<Item = usize>) -> usize {
    let totals = lens.scan(0, |total, len| {
        *total += len;
        Some(*total)
    });
    totals.take_while(|&total| total <= MAX_TOTAL_LEN).take(MAX_PLANS - 1).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_is_bounded_in_plans_and_in_points() {
        assert_eq!(survivors(1..10), 9);
        assert_eq!(survivors(1..100), 31);
        assert_eq!(survivors([5, 1 << 21, 1 << 21, 5].into_iter()), 2);
    }
}
