//! Times the entrants of a contest in alternating rounds.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{Arena, Contest, ceiling, peers, prepare};

/// The idle threads of these peers spin for up to 200 ms, and would slow whoever comes next.
const SPINNERS: [&str; 2] = ["mkl", "openblas"];
const SPIN_DOWN: Duration = Duration::from_millis(220);

/// Work this short may not be worth waking threads for, so the peers also try it on one.
const SMALL_SECONDS: f64 = 3e-4;

/// Calls that take seconds average out their own noise, so this many rounds of them are enough once
/// they have lasted so long.
const ENOUGH_ROUNDS: usize = 6;
const ENOUGH_TIME: Duration = Duration::from_secs(60);

/// The result of one case. Its JSON is one line of a results file.
#[derive(Debug, Deserialize, Serialize)]
pub struct Measurement {
    /// The name of the case.
    pub case: String,
    /// `cpu` or `cuda`.
    pub device: String,
    /// The product name of the processor.
    pub hardware: String,
    /// The host threads that each entrant had.
    pub threads: usize,
    /// Our time for a call, in our best round.
    pub seconds: f64,
    /// The time of each peer, in seconds.
    pub peers: BTreeMap<String, f64>,
    /// The least that the hardware's measured limits allow.
    pub floor_seconds: f64,
    /// Our relative L2 error against the reference.
    pub error: f64,
    /// The floating-point operations of a call, as they are usually counted.
    #[serde(default)]
    pub operations: f64,
    /// The versions of the entrants, and of the compiler.
    #[serde(default)]
    pub versions: BTreeMap<String, String>,
    /// The run that it was a part of, if its maker has said so.
    #[serde(default)]
    pub command: String,
    /// The time that each entrant took to plan.
    #[serde(default)]
    pub planning_seconds: BTreeMap<String, f64>,
    /// The peers that are not installed, each with the cause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
    /// What else is worth knowing about our entrant, such as the format of a sparse matrix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Measurement {
    /// The name and the time of the fastest peer.
    pub fn best_peer(&self) -> Option<(&str, f64)> {
        let peers = self.peers.iter().map(|(name, &seconds)| (name.as_str(), seconds));
        peers.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The best peer's time over ours.
    pub fn ratio(&self) -> Option<f64> {
        self.best_peer().map(|(_, seconds)| seconds / self.seconds)
    }
}

/// Prepares a case, and takes each entrant's best round.
pub fn measure(arena: &Arena, case: &str) -> Result<Measurement> {
    let mut result = race(case, prepare(arena, case)?)?;
    if arena.cuda_stream().is_none() && arena.threads > 1 && result.seconds < SMALL_SECONDS {
        let serial = Arena::new(arena.device.clone(), Some(1))?;
        for (name, seconds) in race(case, prepare(&serial, case)?)?.peers {
            result.peers.entry(name).and_modify(|best| *best = best.min(seconds));
        }
    }
    Ok(result)
}

/// Each entrant's time for a call, in the best of `rounds` that last about `round` seconds each.
pub(crate) fn best_seconds(contest: &mut Contest, rounds: usize, round: f64) -> Result<Vec<f64>> {
    let names = contest.names();
    let mut best = vec![f64::INFINITY; names.len()];
    let start = Instant::now();
    for _ in (0..rounds).take_while(|&done| done < ENOUGH_ROUNDS || start.elapsed() < ENOUGH_TIME) {
        for (entrant, name) in names.iter().enumerate() {
            // The first round is one call, which sizes the others.
            let calls = ((round / best[entrant]) as u64).max(1);
            best[entrant] =
                best[entrant].min(contest.time(entrant, calls)?.as_secs_f64() / calls as f64);
            if contest.arena.threads > 1 && SPINNERS.contains(name) {
                std::thread::sleep(SPIN_DOWN);
            }
        }
    }
    Ok(best)
}

fn race(case: &str, mut contest: Contest) -> Result<Measurement> {
    let (arena, names) = (contest.arena.clone(), contest.names());
    // A GPU repeats itself closely. A CPU shares its cores with whatever else runs, so it takes
    // many rounds for each entrant to get a quiet one; with threads, the pauses limit their number.
    let (rounds, round) = match (arena.cuda_stream(), arena.threads) {
        (Some(_), _) => (5, 0.005),
        (None, 1) => (100, 0.003),
        (None, _) => (20, 0.02),
    };
    let best = best_seconds(&mut contest, rounds + 1, round)?;

    let mut slowest_first: Vec<_> = (0..names.len()).collect();
    slowest_first.sort_by(|&a, &b| best[b].total_cmp(&best[a]));
    // Among entrants that share a name, the last one inserted stays.
    let peers = slowest_first
        .iter()
        .filter(|&&entrant| entrant > 0)
        .map(|&entrant| (names[entrant].into(), best[entrant]))
        .collect();
    let planning = |&entrant: &usize| {
        (names[entrant].into(), contest.entrants[entrant].planning.as_secs_f64())
    };
    let planning_seconds = slowest_first.iter().map(planning).collect();
    let mut versions = BTreeMap::from([("rustc".into(), env!("RUSTC_VERSION").into())]);
    for &name in &names {
        versions.extend(peers::version(&arena, name)?.map(|version| (name.into(), version)));
    }
    let Contest { work, error, missing, note, .. } = contest;
    Ok(Measurement {
        case: case.to_owned(),
        device: arena.kind().into(),
        hardware: arena.hardware(),
        threads: arena.threads,
        seconds: best[0],
        peers,
        floor_seconds: ceiling::floor_seconds(&arena, work)?,
        error,
        operations: work.flops,
        versions,
        command: String::new(),
        planning_seconds,
        missing,
        note,
    })
}
