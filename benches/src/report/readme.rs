//! The summary of the results in the README.

use std::fmt::Write;

use anyhow::{Context, Result};

use super::{Ratios, Run, measured};

const START: &str = "<!-- `compare --report` writes from here -->";
const END: &str = "<!-- to here -->";

/// Replaces what `readme` has between the two markers.
pub(super) fn with_summary(readme: &str, runs: &[Run]) -> Result<String> {
    let parts = readme.split_once(START).and_then(|(head, rest)| {
        let (_, tail) = rest.split_once(END)?;
        Some((head, tail))
    });
    let (head, tail) = parts.with_context(|| format!("expected {START}, and later {END}"))?;
    Ok(format!("{head}{START}\n\n{}\n{}\n\n{END}{tail}", table(runs)?, hardware(runs)))
}

fn table(runs: &[Run]) -> Result<String> {
    let titles = Vec::from_iter(runs.iter().map(|run| run.title.as_str())).join(" | ");
    let mut table = format!("| Library | {titles} |\n|---|{}\n", "---|".repeat(runs.len()));
    for library in measured(runs) {
        write!(table, "| `{}` |", library.module)?;
        for run in runs {
            if let Some(ratios) = Ratios::of(run.of(library).filter_map(|result| result.ratio())) {
                let (median, worst, best) = (ratios.median(), ratios.worst(), ratios.best());
                write!(table, " **{median:.2}** ({worst:.2} to {best:.2}; {})", ratios.count())?;
            }
            table.push_str(" |");
        }
        table.push('\n');
    }
    Ok(table)
}

fn hardware(runs: &[Run]) -> String {
    let results = || runs.iter().map(|run| &run.results[0]);
    let gpu = results().find(|result| result.device == "cuda");
    let gpu = gpu.map(|result| format!("The GPU figures are from one {}.", result.hardware));
    let cpu = results().filter(|result| result.device != "cuda").max_by_key(|cpu| cpu.threads);
    let cpu = cpu.map(|result| match (result.hardware.contains("AMD"), result.threads) {
        (true, threads) => {
            let cores = match threads {
                1 => "one AMD core".into(),
                2 => "two AMD cores".into(),
                _ => format!("{threads} AMD cores"),
            };
            format!("The CPU figures are from {cores}, where MKL is not at its best.")
        }
        (false, _) => format!("The CPU figures are from one {}.", result.hardware),
    });
    Vec::from_iter(gpu.into_iter().chain(cpu)).join("\n")
}
