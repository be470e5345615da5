//! Times a range of sizes against the best peer.

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use warpmath_benches::{ArenaOptions, Duel, JsonLines, Lengths, Sweep, duration};

/// Times warpmath against the best peer over many sizes. The ratio is the peer's time over ours.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    arena: ArenaOptions,
    /// A case without its batch, and with {} for the length
    #[arg(long, default_value = "fft/c2c/f64/{}")]
    case: String,
    /// Lengths, and ranges that include both ends, such as 2..512,1009
    #[arg(long, required = true, value_delimiter = ',')]
    lengths: Vec<Lengths>,
    /// Takes every Nth length of each range
    #[arg(long, value_name = "N", default_value = "1")]
    step: NonZero<usize>,
    /// The MiB of input that the batch fills
    #[arg(long, value_name = "N")]
    megabytes: u32,
    /// The one peer to time, such as rustfft, fftw, mkl or cufft [default: all]
    #[arg(long)]
    peer: Option<String>,
    /// Each side keeps the best of N
    #[arg(long, value_name = "N", default_value = "3")]
    rounds: NonZero<usize>,
    /// Appends one line of JSON for each length
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

fn main() -> ExitCode {
    run(Options::parse()).map_or_else(
        |cause| {
            eprintln!("sweep: {cause:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(options: Options) -> Result<()> {
    let arena = options.arena.open()?;
    let mut json = JsonLines::open(options.json.as_deref())?;
    let sweep = Sweep {
        template: options.case,
        bytes: (options.megabytes as usize) << 20,
        peer: options.peer,
        rounds: options.rounds.get(),
    };
    println!("{}", arena.hardware());
    println!("{:<36} {:>9} {:>9} {:>6}", "case", "time", "peer", "ratio");

    let (mut duels, mut failures) = (Vec::new(), 0);
    for length in Lengths::every(options.step.get(), &options.lengths) {
        let case = sweep.case(length)?;
        match sweep.measure(&arena, &case) {
            Ok(duel) => {
                print_row(&duel);
                json.append(&duel)?;
                duels.push(duel);
            }
            Err(cause) => {
                eprintln!("{case}: {cause:#}");
                failures += 1;
            }
        }
    }
    if !duels.is_empty() {
        print_summary(duels);
    }
    ensure!(failures == 0, "{failures} of the cases failed");
    Ok(())
}

fn print_row(duel: &Duel) {
    let [ours, peer] = [duel.seconds, duel.peer_seconds].map(duration);
    println!("{:<36} {ours:>9} {peer:>9} {:>6.2}  {}", duel.case, duel.ratio, duel.peer);
}

fn print_summary(mut duels: Vec<Duel>) {
    let mean = duels.iter().map(|duel| duel.ratio.ln()).sum::<f64>() / duels.len() as f64;
    println!("\nThe geometric mean of {} ratios is {:.3}. The lowest:", duels.len(), mean.exp());
    duels.sort_by(|a, b| a.ratio.total_cmp(&b.ratio));
    duels.iter().take(5).for_each(print_row);
}
