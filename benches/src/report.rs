//! Turns a results file into the page of figures and its plots.

mod page;
mod plot;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::Measurement;

/// The results of one device and thread count.
struct Run {
    title: String,
    results: Vec<Measurement>,
}

/// Writes `benchmarks.md` and `plots/` in `folder`. Of a case that `results` has twice, the later
/// line counts.
pub fn write_report(results: &Path, folder: &Path) -> Result<()> {
    let files = files(&read(results).with_context(|| results.display().to_string())?)?;
    fs::create_dir_all(folder.join("plots")).with_context(|| folder.display().to_string())?;
    files.into_iter().try_for_each(|(name, text)| fs::write(folder.join(&name), text).context(name))
}

fn read(results: &Path) -> Result<Vec<Run>> {
    let mut runs: Vec<Run> = Vec::new();
    for result in serde_json::Deserializer::from_str(&fs::read_to_string(results)?).into_iter() {
        let result: Measurement = result?;
        let title = match (&*result.device, result.threads) {
            ("cuda", _) => "GPU".into(),
            (_, 1) => "CPU, 1 thread".into(),
            (_, threads) => format!("CPU, {threads} threads"),
        };
        let Some(run) = runs.iter_mut().find(|run| run.title == title) else {
            runs.push(Run { title, results: vec![result] });
            continue;
        };
        let hardware = [&run.results[0].hardware, &result.hardware];
        ensure!(hardware[0] == hardware[1], "it mixes {hardware:?}; expected one for each device");
        match run.results.iter_mut().find(|earlier| earlier.case == result.case) {
            Some(earlier) => *earlier = result,
            None => run.results.push(result),
        }
    }
    ensure!(!runs.is_empty(), "it has no results");
    runs.sort_by_key(|run| (run.results[0].device != "cuda", run.results[0].threads));
    Ok(runs)
}

/// The name and the text of each.
fn files(runs: &[Run]) -> Result<Vec<(String, String)>> {
    let plots = Vec::from_iter(plot::PLOTS.iter().filter(|plot| plot.has_points(runs)));
    let drawn = plots.iter().map(|plot| Ok((plot.path(), plot.draw(runs)?)));
    drawn.chain([Ok(("benchmarks.md".into(), page::page(runs, &plots)?))]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_committed_page_is_that_of_the_committed_results() -> Result<()> {
        let benches = Path::new(env!("CARGO_MANIFEST_DIR"));
        for (name, text) in files(&read(&benches.join("results.jsonl"))?)? {
            let committed = fs::read_to_string(benches.join("../docs").join(&name))?;
            assert!(committed == text, "docs/{name} is stale; run `compare --report`");
        }
        Ok(())
    }

    #[test]
    fn the_later_line_counts_and_a_bad_one_is_named() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let report = |lines: &[&str]| {
            fs::write(folder.path().join("results"), lines.join("\n"))?;
            write_report(&folder.path().join("results"), folder.path())?;
            anyhow::Ok(fs::read_to_string(folder.path().join("benchmarks.md"))?)
        };
        let line = r#"{"case": "fft/c2c/f64/8/1", "device": "cpu", "hardware": "A", "threads": 1,
            "seconds": 4, "peers": {"fftw": 2, "mkl": 3}, "floor_seconds": 1, "error": 0}"#;
        let page = report(&[&line.replace(": 4", ": 9"), line])?;
        assert!(page.contains("| 4.000 s | fftw | 2.000 s | **0.50** | 25% |"), "{page}");
        assert!(!page.contains("9.000"));
        let other_hardware = line.replace("\"A\"", "\"B\"");
        for (lines, cause) in [([line, "oops"], "line 3"), ([line, &other_hardware], "mixes")] {
            assert!(format!("{:#}", report(&lines).unwrap_err()).contains(cause));
        }
        Ok(())
    }
}
