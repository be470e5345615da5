//! The LRU cache of plans behind the one-call functions.

use std::num::NonZero;
use std::sync::LazyLock;

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use warpmath_device::{AnyDevice, Cpu, Result};

use super::Transform;
use crate::plan::Problem;

const MAX_PLANS: NonZero<usize> = NonZero::new(32).unwrap();
/// The most points that the plans other than the latest may have along their axes. A plan's tables
/// grow with those lengths, so this bounds their memory.
const MAX_TOTAL_LEN: usize = 1 << 22;

/// A problem, and the ordinal of the GPU that it is planned for, if any.
type Key = (Problem, Option<usize>);
type Cache<Plan> = LruCache<Key, Plan, FxBuildHasher>;

static PLANS: LazyLock<Mutex<Cache<Transform>>> =
    LazyLock::new(|| Mutex::new(Cache::with_hasher(MAX_PLANS, FxBuildHasher)));

/// Returns the cached plan for `problem` on `device`, or makes one and caches it.
pub(crate) fn plan(device: AnyDevice, problem: Problem) -> Result<Transform> {
    let key = (problem, device.as_cuda().map(|gpu| gpu.ordinal()));
    // A real GPU and an emulated one can have the same ordinal.
    let cached = PLANS.lock().get(&key).filter(|plan| plan.runs_on(&device)).cloned();
    if let Some(plan) = cached {
        return plan.on(device);
    }
    // Planning can take seconds, so the lock is not held for it.
    let plan = Transform::new(device, key.0.clone())?;
    // The cache must not keep the caller's threads alive.
    let kept = if key.1.is_some() { plan.clone() } else { plan.on(Cpu::new().into())? };
    insert(&mut PLANS.lock(), key, kept);
    Ok(plan)
}

/// Evicts the least recently used plans until the others are short enough, and adds `plan`.
fn insert<Plan>(cache: &mut Cache<Plan>, key: Key, plan: Plan) {
    let len = |(problem, _): &Key| -> usize {
        problem.axes.iter().map(|&axis| problem.shape[axis]).sum()
    };
    while cache.iter().map(|(key, _)| len(key)).sum::<usize>() > MAX_TOTAL_LEN {
        cache.pop_lru();
    }
    cache.put(key, plan);
}

#[cfg(test)]
mod tests {
    use warpmath_runtime::ElementType;

    use super::*;
    use crate::Norm;
    use crate::plan::Family;

    /// The lengths that stay cached after plans for `lens` are added in turn, oldest first.
    fn survivors(lens: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut cache = Cache::with_hasher(MAX_PLANS, FxBuildHasher);
        for len in lens {
            let problem =
                Problem::new(Family::Fourier, ElementType::F32, &[len], &[0], Norm::Ortho);
            insert(&mut cache, (problem.unwrap(), None), len);
        }
        cache.iter().rev().map(|(_, &len)| len).collect()
    }

    #[test]
    fn the_cache_is_bounded_in_plans_and_in_points() {
        assert_eq!(survivors(1..10), Vec::from_iter(1..10));
        assert_eq!(survivors(1..100), Vec::from_iter(68..100));
        let half = 1 << 21;
        assert_eq!(survivors([5, half + 1, half, 6, 7]), [half, 6, 7]);
        assert_eq!(survivors([5, 1 << 30]), [5, 1 << 30]);
        assert_eq!(survivors([5, 1 << 30, 6]), [6]);
    }
}
