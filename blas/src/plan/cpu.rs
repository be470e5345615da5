//! Chooses the CPU's tiles, blocks and layouts. The numbers that it goes by are in [`tuning`].

pub(crate) mod tuning;

use warpmath_simt::{CACHE_LINE, Float, Lanes, Warp};

use crate::engine::{Factorisation, GemmTask, Matrix};
use tuning::*;

/// The part of `c` that the microkernel keeps in registers: `MR` by `NR` in BLIS's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MicroTile {
    pub rows: usize,
    /// The width, in registers.
    pub registers: usize,
}

impl MicroTile {
    /// The tile of large products, whose width divides [`WIDEST_TILE`].
    #[inline(always)]
    pub fn largest<T: Float, W: Warp>() -> Self {
        Self::for_warp::<T, W>(MAX_BLOCK_ROWS, 16 * WIDEST_TILE)
    }

    /// True if the sums, a row of `b` and an entry of `a` fit in `available` registers. The
    /// compiler spills unless one is to spare.
    pub const fn fits(self, available: usize) -> bool {
        (self.rows + 1) * self.registers + 1 < available
    }

    /// True if copies of this one tile cover `m` rows and `n` columns.
    #[inline]
    pub fn divides(self, m: usize, n: usize, lanes: usize) -> bool {
        let width = self.registers * lanes;
        (m == self.rows || m.is_multiple_of(self.rows)) && (n <= width || n.is_multiple_of(width))
    }

    /// The tile for `m` rows of `n` columns of `T`, among those that are compiled for `W`.
    #[inline(always)]
    pub fn for_warp<T: Float, W: Warp>(m: usize, n: usize) -> Self {
        let width = n.div_ceil(Lanes::<T, W>::COUNT);
        if W::HAS_FIXED_SIZE_KERNELS {
            return Self::new(m, width, W::REGISTERS);
        }
        let rows = if m >= GENERAL_TILE_ROWS { GENERAL_TILE_ROWS } else { 1 };
        Self { rows, registers: width.min(GENERAL_TILE_REGISTERS) }
    }

    /// True if a microkernel for this tile is compiled for `W`.
    pub const fn exists<W: Warp>(self) -> bool {
        if !W::HAS_FIXED_SIZE_KERNELS {
            return matches!(self.rows, 1 | GENERAL_TILE_ROWS)
                && self.registers <= GENERAL_TILE_REGISTERS;
        }
        self.fits(W::REGISTERS) && (self.registers < MAX_TILE_REGISTERS || W::REGISTERS > 16)
    }

    /// A tile for `m` rows of `width` registers that leaves no thin remainder: one with fewer than
    /// eight sums waits on the latency of its FMAs.
    #[inline]
    fn new(m: usize, width: usize, available: usize) -> Self {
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

/// True if a product of reals of this `size` needs no blocking.
#[inline]
pub(crate) fn is_small([m, n, k]: [usize; 3], size: usize) -> bool {
    (m * k).max(k * n).max(m * n) <= SMALL_MATRIX_BYTES / size
}

/// How a kernel that factorises fills its lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PanelLayout {
    /// Each lane has a matrix.
    Compact,
    /// The lanes run down the columns of one tall panel.
    Spread,
    /// The lanes run along the rows of one matrix.
    ByRows,
    /// The lanes run down the columns of one panel, which one thread keeps in its cache.
    ByColumns,
}

impl PanelLayout {
    /// The layout for `count` matrices with the rows of `a`.
    #[inline]
    pub fn new(kind: Factorisation, a: &Matrix, count: usize) -> Self {
        let (is_batch, rows) = (count >= MIN_COMPACT_BATCH, a.rows());
        match kind {
            _ if is_batch && rows <= MAX_COMPACT_ORDER => Self::Compact,
            Factorisation::Cholesky if rows <= MAX_UNROLLED_CHOLESKY => Self::Compact,
            Factorisation::Cholesky => Self::ByRows,
            Factorisation::Lu if rows <= MAX_LONE_LU => Self::ByRows,
            Factorisation::Lu if cached_columns(a) > 0 => Self::ByColumns,
            _ => Self::Spread,
        }
    }
}

/// The most columns with the rows of `a` that one thread factorises in its cache, or 0 if those
/// would be fewer than in a spread panel.
#[inline]
fn cached_columns(a: &Matrix) -> usize {
    let most = MAX_CACHED_PANEL_BYTES / (a.rows() * a.element().size());
    (most / MAX_PANEL_COLUMNS * MAX_PANEL_COLUMNS).min(MAX_CACHED_COLUMNS)
}

/// True if `trsm` and `trmm` work with the lanes along the rows of `b`, a matrix at a time.
pub(crate) fn solves_by_rows(b: &Matrix, count: usize) -> bool {
    let is_compact = count >= MIN_COMPACT_BATCH && b.rows() <= CPU_LIMITS.applied_rows;
    !is_compact && b.columns() >= MIN_SOLVED_COLUMNS && b.rows() >= MIN_SOLVED_ROWS
}

/// True if the rows of `a` are contiguous, and near enough to use most sets of the caches.
#[inline]
pub(crate) fn are_rows_near(a: &Matrix) -> bool {
    a.strides().column == 1 && a.strides().row.unsigned_abs() * a.element().size() <= MAX_NEAR_PITCH
}

/// The distance between rows of so many `reals` of this `size` in scratch. It is an odd number of
/// cache lines, so that a walk down the rows uses every set of the cache.
pub(crate) fn padded_pitch(reals: usize, size: usize) -> usize {
    ((reals * size).div_ceil(CACHE_LINE) | 1) * CACHE_LINE / size
}

/// True if `count` systems with solutions like `x` go through all their steps in one kernel.
pub(crate) fn takes_fused_solve(x: &Matrix, count: usize) -> bool {
    let most =
        if count >= MIN_COMPACT_BATCH { [MAX_COMPACT_ORDER; 2] } else { MAX_LONE_FUSED_SOLVE };
    x.rows() <= most[0] && x.columns() <= most[1]
}

/// The most columns that the unblocked factorisation takes, in `count` matrices with the rows of
/// `a`.
pub(crate) fn cpu_panel_columns(kind: Factorisation, a: &Matrix, count: usize) -> usize {
    match PanelLayout::new(kind, a, count) {
        PanelLayout::Compact => MAX_COMPACT_ORDER,
        PanelLayout::ByRows if kind == Factorisation::Cholesky => MAX_LONE_CHOLESKY / a.parts(),
        PanelLayout::ByRows => MAX_LONE_LU,
        PanelLayout::ByColumns => cached_columns(a),
        PanelLayout::Spread => (MAX_PANEL_BYTES / (a.rows() * a.element().size()).max(1))
            .clamp(MAX_PANEL_COLUMNS / 2, MAX_PANEL_COLUMNS),
    }
}

/// The width of the panels, if one matrix is large enough to gain by look-ahead.
pub(crate) fn cpu_look_ahead_columns(kind: Factorisation, a: &Matrix) -> Option<usize> {
    let widths = match kind {
        Factorisation::Lu => LU_WIDTHS,
        Factorisation::Cholesky => CHOLESKY_WIDTHS,
        Factorisation::Qr => QR_WIDTHS,
    };
    let order = a.rows().min(a.columns()) * a.parts();
    if a.rows() > MAX_LOOK_AHEAD_ASPECT * a.columns() {
        return None;
    }
    widths.iter().rfind(|&&[least, _]| order >= least).map(|&[_, width]| width / a.parts())
}

/// The most real columns in a strip of a trailing update, for reals of this `size`.
pub(crate) fn strip_columns([m, n, k]: [usize; 3], size: usize, threads: usize) -> usize {
    let cached = packed_strip_bytes() / (k.max(MIN_STRIP_DEPTH) * size);
    let balanced = m.div_ceil(TRAILING_ROWS) * n / (TRAILING_BLOCKS_PER_THREAD * threads);
    (cached.min(balanced) / WIDEST_TILE).max(1) * WIDEST_TILE
}

/// The steps of `k` in each partial product, if `c` alone would leave most threads idle.
pub(crate) fn cpu_split_k(product: &GemmTask) -> Option<usize> {
    let [m, n, k] = product.sizes();
    let is_narrow = (m * n).saturating_mul(product.batch.count()) <= SPLIT_K_ENTRIES;
    (is_narrow && k >= 2 * SPLIT_K_UNIT)
        .then(|| k.div_ceil(MAX_K_PARTS).next_multiple_of(SPLIT_K_UNIT))
}

/// The cache blocking of Goto's algorithm, with BLIS's names. Only `kc` affects the order of sums.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blocking {
    /// The rows and columns of `c` in one block of the grid. The columns are `NC`.
    pub block: [usize; 2],
    /// The rows of `a` that are packed at a time, to stay in the second-level cache.
    pub mc: usize,
    /// The steps of `k` that are packed at a time.
    pub kc: usize,
}

impl Blocking {
    /// The blocking for `count` products of reals of this `size`, with so many `lanes`.
    pub fn new(
        [m, n, k]: [usize; 3],
        count: usize,
        [size, lanes]: [usize; 2],
        threads: usize,
    ) -> Self {
        let least = [m.div_ceil(MAX_BLOCK_ROWS), n.div_ceil(MAX_BLOCK_ROW_BYTES / size)];
        // Each block packs its own parts of `a` and `b`, so blocks are cut only to occupy threads.
        let has_one_each = threads == 1 || count == 1 && m * n < threads * MAX_SINGLE_BLOCK_ENTRIES;
        let wanted = (if has_one_each { threads } else { 2 * threads }).div_ceil(count);
        let blocks = (least[0]..=least[0].max(wanted)).map(|down| {
            let across = (wanted / down).max(least[1]);
            let rows = m.div_ceil(down).next_multiple_of(BLOCK_ROW_UNIT);
            [rows, n.div_ceil(across).next_multiple_of(BLOCK_REGISTER_UNIT * lanes)]
        });
        let time = |&[rows, columns]: &[usize; 2]| {
            let rounds = (count * m.div_ceil(rows) * n.div_ceil(columns)).div_ceil(threads);
            let (rows, columns) = (rows.min(m), columns.min(n));
            rounds.saturating_mul(rows * columns + PACKING_COST * (rows + columns))
        };
        // Of equally fast block shapes, the last is the widest, and so shares the fewest cache lines.
        let block = blocks.rev().min_by_key(time).expect("there is a choice");
        // An even `kc` keeps the parts of a complex entry together.
        let kc = k.div_ceil(k.div_ceil(MAX_KC).max(1)).max(1).next_multiple_of(2);
        let mc = (packed_a_bytes() / (MAX_KC * size) / MAX_TILE_ROWS).max(1) * MAX_TILE_ROWS;
        Self { block, mc: block[0].min(mc), kc }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tile_fits_its_matrix_and_the_registers() {
        for available in [16, 32] {
            for (m, width) in (1..100).flat_map(|m| (1..30).map(move |width| (m, width))) {
                let tile = MicroTile::new(m, width, available);
                assert!(tile.fits(available) && tile.rows <= m.min(MAX_TILE_ROWS), "{m} x {width}");
                assert!(tile.registers <= width.min(MAX_TILE_REGISTERS), "{m} x {width}");
            }
        }
    }

    #[test]
    fn common_sizes_leave_no_thin_remainder() {
        assert_eq!(MicroTile::new(8, 2, 16), MicroTile { rows: 4, registers: 2 });
        assert_eq!(MicroTile::new(24, 6, 16), MicroTile { rows: 4, registers: 2 });
        assert_eq!(MicroTile::new(12, 3, 16), MicroTile { rows: 3, registers: 3 });
        assert_eq!(MicroTile::new(1000, 250, 16), MicroTile { rows: 6, registers: 2 });
        assert_eq!(MicroTile::new(1000, 128, 32), MicroTile { rows: 6, registers: 4 });
    }
}
