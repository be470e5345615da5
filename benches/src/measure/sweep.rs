//! Many sizes of one case against one peer or the best, each timed briefly.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::rounds::Schedule;
use crate::cases::with_batch;
use crate::{Arena, Duel, Rivals, prepare};

const TURN_SECONDS: f64 = 0.003;
/// Only a sweep of very long calls takes fewer rounds than it is asked for.
const BUDGET: Duration = Duration::from_secs(60);

/// On a CPU the reference is as slow as an entrant, so a larger sample would double a sweep.
const CHECKED_POINTS_ON_CPU: usize = 1 << 16;

/// What the sizes of a sweep have in common.
#[derive(Debug)]
pub struct Sweep {
    /// A case without its batch, and with `{}` for the size.
    pub template: String,
    /// What the batch fills.
    pub bytes: usize,
    /// The one peer that is planned and timed, if not all are.
    pub peer: Option<String>,
    /// Each side keeps the best of this many.
    pub rounds: usize,
}

impl Sweep {
    /// The name of the case for `size`.
    pub fn case(&self, size: usize) -> Result<String> {
        ensure!(self.template.contains("{}"), "{} has no {{}} for the size", self.template);
        with_batch(&self.template.replace("{}", &size.to_string()), self.bytes)
    }

    /// Checks and times both sides.
    pub fn measure(&self, arena: &Arena, length: usize) -> Result<Duel> {
        let mut arena = arena.clone();
        if let Some(peer) = &self.peer {
            arena.rivals = Rivals::Only(vec![peer.clone()]);
        }
        if arena.cuda_stream().is_none() {
            arena.checked_points = CHECKED_POINTS_ON_CPU;
        }
        let mut contest = prepare(&arena, &self.case(length)?)?;
        let schedule = Schedule { rounds: self.rounds, turn_seconds: TURN_SECONDS, budget: BUDGET };
        let best = schedule.best_seconds(&mut contest)?;
        let peers = contest.names().into_iter().zip(best.iter().copied()).skip(1);
        let (peer, peer_seconds) =
            peers.min_by(|a, b| a.1.total_cmp(&b.1)).with_context(|| {
                match (contest.missing.first(), &self.peer) {
                    (Some(peer), _) => format!("missing: {peer}"),
                    (_, Some(peer)) => format!("{peer} is not a peer of this case on this device"),
                    _ => "this case has no peer on this device".into(),
                }
            })?;
        let (seconds, peer_seconds) = (best[0] as f32, peer_seconds as f32);
        Ok(Duel { length, seconds, peer: peer.into(), peer_seconds })
    }
}
