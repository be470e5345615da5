//! The Markdown of the report.

use std::collections::BTreeSet;
use std::fmt::{Result, Write};

use super::plot::Plot;
use super::ratios::is_loss;
use super::{Library, Ratios, Run, measured};
use crate::{Duel, Measurement, SweepResult, duration};

const INTRODUCTION: &str = "\
# Benchmarks

`compare --report` makes this page from [benches/results.jsonl](../benches/results.jsonl).
[measuring.md](measuring.md) has the method, the names of the cases and the causes of the losses.

A ratio is the fastest peer's time over ours, in the same run. One below 1 is a loss, and is bold.
A table leaves out the columns that none of its cases has.

| Column | Meaning |
|---|---|
| Of the limit | The share of the hardware's limit, of memory or of arithmetic, that we reach |
| First call | Our time to plan and to make the first call on a GPU, with an empty kernel cache |
| Planning | Our time to plan on the CPU, which the time of a call leaves out |
| Not counted | Libraries that do other work, and so have no part in the ratio |
| Notes | The numbers of the notes below the table |
";

pub(super) fn page(
    runs: &[Run],
    plots: &[&Plot],
    sweeps: &[SweepResult],
) -> anyhow::Result<String> {
    let mut page = String::from(INTRODUCTION);
    writeln!(page, "\n| Run | Hardware | Versions | Command | Losses | Geometric mean |")?;
    writeln!(page, "|---|---|---|---|--:|--:|")?;
    runs.iter().try_for_each(|run| summary(&mut page, run))?;
    for library in measured(runs) {
        writeln!(page, "\n## {}", library.heading)?;
        for plot in plots.iter().filter(|plot| plot.prefix.starts_with(library.prefix)) {
            writeln!(page, "\n![{}]({})", plot.title, plot.path())?;
        }
        runs.iter().try_for_each(|run| cases(&mut page, run, library))?;
    }
    if !sweeps.is_empty() {
        writeln!(page, "\n## Sweeps over sizes\n")?;
        writeln!(
            page,
            "| Hardware | Command | Best peers | Losses | Geometric mean | Worst | Best |"
        )?;
        writeln!(page, "|---|---|---|--:|--:|--:|--:|")?;
        sweeps.iter().try_for_each(|result| sweep(&mut page, result))?;
    }
    Ok(page)
}

fn distinct(texts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(BTreeSet::from_iter(texts)).join(", ")
}

/// The cells for the losses and the geometric mean.
fn statistics(ratios: impl Iterator<Item = f64>) -> String {
    Ratios::of(ratios).map_or(" | ".into(), |ratios| {
        format!("{} of {} | {:.2}", ratios.losses(), ratios.count(), ratios.geometric_mean())
    })
}

fn summary(page: &mut String, Run { title, results }: &Run) -> Result {
    let versions = results.iter().flat_map(|result| &result.versions);
    let versions = distinct(versions.map(|(name, version)| format!("{name} {version}")));
    let commands = distinct(results.iter().map(|result| format!("`{}`", result.command)));
    let statistics = statistics(results.iter().filter_map(Measurement::ratio));
    writeln!(page, "| {title} | {} | {versions} | {commands} | {statistics} |", results[0].hardware)
}

fn sweep(page: &mut String, SweepResult { hardware, command, sweep, .. }: &SweepResult) -> Result {
    let peers = distinct(sweep.iter().map(|duel| duel.peer.clone()));
    let statistics = statistics(sweep.iter().map(Duel::ratio));
    let by_ratio = |a: &&Duel, b: &&Duel| a.ratio().total_cmp(&b.ratio());
    let [worst, best] =
        [sweep.iter().min_by(by_ratio), sweep.iter().max_by(by_ratio)].map(|duel| {
            duel.map_or(String::new(), |duel| format!("{:.2} at {}", duel.ratio(), duel.length))
        });
    writeln!(page, "| {hardware} | `{command}` | {peers} | {statistics} | {worst} | {best} |")
}

/// The heading of each column after the case's, and its alignment.
const COLUMNS: [(&str, &str); 9] = [
    ("Time", "--:"),
    ("Best peer", "---"),
    ("Its time", "--:"),
    ("Ratio", "--:"),
    ("Of the limit", "--:"),
    ("First call", "--:"),
    ("Planning", "--:"),
    ("Not counted", "---"),
    ("Notes", "---"),
];

/// The table of one library in one run, and the notes on its cases.
fn cases(page: &mut String, run: &Run, library: &Library) -> Result {
    let mut notes = Vec::new();
    let rows = Vec::from_iter(run.of(library).map(|result| cells(result, &mut notes)));
    if rows.is_empty() {
        return Ok(());
    }
    let row = |first: &str, cells: [&str; COLUMNS.len()], bar: &str| {
        let used =
            (0..cells.len()).filter(|&column| rows.iter().any(|row| !row[column].is_empty()));
        Vec::from_iter([first].into_iter().chain(used.map(|column| cells[column]))).join(bar)
    };
    writeln!(page, "\n| {} |", row(&run.title, COLUMNS.map(|column| column.0), " | "))?;
    writeln!(page, "|{}|", row("---", COLUMNS.map(|column| column.1), "|"))?;
    for (result, cells) in run.of(library).zip(&rows) {
        let case = format!("`{}`", without_folders(&result.case[library.prefix.len()..]));
        writeln!(page, "| {} |", row(&case, cells.each_ref().map(String::as_str), " | "))?;
    }
    if !notes.is_empty() {
        page.push('\n');
    }
    (1..).zip(notes).try_for_each(|(number, note)| writeln!(page, "{number}. {note}"))
}

/// The case's cell in each of the [`COLUMNS`]. Its notes join `notes`, unless they are there.
fn cells(result: &Measurement, notes: &mut Vec<String>) -> [String; COLUMNS.len()] {
    let [peer, peer_time, ratio] =
        result.best_peer().map_or_else(Default::default, |(peer, seconds)| {
            let ratio = seconds / result.seconds;
            let mark = if is_loss(ratio) { "**" } else { "" };
            [peer.into(), duration(seconds), format!("{mark}{ratio:.2}{mark}")]
        });
    let planning = result.planning_seconds.get("warpmath").copied();
    let planning = planning.filter(|&seconds| seconds > 0.0 && result.device != "cuda");
    let others =
        result.others.iter().map(|(name, &seconds)| format!("{name} {}", duration(seconds)));
    let numbers = notes_on(result).map(|note| {
        let known = notes.iter().position(|known| *known == note);
        1 + known.unwrap_or_else(|| {
            notes.push(note);
            notes.len() - 1
        })
    });
    [
        duration(result.seconds),
        peer,
        peer_time,
        ratio,
        format!("{:.0}%", 100.0 * result.floor_seconds / result.seconds),
        result.first_call_seconds.map(duration).unwrap_or_default(),
        planning.map(duration).unwrap_or_default(),
        distinct(others),
        Vec::from_iter(BTreeSet::from_iter(numbers).iter().map(usize::to_string)).join(", "),
    ]
}

fn notes_on(result: &Measurement) -> impl Iterator<Item = String> {
    (result.note.iter().map(|note| format!("warpmath: {note}")))
        .chain(result.peer_notes.iter().map(|(peer, note)| format!("{peer}: {note}")))
        .chain(result.missing.iter().map(|peer| format!("Missing: {peer}")))
}

fn without_folders(case: &str) -> String {
    match case.split_once("file:") {
        Some((stem, path)) => format!("{stem}file:{}", path.rsplit('/').next().unwrap_or(path)),
        None => case.into(),
    }
}
