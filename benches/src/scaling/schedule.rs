//! Replays the claims of one launch on simulated threads.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use warpmath_simt::trace::grains_per_claim;

/// When the last thread ends, if each works through its share from the front, and then steals from
/// the backs of the others. The first thread starts after `lead`.
pub(super) fn makespan(lead: Duration, shares: &[Vec<Duration>]) -> Duration {
    let mut left = Vec::from_iter(shares.iter().map(Vec::as_slice));
    let start = |thread| Reverse((if thread == 0 { lead } else { Duration::ZERO }, thread));
    let mut free_at = BinaryHeap::from_iter((0..shares.len()).map(start));
    let mut end = Duration::ZERO;
    while let Some(Reverse((now, thread))) = free_at.pop() {
        end = now;
        let mut owners = (thread..shares.len()).chain(0..thread);
        let Some(owner) = owners.find(|&owner| !left[owner].is_empty()) else { continue };
        let (len, count) = (left[owner].len(), grains_per_claim(left[owner].len()));
        let claimed = match owner == thread {
            true => left[owner].split_off(..count),
            false => left[owner].split_off(len - count..),
        };
        free_at.push(Reverse((now + claimed.into_iter().flatten().sum(), thread)));
    }
    end
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(lead: u64, shares: &[&[u64]]) -> u64 {
        let share = |share: &&[u64]| share.iter().copied().map(Duration::from_secs).collect();
        makespan(Duration::from_secs(lead), &Vec::from_iter(shares.iter().map(share))).as_secs()
    }

    #[test]
    fn idle_threads_steal_whole_grains() {
        assert_eq!(seconds(0, &[&[2, 2], &[2, 2]]), 4);
        assert_eq!(seconds(0, &[&[1], &[1; 11]]), 6);
        assert_eq!(seconds(0, &[&[1], &[10], &[]]), 10);
    }

    #[test]
    fn the_others_take_the_share_of_a_thread_with_a_lead() {
        assert_eq!(seconds(4, &[&[1; 4], &[1; 4]]), 6);
        assert_eq!(seconds(20, &[&[1; 4], &[1; 4]]), 20);
    }
}
