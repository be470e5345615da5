//! The lines of a results file, each of which is the JSON of one case or of one sweep.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

/// The result of one case. Its JSON is one line of a results file.
#[derive(Debug, Default, Deserialize, Serialize)]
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
    /// The time of each library that does other work, and so does not count in the ratio.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub others: BTreeMap<String, f64>,
    /// On a GPU, our time to plan and make the first call, with no kernel compiled beforehand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_call_seconds: Option<f64>,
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
    /// What is worth knowing about each peer, such as the way in which it was fastest.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub peer_notes: BTreeMap<String, String>,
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

    /// True if both are of one case, device and number of CPU threads.
    pub(crate) fn has_same_case(&self, other: &Self) -> bool {
        (&self.case, &self.device) == (&other.case, &other.device)
            && (self.device == "cuda" || self.threads == other.threads)
    }
}

/// The result of a sweep. Its JSON is one line of a results file.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct SweepResult {
    /// The case, without its batch and with `{}` for the length.
    pub case: String,
    /// `cpu` or `cuda`.
    pub device: String,
    /// The product name of the processor.
    pub hardware: String,
    /// The host threads that each entrant had.
    pub threads: usize,
    /// The command that repeats it.
    pub command: String,
    /// The result for each length.
    pub sweep: Vec<Duel>,
}

/// Our time and that of the fastest peer, for one length of a sweep.
#[derive(Debug, Deserialize, Serialize)]
pub struct Duel {
    /// What stands for `{}`.
    pub length: usize,
    /// Our time for a call.
    pub seconds: f32,
    /// The name of the fastest peer.
    pub peer: String,
    /// The peer's time for a call.
    pub peer_seconds: f32,
}

impl Duel {
    /// The peer's time over ours.
    pub fn ratio(&self) -> f64 {
        f64::from(self.peer_seconds) / f64::from(self.seconds)
    }
}

/// The contents of a results file.
#[derive(Debug, Default)]
pub(crate) struct Results {
    pub cases: Vec<Measurement>,
    pub sweeps: Vec<SweepResult>,
}

impl Results {
    /// Reads a results file. If it lists a case or a sweep twice, the later line counts.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let (text, mut results) = (std::fs::read_to_string(path)?, Self::default());
            for (number, line) in (1..).zip(text.lines()).filter(|line| !line.1.trim().is_empty()) {
                results.add(line).with_context(|| format!("line {number}"))?;
            }
            ensure!(!results.cases.is_empty(), "it has no results of `compare`");
            Ok(results)
        };
        read().with_context(|| path.display().to_string())
    }

    fn add(&mut self, line: &str) -> serde_json::Result<()> {
        let line: serde_json::Value = serde_json::from_str(line)?;
        if line.get("sweep").is_some() {
            upsert(&mut self.sweeps, serde_json::from_value(line)?, |a, b| a.command == b.command);
        } else {
            upsert(&mut self.cases, serde_json::from_value(line)?, Measurement::has_same_case);
        }
        Ok(())
    }
}

fn upsert<T>(items: &mut Vec<T>, item: T, is_same: fn(&T, &T) -> bool) {
    match items.iter_mut().find(|earlier| is_same(earlier, &item)) {
        Some(earlier) => *earlier = item,
        None => items.push(item),
    }
}
