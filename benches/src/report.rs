//! Turns a results file into the page of figures, its plots, and the README's summary.

mod page;
mod plot;
mod ratios;
mod readme;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use self::ratios::Ratios;
use crate::Measurement;
use crate::measure::results::Results;

/// One of warpmath's libraries.
struct Library {
    /// The first part of its cases' names.
    prefix: &'static str,
    /// Its name in the `warpmath` crate.
    module: &'static str,
    heading: &'static str,
}

const LIBRARIES: [Library; 8] = [
    Library { prefix: "fft/", module: "fft", heading: "The FFT" },
    Library { prefix: "blas/", module: "blas", heading: "The BLAS" },
    Library { prefix: "linalg/", module: "linalg", heading: "Linear algebra" },
    Library { prefix: "sparse/", module: "sparse", heading: "Sparse matrices" },
    Library { prefix: "rand/", module: "rand", heading: "Random numbers" },
    Library { prefix: "half/", module: "half_float", heading: "Half precision" },
    Library { prefix: "elementwise/", module: "elementwise", heading: "Elementwise expressions" },
    Library { prefix: "primitives/", module: "primitives", heading: "Sorting and histograms" },
];

/// The libraries that have any result.
fn measured(runs: &[Run]) -> impl Iterator<Item = &'static Library> {
    LIBRARIES.iter().filter(|library| runs.iter().any(|run| run.of(library).next().is_some()))
}

/// The results of one device and thread count. There is at least one.
struct Run {
    title: String,
    results: Vec<Measurement>,
}

impl Run {
    fn of(&self, library: &Library) -> impl Iterator<Item = &Measurement> {
        self.results.iter().filter(|result| result.case.starts_with(library.prefix))
    }
}

fn title(device: &str, threads: usize) -> String {
    match (device, threads) {
        ("cuda", _) => "GPU".into(),
        (_, 1) => "CPU, 1 thread".into(),
        (_, threads) => format!("CPU, {threads} threads"),
    }
}

/// Writes `benchmarks.md` and `plots/` in `folder`, and the summary in `readme`. Of a case that
/// `results` has twice, the later line counts.
pub fn write_report(results: &Path, folder: &Path, readme: Option<&Path>) -> Result<()> {
    let files = files(results, folder, readme)?;
    fs::create_dir_all(folder.join("plots")).with_context(|| folder.display().to_string())?;
    for (path, text) in files {
        fs::write(&path, text).with_context(|| path.display().to_string())?;
    }
    Ok(())
}

/// The path and the text of each file of the report.
fn files(results: &Path, folder: &Path, readme: Option<&Path>) -> Result<Vec<(PathBuf, String)>> {
    let Results { cases, sweeps } = Results::read(results)?;
    let runs = runs(cases).with_context(|| results.display().to_string())?;
    let plots = Vec::from_iter(plot::PLOTS.iter().filter(|plot| plot.has_points(&runs)));
    let mut files = vec![(folder.join("benchmarks.md"), page::page(&runs, &plots, &sweeps)?)];
    for plot in plots {
        files.push((folder.join(plot.path()), plot.draw(&runs)?));
    }
    if let Some(path) = readme {
        let rewritten = || readme::with_summary(&fs::read_to_string(path)?, &runs);
        files.push((path.into(), rewritten().with_context(|| path.display().to_string())?));
    }
    Ok(files)
}

fn runs(results: Vec<Measurement>) -> Result<Vec<Run>> {
    let mut runs: Vec<Run> = Vec::new();
    for result in results {
        let is_listed = LIBRARIES.iter().any(|library| result.case.starts_with(library.prefix));
        ensure!(is_listed, "the report has no section for {}", result.case);
        ensure!(
            result.command.split(' ').all(|word| word != "--alone" && word != "--peer"),
            "{} was last timed with `{}`; expected a run with all its peers",
            result.case,
            result.command
        );
        let title = title(&result.device, result.threads);
        let Some(run) = runs.iter_mut().find(|run| run.title == title) else {
            runs.push(Run { title, results: vec![result] });
            continue;
        };
        let hardware = [&run.results[0].hardware, &result.hardware];
        ensure!(hardware[0] == hardware[1], "it mixes {hardware:?}; expected one for each device");
        run.results.push(result);
    }
    runs.sort_by_key(|run| (run.results[0].device != "cuda", run.results[0].threads));
    Ok(runs)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn the_committed_pages_are_those_of_the_committed_results() -> Result<()> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let [results, docs, readme] =
            ["benches/results.jsonl", "docs", "README.md"].map(|path| root.join(path));
        for (path, text) in files(&results, &docs, Some(&readme))? {
            assert!(fs::read_to_string(&path)? == text, "{path:?} is stale; see docs/measuring.md");
        }
        Ok(())
    }

    /// A result of 4 s on the CPU, against a best peer of 2 s, with `changes` made to it.
    fn line(changes: Value) -> String {
        let mut line = json!({"case": "fft/c2c/f64/8/1", "device": "cpu", "hardware": "AMD A",
            "threads": 2, "seconds": 4, "peers": {"fftw": 2, "mkl": 3}, "floor_seconds": 1,
            "error": 0});
        for (key, value) in changes.as_object().into_iter().flatten() {
            line[key] = value.clone();
        }
        line.to_string()
    }

    /// The page and the README.
    fn report(lines: &[String]) -> Result<[String; 2]> {
        let folder = tempfile::tempdir()?;
        let [results, page, readme] =
            ["results", "benchmarks.md", "README.md"].map(|name| folder.path().join(name));
        fs::write(&results, lines.join("\n"))?;
        fs::write(
            &readme,
            "A\n<!-- `compare --report` writes from here -->old<!-- to here -->\nZ",
        )?;
        write_report(&results, folder.path(), Some(&readme))?;
        Ok([fs::read_to_string(page)?, fs::read_to_string(readme)?])
    }

    #[test]
    fn the_later_line_counts_and_a_bad_one_is_named() -> Result<()> {
        let [page, _] = report(&[line(json!({"seconds": 9})), line(json!({}))])?;
        assert!(page.contains("| 4.000 s | fftw | 2.000 s | **0.50** | 25% |"), "{page}");
        assert!(!page.contains("9.000"));
        for (second, cause) in [
            ("oops".into(), "line 2"),
            (line(json!({"case": "fft/c2c/f64/9/1", "hardware": "B"})), "mixes"),
            (line(json!({"case": "new/1"})), "no section"),
            (line(json!({"command": "compare --alone fft"})), "all its peers"),
        ] {
            let failure = report(&[line(json!({})), second]).unwrap_err();
            assert!(format!("{failure:#}").contains(cause), "{failure:#}");
        }
        Ok(())
    }

    #[test]
    fn the_readme_has_the_median_the_worst_and_the_best() -> Result<()> {
        let timed =
            |seconds: f64| line(json!({"case": format!("fft/{seconds}"), "seconds": seconds}));
        let [_, readme] = report(&[1.0, 8.0, 0.25, 2.0].map(timed))?;
        assert!(readme.contains("|\n| `fft` | **1.50** (0.25 to 8.00; 4) |\n\n"), "{readme}");
        assert!(readme.contains("from two AMD cores, where MKL is not at its best"));
        assert!(readme.starts_with("A\n") && readme.ends_with("\nZ") && !readme.contains("old"));
        Ok(())
    }

    #[test]
    fn the_page_shows_first_calls_others_notes_and_sweeps() -> Result<()> {
        let duel = |length, seconds| json!({"length": length, "seconds": seconds, "peer": "mkl", "peer_seconds": 4});
        let [page, _] = report(&[
            line(json!({"device": "cuda", "first_call_seconds": 0.5, "others": {"sfmt": 1},
                "peer_notes": {"mkl": "fallback code"}})),
            line(json!({"command": "sweep --x", "sweep": [duel(7, 8), duel(9, 1)]})),
        ])?;
        for part in [
            "| fftw | 2.000 s | **0.50** | 25% | 500.0 ms | sfmt 1.000 s | 1 |",
            "1. mkl: fallback code",
            "| `sweep --x` | mkl | 1 of 2 | 1.41 | 0.50 at 7 | 4.00 at 9 |",
        ] {
            assert!(page.contains(part), "{part} is not in {page}");
        }
        Ok(())
    }
}
