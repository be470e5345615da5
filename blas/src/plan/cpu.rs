//! Tile and block sizes for the CPU.

use super::{Factorisation, Matrix, Task};
use crate::engine::Limits;

pub(crate) const LIMITS: Limits = Limits {
    applied_rows: 32,
    masked_rows: 48,
    short_sum: 16,
    // A product already adds its terms in blocks of 256.
    long_sum: 64 * 256,
    shared_columns: 256,
    slab_bytes: 256 << 10,
    workspace_bytes: 256 << 10,
};

/// The tallest and the widest tile that the microkernel has.
pub(crate) const MAX_TILE_ROWS: usize = 6;
pub(crate) const MAX_TILE_REGISTERS: usize = 4;

/// A product whose matrices are all this small is multiplied where it lies.
const SMALL_MATRIX_BYTES: usize = 48 << 10;

/// A larger panel would be read from memory for each column, by one thread.
const PANEL_BYTES: usize = 4 << 20;

/// The part of `c` that the microkernel keeps in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tile {
    pub rows: usize,
    /// Its width.
    pub registers: usize,
}

impl Tile {
    /// Whether the sums, a row of `b` and an entry of `a` fit a warp with `available` registers.
    /// The compiler spills unless one is to spare.
    pub const fn fits(self, available: usize) -> bool {
        (self.rows + 1) * self.registers + 1 < available
    }

    /// Whether copies of it cover `m` rows and `n` columns.
    #[inline]
    pub fn divides(self, m: usize, n: usize, lanes: usize) -> bool {
        let width = self.registers * lanes;
        (m == self.rows || m.is_multiple_of(self.rows)) && (n <= width || n.is_multiple_of(width))
    }

    /// A tile for `m` rows of `width` registers that leaves no thin remainder: one with fewer than
    /// eight sums waits on the latency of its FMAs.
    #[inline]
    pub fn new(m: usize, width: usize, available: usize) -> Self {
        let roomy = available > 16;
        let registers = match width {
            ..=3 => width,
            _ if roomy && width % 4 != 1 && width != 6 => 4,
            _ if roomy => 3,
            _ => 2,
        };
        if !(Self { rows: MAX_TILE_ROWS, registers }).fits(available) {
            return Self { rows: m.min(MAX_TILE_ROWS / 2), registers };
        }
        let leaves_little = |rows: &usize| (1..4).contains(&(m % rows));
        let rows = match m {
            _ if m <= MAX_TILE_ROWS => m,
            _ if m > 64 => MAX_TILE_ROWS,
            7 => 4,
            // With few registers, short sums lose more between tall tiles than they gain in them.
            ..60 if !roomy && width.is_multiple_of(2) && m.is_multiple_of(4) => 4,
            // A second kind of tile would cost so few rows more than it gains.
            _ if m < 24 && m.is_multiple_of(4) && !m.is_multiple_of(6) => 4,
            _ => (4..=MAX_TILE_ROWS).rev().find(|rows| !leaves_little(rows)).unwrap_or(5),
        };
        Self { rows, registers }
    }
}

#[inline]
pub(crate) fn is_small([m, n, k]: [usize; 3], size: usize) -> bool {
    (m * k).max(k * n).max(m * n) <= SMALL_MATRIX_BYTES / size
}

/// Whether a factorisation gives each matrix a lane. Otherwise it spreads rows across the lanes.
pub(crate) fn is_in_lanes(kind: Factorisation, a: &Matrix, count: usize) -> bool {
    kind == Factorisation::Cholesky || count >= 3 && a.rows() <= 64
}

/// Whether systems with solutions like `x` go through all their steps in the lanes. Lanes without a
/// system are idle.
pub(crate) fn solves_at_once(x: &Matrix, count: usize) -> bool {
    let most = if count >= 3 { [64, 64] } else { [16, 4] };
    x.rows() <= most[0] && x.columns() <= most[1]
}

pub(crate) fn panel_columns(kind: Factorisation, a: &Matrix, count: usize) -> usize {
    if count >= 3 && is_in_lanes(kind, a, count) {
        return 64;
    }
    (PANEL_BYTES / (a.rows() * a.element.size()).max(1)).clamp(1, 16)
}

/// A `c` that is one block, and a few of them at most, would leave most threads idle.
pub(crate) fn part_of_k(product: &Task<3>) -> Option<usize> {
    const PART: usize = 4096;
    let [m, n, k] = product.sizes();
    let is_narrow = (m * n).saturating_mul(product.batch.count()) <= 128 * 128;
    (is_narrow && k >= 2 * PART).then(|| k.div_ceil(64).next_multiple_of(PART))
}

/// How a large product is cut up. Only `depth` affects the order of the sums.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blocking {
    /// The rows and columns of `c` in one block of the grid.
    pub block: [usize; 2],
    /// The rows of `a` that are packed at a time, to stay in the second-level cache.
    pub packed_rows: usize,
    /// The steps of `k` that are packed at a time, so that a strip of `b` stays in the first.
    pub depth: usize,
}

impl Blocking {
    pub fn new([m, n, k]: [usize; 3], count: usize, size: usize, threads: usize) -> Self {
        // Multiples of the common tiles, in rows and in lanes.
        const UNITS: [usize; 2] = [12, 64];
        let sides = [m, n];
        let mut cuts = [m.div_ceil(1024), n.div_ceil(8192 / size)];
        // Each block packs its own parts of `a` and `b`, so blocks are cut only to occupy threads.
        // A thread with one very large block could not pass work on to a faster one.
        let wanted = if threads.is_power_of_two() && count == 1 && m * n < threads << 20 {
            threads
        } else {
            (2 * threads - 1).div_ceil(count)
        };
        while cuts[0] * cuts[1] < wanted {
            let longer = usize::from(sides[1] / cuts[1] > sides[0] / cuts[0]);
            if sides[longer] / cuts[longer] < 128 {
                break;
            }
            cuts[longer] *= 2;
        }
        let block =
            [0, 1].map(|axis| sides[axis].div_ceil(cuts[axis]).next_multiple_of(UNITS[axis]));
        // An even depth keeps the parts of a complex entry together.
        let depth = k.div_ceil(k.div_ceil(256).max(1)).max(1).next_multiple_of(2);
        Self { block, packed_rows: block[0].min(768 / size), depth }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tile_fits_its_matrix_and_the_registers() {
        for available in [16, 32] {
            for (m, width) in (1..100).flat_map(|m| (1..30).map(move |width| (m, width))) {
                let tile = Tile::new(m, width, available);
                assert!(tile.fits(available) && tile.rows <= m.min(MAX_TILE_ROWS), "{m} x {width}");
                assert!(tile.registers <= width.min(MAX_TILE_REGISTERS), "{m} x {width}");
            }
        }
    }

    #[test]
    fn common_sizes_leave_no_thin_remainder() {
        assert_eq!(Tile::new(8, 2, 16), Tile { rows: 4, registers: 2 });
        assert_eq!(Tile::new(24, 6, 16), Tile { rows: 4, registers: 2 });
        assert_eq!(Tile::new(12, 3, 16), Tile { rows: 3, registers: 3 });
        assert_eq!(Tile::new(1000, 250, 16), Tile { rows: 6, registers: 2 });
        assert_eq!(Tile::new(1000, 128, 32), Tile { rows: 6, registers: 4 });
    }
}
