//! Greedy aggregation in the order of the rows, which packs a regular grid tightly.

use std::sync::Arc;

use warpmath_device::{Result, Scalar};
use warpmath_runtime::ElementType::U64;
use warpmath_runtime::memory::{collect, reserve_exact};
use warpmath_sparse::internal::{DevicePattern, HostRows, RawCsr, exclusive_scan, zeroed};

use super::{Cpu, Entries};
use crate::amg::steps::Strength;

/// The aggregate of a node that is free.
const NONE: u32 = u32::MAX;

pub(super) fn greedy<S: Scalar>(
    cpu: &Cpu<S>,
    strength: &Strength,
    like: &RawCsr,
) -> Result<RawCsr> {
    let (routine, weights) = (cpu.routine, Entries::<f32>::of(strength.weights));
    let strong = HostRows { columns: strength.neighbours.on_cpu(), ..weights.rows };
    let (nodes, largest) = (strong.count(), strength.largest.on_cpu::<f32>());
    let (mut cores, mut count) = (collect(routine, (0..nodes).map(|_| NONE))?, 0);
    // A node whose strong neighbours are all free takes them.
    for node in 0..nodes {
        let neighbours = strong.row(node).iter().map(|&other| other as usize);
        if cores[node] == NONE
            && neighbours.clone().all(|other| cores[other] == NONE)
            && neighbours.clone().any(|other| other != node)
        {
            neighbours.chain([node]).for_each(|member| cores[member] = count);
            count += 1;
        }
    }
    // Any other joins the one to which it is coupled most, or else stays alone.
    let (mut starts, mut joined) = (zeroed(routine, like.backend(), U64, nodes + 1)?, Vec::new());
    reserve_exact(routine, &mut joined, nodes)?;
    for (node, len) in starts.on_cpu_mut::<u64>()[..nodes].iter_mut().enumerate() {
        if cores[node] == NONE && largest[node] == 0.0 {
            continue;
        }
        *len = 1;
        if cores[node] != NONE {
            joined.push(cores[node]);
            continue;
        }
        let (mut most, mut aggregate) = (0.0, NONE);
        for (other, weight) in weights.row(node) {
            if weight > most && cores[other] != NONE {
                (most, aggregate) = (weight, cores[other]);
            }
        }
        joined.push(if aggregate == NONE { count } else { aggregate });
        count += u32::from(aggregate == NONE);
    }
    let entries = exclusive_scan(routine, like.backend(), &mut starts)?;
    let columns = cpu.build([entries, 0], |entry| entry, |entry, own| own[0] = joined[entry])?;
    let ones = cpu.build([entries, 0], |entry| entry, |_, own| own[0] = S::one())?;
    // SAFETY: each row has at most one entry, in a column below `count`.
    Ok(unsafe {
        let pattern = DevicePattern::new([nodes, count as usize], starts, columns);
        RawCsr::new(like.device().clone(), Arc::new(pattern), ones)
    })
}
