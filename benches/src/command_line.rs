//! What the programs share: the choice of device, ranges of lengths, results files and the printing
//! of times.

use std::fmt;
use std::fs::File;
use std::io::Write;
use std::ops::RangeInclusive;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use warpmath::AnyDevice;

use crate::Arena;
use crate::cases::size;

/// The options that choose an [`Arena`].
#[derive(Debug, clap::Args)]
pub struct ArenaOptions {
    /// cpu, cuda or cuda:N [default: WARPMATH_DEVICE, else a GPU if there is one]
    #[arg(long)]
    device: Option<String>,
    /// The threads of each entrant on the CPU [default: all]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

impl ArenaOptions {
    /// The arena that they name.
    pub fn open(&self) -> Result<Arena> {
        Arena::new(self.device.as_deref().map_or_else(AnyDevice::auto, str::parse)?, self.threads)
    }

    /// The arguments that choose the same device in another process.
    pub fn device_arguments(&self) -> impl Iterator<Item = &str> {
        self.device.iter().flat_map(|name| ["--device", name])
    }
}

/// One length, or `FIRST..LAST` with both ends included.
#[derive(Clone, Debug)]
pub struct Lengths(RangeInclusive<usize>);

impl Lengths {
    /// Every `step`th length of each range, from its first.
    pub fn every(step: usize, ranges: &[Self]) -> impl Iterator<Item = usize> {
        ranges.iter().flat_map(move |range| range.0.clone().step_by(step))
    }
}

impl fmt::Display for Lengths {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.0.start(), self.0.end()) {
            (first, last) if first == last => write!(f, "{first}"),
            (first, last) => write!(f, "{first}..{last}"),
        }
    }
}

impl FromStr for Lengths {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let range = size(first)?..=size(last.trim_start_matches('='))?;
        ensure!(!range.is_empty(), "the range {text} is empty");
        Ok(Self(range))
    }
}

/// A results file, if one is wanted.
#[derive(Debug)]
pub struct JsonLines(Option<File>);

impl JsonLines {
    /// Keeps what the file already holds.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let open = |path: &Path| {
            let open = || {
                let mut file = File::options().create(true).append(true).open(path)?;
                // An editor may have left the last line without its end.
                if path.is_file() && std::fs::read(path)?.last().is_some_and(|&last| last != b'\n')
                {
                    file.write_all(b"\n")?;
                }
                anyhow::Ok(file)
            };
            open().with_context(|| path.display().to_string())
        };
        path.map(open).transpose().map(Self)
    }

    /// Writes one line at once, so that a run which is cut short keeps its results.
    pub fn append(&mut self, result: &impl Serialize) -> Result<()> {
        if let Some(file) = &mut self.0 {
            file.write_all((serde_json::to_string(result)? + "\n").as_bytes())?;
        }
        Ok(())
    }
}

/// Four digits and a unit.
pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (unit, name) = units.into_iter().find(|&(unit, _)| seconds >= unit).unwrap_or((1e-9, "ns"));
    let value = seconds / unit;
    format!(
        "{value:.*} {name}",
        if value < 10.0 {
            3
        } else if value < 100.0 {
            2
        } else {
            1
        }
    )
}
