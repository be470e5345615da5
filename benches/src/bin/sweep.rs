//! Times a range of sizes against the best peer.

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use warpmath_benches::{
    ArenaOptions, Duel, JsonLines, Lengths, Ratios, Sweep, SweepResult, duration, shorten_spinning,
};

const ROUNDS: NonZero<usize> = NonZero::new(3).unwrap();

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
    #[arg(long, value_name = "N", default_value_t = ROUNDS)]
    rounds: NonZero<usize>,
    /// Appends the whole sweep as one line of JSON, unless a case fails
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

impl Options {
    /// The options that choose the work, without those that have their defaults.
    fn work(&self) -> String {
        let lengths = Vec::from_iter(self.lengths.iter().map(Lengths::to_string)).join(",");
        let words = [
            Some(format!("--case '{}' --lengths {lengths}", self.case)),
            (self.step.get() > 1).then(|| format!("--step {}", self.step)),
            Some(format!("--megabytes {}", self.megabytes)),
            self.peer.as_ref().map(|peer| format!("--peer {peer}")),
            (self.rounds != ROUNDS).then(|| format!("--rounds {}", self.rounds)),
        ];
        Vec::from_iter(words.into_iter().flatten()).join(" ")
    }
}

fn main() -> ExitCode {
    // SAFETY: no other thread has started.
    unsafe { shorten_spinning() };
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
    let command = format!("sweep {} {}", arena.options(), options.work());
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
        match sweep.measure(&arena, length) {
            Ok(duel) => {
                print_row(&case, &duel);
                duels.push(duel);
            }
            Err(cause) => {
                eprintln!("{case}: {cause:#}");
                failures += 1;
            }
        }
    }
    print_summary(&sweep, &duels)?;
    ensure!(failures == 0, "{failures} of the cases failed");
    json.append(&SweepResult {
        case: sweep.template,
        device: arena.kind().into(),
        hardware: arena.hardware(),
        threads: arena.threads(),
        command,
        sweep: duels,
    })
}

fn print_row(case: &str, duel: &Duel) {
    let [ours, peer] = [duel.seconds, duel.peer_seconds].map(f64::from).map(duration);
    println!("{case:<36} {ours:>9} {peer:>9} {:>6.2}  {}", duel.ratio(), duel.peer);
}

fn print_summary(sweep: &Sweep, duels: &[Duel]) -> Result<()> {
    let Some(ratios) = Ratios::of(duels.iter().map(Duel::ratio)) else { return Ok(()) };
    let (count, mean) = (ratios.count(), ratios.geometric_mean());
    println!("\nThe geometric mean of {count} ratios is {mean:.3}. The lowest:");
    let mut duels = Vec::from_iter(duels);
    duels.sort_by(|a, b| a.ratio().total_cmp(&b.ratio()));
    for duel in duels.into_iter().take(5) {
        print_row(&sweep.case(duel.length)?, duel);
    }
    Ok(())
}
