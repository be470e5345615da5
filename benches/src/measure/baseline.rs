//! Finds what has got slower since an earlier run.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;

use super::results::Results;
use crate::{Measurement, duration};

/// The results of an earlier run.
#[derive(Debug)]
pub struct Baseline(Vec<Measurement>);

impl Baseline {
    /// Reads a results file. Of a case that it has twice, the later line counts.
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self(Results::read(path)?.cases))
    }

    /// Lists the cases whose time has grown by more than `noise` percent, the worst first.
    pub fn slowdowns(&self, results: &[Measurement], noise: u32) -> Result<String> {
        let pairs = results.iter().filter_map(|now| Some((self.earlier(now)?, now)));
        let mut pairs =
            Vec::from_iter(pairs.map(|(then, now)| (now.seconds / then.seconds, then, now)));
        pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
        let slower = pairs.partition_point(|pair| pair.0 > 1.0 + f64::from(noise) / 100.0);

        let mut text = format!(
            "{slower} of {} cases are more than {noise}% slower than in the earlier run.\n",
            pairs.len()
        );
        for (factor, then, now) in &pairs[..slower] {
            let [before, after] = [then.seconds, now.seconds].map(duration);
            let percent = 100.0 * (factor - 1.0);
            write!(text, "{:<44} {before:>9} -> {after:>9} {percent:>+5.0}%", now.case)?;
            // A peer that has slowed down as much points to the machine.
            if let Some((peer, seconds)) = now.best_peer()
                && let Some(earlier) = then.peers.get(peer)
            {
                write!(text, "  ({peer} {:+.0}%)", 100.0 * (seconds / earlier - 1.0))?;
            }
            text.push('\n');
        }
        if let Some((_, then, _)) =
            pairs.iter().find(|(_, then, now)| then.hardware != now.hardware)
        {
            writeln!(text, "The earlier run was on other hardware: {}.", then.hardware)?;
        }
        for now in results.iter().filter(|now| self.earlier(now).is_none()) {
            writeln!(text, "{} is not in the earlier run.", now.case)?;
        }
        Ok(text)
    }

    fn earlier(&self, now: &Measurement) -> Option<&Measurement> {
        self.0.iter().find(|then| then.has_same_case(now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn result(case: &str, threads: usize, seconds: f64) -> Measurement {
        let (case, peers) = (case.into(), [("mkl".into(), 2.0)].into());
        Measurement { case, device: "cpu".into(), threads, seconds, peers, ..Default::default() }
    }

    #[test]
    fn only_slowdowns_beyond_the_noise_are_listed_and_the_worst_comes_first() -> Result<()> {
        let mut earlier = vec![result("b", 2, 9.0), result("e", 2, 1.0)];
        earlier.extend(["a", "b", "c", "d"].map(|case| result(case, 1, 1.0)));
        let now = [("a", 1.2), ("b", 3.0), ("c", 1.04), ("d", 0.5), ("e", 7.0)];
        let now = now.map(|(case, seconds)| result(case, 1, seconds));
        let text = Baseline(earlier).slowdowns(&now, 5)?;
        let lines = text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
        assert_eq!(
            Vec::from_iter(lines),
            [
                "2 of 4 cases are more than 5% slower than in the earlier run.",
                "b 1.000 s -> 3.000 s +200% (mkl +0%)",
                "a 1.000 s -> 1.200 s +20% (mkl +0%)",
                "e is not in the earlier run.",
            ]
        );
        Ok(())
    }
}
