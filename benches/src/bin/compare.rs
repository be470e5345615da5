//! Times cases beside their peers.

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use warpmath_benches::{
    Arena, ArenaOptions, Baseline, JsonLines, Measurement, PEERS, Rivals, duration, expand,
    first_call, first_calls, measure, shorten_spinning, write_report,
};

/// Times warpmath beside its peers. The ratio is the best peer's time over ours.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    arena: ArenaOptions,
    /// Times only these peers, such as mkl or fftw,rustfft [default: all]
    #[arg(long = "peer", value_name = "NAME", value_delimiter = ',', value_parser = PEERS)]
    peers: Vec<String>,
    /// Times only warpmath, whose output is still checked
    #[arg(long, conflicts_with = "peers")]
    alone: bool,
    /// On a GPU, leaves out the first call with an empty kernel cache
    #[arg(long)]
    no_first_call: bool,
    /// Prints only the seconds of one case's first call in this process
    #[arg(long, hide = true)]
    only_first_call: bool,
    /// Ends by listing the cases that are slower than in this file of results
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// The slowdown that --against still takes for noise
    #[arg(long, value_name = "PERCENT", default_value = "5", requires = "against")]
    noise: u32,
    /// Appends one line of JSON for each case
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Times nothing, and writes FOLDER/benchmarks.md and its plots from a file of results
    #[arg(long, num_args = 2, value_names = ["FILE", "FOLDER"])]
    #[arg(conflicts_with_all = ["cases", "json", "against"])]
    report: Vec<PathBuf>,
    /// Lets --report also rewrite the summary in this README
    #[arg(long, value_name = "FILE", requires = "report", conflicts_with = "cases")]
    readme: Option<PathBuf>,
    /// A case such as fft/c2c/f64/1024/1, a prefix of built-in ones such as blas/gemm, or all
    #[arg(required_unless_present = "report", value_name = "CASE")]
    cases: Vec<String>,
}

fn main() -> ExitCode {
    // SAFETY: no other thread has started.
    unsafe { shorten_spinning() };
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            eprintln!("compare: {cause:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    if let [results, folder] = &options.report[..] {
        return write_report(results, folder, options.readme.as_deref());
    }
    let mut arena = options.arena.open()?;
    if options.only_first_call {
        ensure!(arena.kind() == "cuda", "this process found no GPU");
        println!("{}", first_call(&arena, &options.cases[0])?.as_secs_f64());
        return Ok(());
    }
    if options.alone || !options.peers.is_empty() {
        arena = arena.with_rivals(Rivals::Only(options.peers.clone()));
    }
    let baseline = options.against.as_deref().map(Baseline::read).transpose()?;
    let cases = Vec::from_iter(options.cases.iter().flat_map(|name| expand(&arena, name)));
    let results = time_cases(options, &arena, &cases)?;
    if let Some(baseline) = baseline {
        print!("\n{}", baseline.slowdowns(&results, options.noise)?);
    }
    ensure!(results.len() == cases.len(), "{} of the cases failed", cases.len() - results.len());
    for peer in &options.peers {
        let has_entered = |result: &Measurement| result.planning_seconds.contains_key(peer);
        ensure!(results.iter().any(has_entered), "no case was timed with a peer named {peer:?}");
    }
    Ok(())
}

/// Prints and records each result as it comes, and returns those of the cases that did not fail.
fn time_cases(options: &Options, arena: &Arena, cases: &[&str]) -> Result<Vec<Measurement>> {
    let mut json = JsonLines::open(options.json.as_deref())?;
    let command = format!("compare {} {}", arena.options(), options.cases.join(" "));
    println!("{}", arena.hardware());
    let mut first_calls = time_first_calls(options, arena, cases)?.into_iter();
    let start = if first_calls.len() > 0 { "first call" } else { "planning" };
    println!(
        "{:<44} {:>9} {:>6} {:>9} {:>7} {start:>10}  peers",
        "case", "time", "ratio", "floor", "error"
    );
    let mut results = Vec::new();
    for (number, case) in (1..).zip(cases) {
        // A row starts before its case does, to show how far a long run has come.
        print!("{:>7} {case:<36} ", format!("{number}/{}", cases.len()));
        stdout().flush()?;
        let first_call = first_calls.next().transpose().context("the first call");
        let outcome = measure(arena, case).and_then(|result| {
            Ok(Measurement { command: command.clone(), first_call_seconds: first_call?, ..result })
        });
        match outcome {
            Ok(result) => {
                print_figures(&result);
                json.append(&result)?;
                results.push(result);
            }
            Err(cause) => {
                println!("failed");
                eprintln!("{case}: {cause:#}");
            }
        }
    }
    Ok(results)
}

/// One outcome for each case, or none at all where first calls are not timed.
fn time_first_calls(options: &Options, arena: &Arena, cases: &[&str]) -> Result<Vec<Result<f64>>> {
    if arena.kind() != "cuda" || options.no_first_call {
        return Ok(Vec::new());
    }
    println!("Timing the first calls, each in a new process");
    let program = std::env::current_exe()?;
    first_calls(cases, |case| {
        let mut command = Command::new(&program);
        command.args(options.arena.device_arguments()).args(["--only-first-call", "--", case]);
        command
    })
}

fn print_figures(result: &Measurement) {
    let ratio = result.ratio().map_or("-".into(), |ratio| format!("{ratio:.2}"));
    let timed = |(name, &seconds)| format!("{name} {}", duration(seconds));
    let peers: Vec<_> = (result.peers.iter().map(timed))
        .chain(result.others.iter().map(|other| format!("not counted: {}", timed(other))))
        .chain(result.missing.iter().map(|peer| format!("missing: {peer}")))
        .collect();
    let start = result.first_call_seconds.unwrap_or(result.planning_seconds["warpmath"]);
    let [time, floor, start] = [result.seconds, result.floor_seconds, start].map(duration);
    println!(
        "{time:>9} {ratio:>6} {floor:>9} {:>7.0e} {start:>10}  {}",
        result.error,
        peers.join(", ")
    );
    if let Some(note) = &result.note {
        println!("        {note}");
    }
    for (peer, note) in &result.peer_notes {
        println!("        {peer}: {note}");
    }
}
