//! Times the entrants of a contest in alternating rounds.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::spinning::wait_for_idle_threads;
use crate::{Arena, Contest};

/// A call this long warms its own caches and threads in a negligible part of its time.
const SELF_WARMING_SECONDS: f64 = 0.05;

/// A peer that takes this many times as long as the fastest peer cannot set the ratio.
const HOPELESS: f64 = 4.0;

/// How long a contest goes on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Schedule {
    /// The most rounds, with the first, in which a single call sizes the others.
    pub rounds: usize,
    /// What each entrant gets of a round, unless one call takes longer.
    pub turn_seconds: f64,
    /// The time after which no more rounds start, once there have been a few.
    pub budget: Duration,
}

impl Schedule {
    /// A CPU shares its cores with whatever else runs, and short calls on a GPU are bound by its
    /// host. So it takes many rounds for each entrant to get a quiet one.
    pub fn of(arena: &Arena) -> Self {
        let (rounds, turn_seconds) = match (arena.cuda_stream(), arena.threads) {
            (Some(_), _) => (30, 0.005),
            (None, 1) => (100, 0.003),
            (None, _) => (40, 0.008),
        };
        Self { rounds, turn_seconds, budget: Duration::from_millis(1500) }
    }

    /// Long calls average out their own noise, so the longer they are, the fewer rounds they need.
    fn goes_on(self, done: usize, elapsed: Duration) -> bool {
        done < self.rounds
            && match done {
                0..3 => true,
                3..8 => elapsed < 4 * self.budget,
                _ => elapsed < self.budget,
            }
    }

    /// Each entrant's time for a call, in its best round.
    pub fn best_seconds(self, contest: &mut Contest) -> Result<Vec<f64>> {
        let is_threaded = contest.arena.is_threaded();
        let mut best = vec![f64::INFINITY; contest.entrants.len()];
        let start = Instant::now();
        for round in (0..).take_while(|&done| self.goes_on(done, start.elapsed())) {
            let peers = best.iter().zip(&contest.entrants).skip(1);
            let counted = peers.filter(|(_, peer)| peer.label.counts).map(|(&seconds, _)| seconds);
            let fastest_peer = counted.fold(f64::INFINITY, f64::min);
            for (entrant, best) in best.iter_mut().enumerate() {
                let is_hopeless = *best > HOPELESS * fastest_peer.max(self.turn_seconds);
                if is_hopeless && entrant > 0 && round >= 3 {
                    continue;
                }
                if is_threaded {
                    wait_for_idle_threads();
                }
                let calls = ((self.turn_seconds / *best) as u64).max(1);
                let warm_up = round == 0 || *best < SELF_WARMING_SECONDS;
                let seconds = contest.time(entrant, calls, warm_up)?.as_secs_f64();
                *best = best.min(seconds / calls as f64);
            }
        }
        if is_threaded {
            wait_for_idle_threads();
        }
        Ok(best)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn longer_rounds_are_fewer_but_never_under_three() {
        let schedule = Schedule { rounds: 40, turn_seconds: 0.0, budget: Duration::from_secs(1) };
        let rounds = |milliseconds| {
            let elapsed = |done| Duration::from_millis(done as u64 * milliseconds);
            (0..).take_while(|&done| schedule.goes_on(done, elapsed(done))).count()
        };
        assert_eq!([1, 50, 200, 1000, 60_000].map(rounds), [40, 20, 8, 4, 3]);
    }
}
