//! The layout of a tile: the lines that a block keeps in shared memory, padded against bank
//! conflicts.

use super::tuning::MIN_RUN_BYTES;
use super::{Algorithm, GpuModel, Method};

/// The bytes that all banks of shared memory give at once.
const BANK_ROW_BYTES: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tile {
    pub algorithm: Algorithm,
    pub lines: usize,
    /// For loads and for stores: true if neighbouring threads take neighbouring lines.
    pub across: [bool; 2],
    /// For loads and for stores: true if the points are copied through shared memory, and false if
    /// the first or last pass accesses global memory itself.
    pub staged: [bool; 2],
    /// The distance between the points of a butterfly of the first pass.
    pub pitch: usize,
    /// The distance between two lines.
    pub line_pitch: usize,
}

impl Tile {
    pub fn new(model: GpuModel, algorithm: Algorithm, lines: usize, across: [bool; 2]) -> Self {
        let (points, radices) = (algorithm.points(), &algorithm.radices);
        let is_short = |side: usize, radix: usize| {
            !across[side] && points / radix * model.value_bytes < MIN_RUN_BYTES
        };
        let staged = match algorithm.method {
            Method::CooleyTukey => {
                // A single pass cannot both load along its lines and store across them.
                let changes_direction = radices.len() == 1 && across[0] != across[1];
                [
                    is_short(0, radices[0]) || changes_direction,
                    is_short(1, radices[radices.len() - 1]),
                ]
            }
            Method::Rader => [true; 2],
            Method::Bluestein => [false; 2],
        };
        let (first, spare) = (radices[0], usize::from(algorithm.method == Method::Rader));
        let banks = BANK_ROW_BYTES / model.value_bytes;
        let mut tile = Self { algorithm, lines, across, staged, pitch: 0, line_pitch: 0 };
        // Padding may cost a sixteenth of a long line.
        let most_pad = (points / first / 16 + 1).min(banks - 1);
        let pads = (0..=most_pad)
            .flat_map(|pad| (0..banks.min(lines * lines)).map(move |line_pad| (pad, line_pad)));
        let pitches = pads.map(|(pad, line_pad)| {
            let pitch = points / first + pad;
            (pitch, first * pitch + spare + line_pad)
        });
        (tile.pitch, tile.line_pitch) = pitches
            .min_by_key(|&pitches| (tile.conflicts(banks, pitches), pitches.1))
            .expect("no padding is a choice");
        tile
    }

    /// The size of the tile in complex numbers, with its padding.
    pub fn slots(&self) -> usize {
        self.lines * self.line_pitch
    }

    /// A measure of the bank conflicts with these pitches: how many accesses the first threads need
    /// to reach a point in each pass. It follows `Tile::pass` in `cooley_tukey.cuh`.
    fn conflicts(&self, banks: usize, (pitch, line_pitch): (usize, usize)) -> usize {
        let (radices, points) = (&self.algorithm.radices, self.algorithm.points());
        let accesses = |pass: usize| {
            let across = self.across[usize::from(pass > 0 || self.staged[0])];
            let count = points / radices[pass];
            let slot = |task: usize| {
                let (line, mut index) = if across {
                    (task % self.lines, task / self.lines)
                } else {
                    (task / count, task % count)
                };
                let (mut slot, mut below) = (line * line_pitch, points);
                for (axis, radix) in radices[..pass].iter().enumerate() {
                    below /= radix;
                    slot += index % radix * if axis == 0 { pitch } else { below };
                    index /= radix;
                }
                slot + index
            };
            let tasks = (self.lines * count).min(128);
            let worst = |first: usize| {
                let mut uses = [0; 16];
                (first..tasks.min(first + banks)).for_each(|task| uses[slot(task) % banks] += 1);
                uses.into_iter().fold(0, usize::max)
            };
            (0..tasks).step_by(banks).map(worst).sum::<usize>() * 1024 / tasks
        };
        (0..radices.len()).map(accesses).sum()
    }
}
