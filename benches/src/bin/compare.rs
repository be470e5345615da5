//! Times cases beside their peers.

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use warpmath_benches::{
    ArenaOptions, JsonLines, Measurement, duration, expand, measure, write_report,
};

/// Times warpmath beside its peers. The ratio is the best peer's time over ours.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    arena: ArenaOptions,
    /// Appends one line of JSON for each case
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Times nothing, and writes benchmarks.md and its plots from a file of such lines
    #[arg(long, num_args = 2, value_names = ["FILE", "FOLDER"], exclusive = true)]
    report: Vec<PathBuf>,
    /// A case such as fft/c2c/f64/1024/1, a prefix of built-in ones such as blas/gemm, or all
    #[arg(required_unless_present = "report", value_name = "CASE")]
    cases: Vec<String>,
}

fn main() -> ExitCode {
    run(Options::parse()).unwrap_or_else(|cause| {
        eprintln!("compare: {cause:#}");
        ExitCode::FAILURE
    })
}

fn run(options: Options) -> Result<ExitCode> {
    if let [results, folder] = &options.report[..] {
        return write_report(results, folder).map(|()| ExitCode::SUCCESS);
    }
    let arena = options.arena.open()?;
    let mut json = JsonLines::open(options.json.as_deref())?;
    let command = format!("compare {} {}", arena.options(), options.cases.join(" "));
    println!("{}", arena.hardware());
    println!(
        "{:<44} {:>9} {:>6} {:>9} {:>7} {:>9}  peers",
        "case", "time", "ratio", "floor", "error", "planning"
    );

    let mut status = ExitCode::SUCCESS;
    let cases = Vec::from_iter(options.cases.iter().flat_map(|name| expand(&arena, name)));
    for (number, case) in (1..).zip(&cases) {
        // A row starts before its case does, to show how far a long run has come.
        print!("{:>7} {case:<36} ", format!("{number}/{}", cases.len()));
        stdout().flush()?;
        match measure(&arena, case) {
            Ok(result) => {
                print_figures(&result);
                json.append(&Measurement { command: command.clone(), ..result })?;
            }
            Err(cause) => {
                println!("failed");
                eprintln!("{case}: {cause:#}");
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}

fn print_figures(result: &Measurement) {
    let ratio = result.ratio().map_or("-".into(), |ratio| format!("{ratio:.2}"));
    let timed = result.peers.iter().map(|(name, &seconds)| format!("{name} {}", duration(seconds)));
    let peers: Vec<_> =
        timed.chain(result.missing.iter().map(|peer| format!("missing: {peer}"))).collect();
    let [time, floor, planning] =
        [result.seconds, result.floor_seconds, result.planning_seconds["warpmath"]].map(duration);
    println!(
        "{time:>9} {ratio:>6} {floor:>9} {:>7.0e} {planning:>9}  {}",
        result.error,
        peers.join(", ")
    );
    if let Some(note) = &result.note {
        println!("        {note}");
    }
}
