//! Projects the speed-up of cases on many cores.

use std::num::NonZero;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;
use warpmath_benches::{Machine, Projection, duration};

/// Projects speed-ups on many cores: divides each case as so many threads would, times each piece
/// alone, and schedules those times.
#[derive(Parser)]
struct Options {
    /// The numbers of threads
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "2,16")]
    threads: Vec<NonZero<usize>>,
    /// The cap on the memory bandwidth of all threads together
    #[arg(long, value_name = "GB/S", default_value = "200")]
    bandwidth: NonZero<u32>,
    /// Lists so many of the steps that keep threads idle the longest
    #[arg(long, value_name = "N", default_value_t = 3)]
    steps: usize,
    /// Whole cases, as `compare` names them
    #[arg(required = true)]
    cases: Vec<String>,
}

fn main() -> ExitCode {
    run(Options::parse()).map_or_else(
        |cause| {
            eprintln!("scaling: {cause:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(options: Options) -> Result<()> {
    let machine = Machine::new(1e9 * f64::from(options.bandwidth.get()))?;
    let threads = Vec::from_iter(options.threads.iter().map(|count| count.get()));
    println!("These speed-ups are projected, with a cap of {} GB/s on memory.", options.bandwidth);
    println!(
        "{:<32} {:>10} {:>7} {:>10} {:>9} {:>11} {:>8}",
        "case", "one thread", "threads", "a launch", "projected", "with memory", "measured"
    );
    for case in &options.cases {
        for projection in machine.project(case, &threads).with_context(|| case.clone())? {
            print(case, &projection, options.steps);
        }
    }
    Ok(())
}

fn text(time: Duration) -> String {
    duration(time.as_secs_f64())
}

fn print(case: &str, projection: &Projection, steps: usize) {
    let &Projection { threads, serial, launch, projected, with_memory, measured, .. } = projection;
    let speed_up = |time| format!("{:.2}", serial.div_duration_f64(time));
    println!(
        "{case:<32} {:>10} {threads:>7} {:>10} {:>9} {:>11} {:>8}",
        text(serial),
        text(launch),
        speed_up(projected),
        speed_up(with_memory),
        measured.map_or("-".into(), speed_up)
    );
    for step in projection.steps.iter().take(steps) {
        let percent = |time: Duration| 100.0 * time.div_duration_f64(projected);
        println!(
            "    {:>3.0}% of the time, {:>3.0}% idle: {} x {}",
            percent(step.time),
            percent(step.idle(threads)),
            step.count,
            step.name
        );
    }
}
