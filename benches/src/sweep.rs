//! Many sizes of one case against one peer or the best, each timed briefly.

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::cases::with_batch;
use crate::measure::best_seconds;
use crate::{Arena, prepare};

const ROUND_SECONDS: f64 = 0.003;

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

/// The result for one size.
#[derive(Debug, Serialize)]
pub struct Duel {
    /// The name of the case, which `compare` takes too.
    pub case: String,
    /// `cpu` or `cuda`.
    pub device: &'static str,
    /// The host threads that each side had.
    pub threads: usize,
    /// Our time for a call.
    pub seconds: f64,
    /// The name of the fastest peer.
    pub peer: String,
    /// The peer's time for a call.
    pub peer_seconds: f64,
    /// The peer's time over ours.
    pub ratio: f64,
    /// Our relative L2 error against the reference.
    pub error: f64,
}

impl Sweep {
    /// The name of the case for `size`.
    pub fn case(&self, size: usize) -> Result<String> {
        ensure!(self.template.contains("{}"), "{} has no {{}} for the size", self.template);
        with_batch(&self.template.replace("{}", &size.to_string()), self.bytes)
    }

    /// Checks and times both sides.
    pub fn measure(&self, arena: &Arena, case: &str) -> Result<Duel> {
        let mut arena = arena.clone();
        arena.rival = self.peer.clone();
        if arena.cuda_stream().is_none() {
            arena.checked_points = CHECKED_POINTS_ON_CPU;
        }
        let mut contest = prepare(&arena, case)?;
        let best = best_seconds(&mut contest, self.rounds, ROUND_SECONDS)?;
        let peers = contest.names().into_iter().zip(best.iter().copied()).skip(1);
        let (peer, peer_seconds) =
            peers.min_by(|a, b| a.1.total_cmp(&b.1)).with_context(|| {
                match (contest.missing.first(), &self.peer) {
                    (Some(peer), _) => format!("missing: {peer}"),
                    (_, Some(peer)) => format!("{peer} is not a peer of this case on this device"),
                    _ => "this case has no peer on this device".into(),
                }
            })?;
        Ok(Duel {
            case: case.to_owned(),
            device: arena.kind(),
            threads: arena.threads,
            seconds: best[0],
            peer: peer.into(),
            peer_seconds,
            ratio: peer_seconds / best[0],
            error: contest.error,
        })
    }
}
