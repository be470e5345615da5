//! The Markdown of the report.

use std::collections::BTreeSet;
use std::fmt::{Error, Write};

use super::Run;
use super::plot::Plot;
use crate::{Measurement, duration};

const INTRODUCTION: &str = "\
# Benchmarks

`compare --report` makes this page from [benches/results.jsonl](../benches/results.jsonl).
[measuring.md](measuring.md) has the method, the names of the cases, the sweeps over sizes, and the
causes of the losses.

A ratio is the fastest peer's time over ours, in the same run. One below 1 is a loss, and is bold.
The last column is the share of the hardware's measured limit, of memory or of arithmetic, that we
reach. A case that moves data more cheaply than a copy does, or a noisy limit, can pass 100%.
";

/// The first part of a case's name, and the heading of its section.
const LIBRARIES: [(&str, &str); 6] = [
    ("fft", "The FFT"),
    ("blas", "The BLAS"),
    ("sparse", "Sparse matrices"),
    ("rand", "Random numbers"),
    ("half", "Half precision"),
    ("elementwise", "Elementwise expressions"),
];

pub(super) fn page(runs: &[Run], plots: &[&Plot]) -> Result<String, Error> {
    let mut page = String::from(INTRODUCTION);
    writeln!(page, "\n| Run | Hardware | Versions | Command | Losses | Geometric mean |")?;
    writeln!(page, "|---|---|---|---|--:|--:|")?;
    runs.iter().try_for_each(|run| summary(&mut page, run))?;
    for (library, heading) in LIBRARIES {
        writeln!(page, "\n## {heading}")?;
        for plot in plots.iter().filter(|plot| plot.prefix.starts_with(library)) {
            writeln!(page, "\n![{}]({})", plot.title, plot.path())?;
        }
        for Run { title, results } in runs {
            let own = results.iter().filter_map(|result| {
                Some((result.case.strip_prefix(library)?.strip_prefix('/')?, result))
            });
            for (number, (case, result)) in own.enumerate() {
                if number == 0 {
                    writeln!(
                        page,
                        "\n| {title} | Time | Best peer | Its time | Ratio | Of the limit |"
                    )?;
                    writeln!(page, "|---|--:|---|--:|--:|--:|")?;
                }
                row(&mut page, case, result)?;
            }
        }
    }
    Ok(page)
}

fn summary(page: &mut String, Run { title, results }: &Run) -> Result<(), Error> {
    let distinct = |texts: BTreeSet<String>| Vec::from_iter(texts).join(", ");
    let versions = results.iter().flat_map(|result| &result.versions);
    let versions = distinct(versions.map(|(name, version)| format!("{name} {version}")).collect());
    let commands = distinct(results.iter().map(|result| format!("`{}`", result.command)).collect());
    let ratios = Vec::from_iter(results.iter().filter_map(Measurement::ratio));
    writeln!(
        page,
        "| {title} | {} | {versions} | {commands} | {} of {} | {:.2} |",
        results[0].hardware,
        ratios.iter().filter(|&&ratio| is_loss(ratio)).count(),
        ratios.len(),
        (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
    )
}

/// True if the ratio is printed as less than 1.
fn is_loss(ratio: f64) -> bool {
    ratio < 0.995
}

fn row(page: &mut String, case: &str, result: &Measurement) -> Result<(), Error> {
    let case = match (case.split_once("file:"), case.rsplit_once('/')) {
        (Some((stem, path)), Some((_, name))) if path.contains('/') => {
            &format!("{stem}file:{name}")
        }
        _ => case,
    };
    let against = result.best_peer().map_or(" | | ".into(), |(peer, seconds)| {
        let ratio = seconds / result.seconds;
        let mark = if is_loss(ratio) { "**" } else { "" };
        format!("{peer} | {} | {mark}{ratio:.2}{mark}", duration(seconds))
    });
    let share = 100.0 * result.floor_seconds / result.seconds;
    writeln!(page, "| `{case}` | {} | {against} | {share:.0}% |", duration(result.seconds))
}
