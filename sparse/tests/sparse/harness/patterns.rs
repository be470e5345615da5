//! Patterns that aim at each format.

use std::ops::Range;
use std::sync::LazyLock;

use warpmath_test_support::{Random, RngExt, seeded};

use super::entries::Entries;
use super::{Round, draw};

pub const DIA: &str = "DIA";
pub const NEAR: &str = "SELL-C-sigma with near columns";
pub const GATHERED: &str = "SELL-C-sigma with gathered columns";
pub const FAR: &str = "SELL-C-sigma with 32-bit columns";
pub const CSR_ADAPTIVE: &str = "CSR-adaptive";
pub const ORDERED: &str = "columns in order of use";

/// The rows for which the analysis chooses one format.
const WINDOW: usize = 256;
/// Past 16 bits, and ending within a segment of `x`.
const WIDE: usize = 70_001;

pub struct Pattern {
    pub name: &'static str,
    pub shape: [usize; 2],
    /// In the order of CSR.
    pub places: Vec<(usize, usize)>,
    /// What the analysis must choose, perhaps among others.
    pub formats: &'static [&'static str],
}

impl Pattern {
    /// Columns that are repeated or outside the matrix are left out.
    pub fn new(
        name: &'static str,
        shape: [usize; 2],
        formats: &'static [&'static str],
        columns_of: impl Fn(&mut Random, usize) -> Vec<usize>,
    ) -> Self {
        let (random, mut places) = (&mut seeded(1), Vec::new());
        for row in 0..shape[0] {
            let mut columns = columns_of(random, row);
            columns.sort_unstable();
            columns.dedup();
            places.extend(columns.into_iter().filter(|&j| j < shape[1]).map(|j| (row, j)));
        }
        Self { name, shape, places, formats }
    }

    pub fn entries(&self, random: &mut Random, round: Round) -> Entries {
        let list = self.places.iter().map(|&(i, j)| (i, j, draw(random, round))).collect();
        Entries { shape: self.shape, list }
    }
}

/// Checks that `format` has each of `parts`, and accounts for all `entries`.
#[track_caller]
pub fn assert_format(format: &str, parts: &[&str], entries: usize) {
    for part in parts {
        assert!(format.split("; ").any(|phrase| phrase.starts_with(part)), "no {part}: {format}");
    }
    let count = |phrase: &str| -> Option<usize> {
        phrase.strip_suffix(" entries")?.rsplit_once(": ")?.1.parse().ok()
    };
    assert_eq!(format.split("; ").filter_map(count).sum::<usize>(), entries, "{format}");
}

/// Diagonals with a few holes.
pub fn band(random: &mut Random, row: usize, offsets: &[isize]) -> Vec<usize> {
    let columns = offsets.iter().filter_map(|&offset| row.checked_add_signed(offset));
    columns.filter(|_| random.random_bool(0.98)).collect()
}

pub fn scatter(random: &mut Random, count: Range<usize>, columns: Range<usize>) -> Vec<usize> {
    (0..random.random_range(count)).map(|_| random.random_range(columns.clone())).collect()
}

/// Columns in 40 segments of `x`, from the first to the last, which differ between windows.
fn clusters(random: &mut Random, row: usize, columns: usize) -> Vec<usize> {
    let line = |i: usize| i * ((columns - 1) / 8) / 39 + i % 3 * (row / WINDOW % 50);
    scatter(random, 4..13, 0..320).into_iter().map(|at| 8 * line(at / 8) + at % 8).collect()
}

/// Windows of every kind in turn, one of them empty. After the first turn, all have long rows.
pub fn mixture(rows: usize) -> Pattern {
    let formats = &[DIA, NEAR, GATHERED, FAR, CSR_ADAPTIVE];
    Pattern::new("mixture", [rows, WIDE], formats, |random, row| match row / WINDOW % 5 {
        _ if row % 2000 == 1500 => scatter(random, 4500..5000, 0..WIDE),
        _ if row > 5 * WINDOW && row % 200 == 7 => scatter(random, 300..600, 0..WIDE),
        0 => band(random, row, &[-30, -1, 0, 1, 30, 66_000]),
        1 => scatter(random, 0..13, 66_000..WIDE),
        2 => Vec::new(),
        3 => clusters(random, row, WIDE),
        _ => scatter(random, 0..13, 0..WIDE),
    })
}

pub static MIXTURE: LazyLock<Pattern> = LazyLock::new(|| mixture(10 * WINDOW + 77));

/// Popular columns, far apart in an `x` of 1 MiB, beside windows that keep their own columns.
pub static POPULAR: LazyLock<Pattern> = LazyLock::new(|| {
    let (columns, formats) = ((1 << 18) + 5, &[FAR, CSR_ADAPTIVE, ORDERED]);
    Pattern::new("popular columns", [9000, columns], formats, |random, row| {
        let count = match row / WINDOW {
            1 => return band(random, row, &[0, 1, 200_000]),
            3 => return clusters(random, row, columns),
            _ if row % 1000 == 9 => 2500..3000,
            _ => 15..45,
        };
        let popular = scatter(random, count, 0..9000).into_iter().map(|rank| 29 * rank);
        popular.chain(scatter(random, 0..3, 0..columns)).collect()
    })
});

/// Nearly all columns are empty, so the transposed copy omits those rows. Its other rows lie alone,
/// on diagonals, in a window of short rows, and in one row that is cut into pieces.
pub static HYPERSPARSE: LazyLock<Pattern> = LazyLock::new(|| {
    Pattern::new("hypersparse columns", [2100, 40_001], &[], |random, row| {
        let others = match row / WINDOW {
            0 => band(random, row, &[5120, 5121]),
            1 => scatter(random, 0..4, 20_000..20_400),
            2 => scatter(random, 0..3, 0..40_001),
            _ => Vec::new(),
        };
        [others, vec![30_000]].concat()
    })
});

static OTHERS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let banded = |name, shape, offsets: &[isize]| {
        Pattern::new(name, shape, &[DIA], |random, row| band(random, row, offsets))
    };
    let full = |shape: [usize; 2]| Pattern::new("full", shape, &[], |_, _| (0..shape[1]).collect());
    let mut patterns = vec![
        banded("stencil", [1000, 1000], &[-50, -1, 0, 1, 50]),
        banded("wide stencil", [333, 900], &[0, 7, 600]),
        banded("tall stencil", [901, 300], &[-400, -1, 0]),
        banded("band", [257, 257], &Vec::from_iter(-11..12)),
        Pattern::new("near", [700, 3000], &[NEAR], |random, _| scatter(random, 0..13, 0..3000)),
        Pattern::new("clusters", [545, WIDE], &[GATHERED], |random, i| clusters(random, i, WIDE)),
        // Enough entries that no columns stand out.
        Pattern::new("far", [9001, WIDE], &[FAR], |random, _| scatter(random, 3..13, 0..WIDE)),
        Pattern::new("spans around 16 bits", [5 * WINDOW, WIDE], &[NEAR, FAR], |random, row| {
            let last = 1003 + [60_000, 65_534, 65_535, 65_536, 65_537][row / WINDOW];
            if row % 100 == 0 { vec![1003, last] } else { scatter(random, 1..7, 1003..last) }
        }),
        Pattern::new("rows around each limit", [600, 4200], &[CSR_ADAPTIVE], |random, row| {
            let lengths = [16, 17, 32, 33, 64, 255, 256, 257, 2047, 2048, 2049, 4096, 4097];
            let long = lengths.get(row / 40).filter(|_| row % 40 == 3);
            long.map_or_else(|| scatter(random, 0..40, 0..4200), |&len| (99..99 + len).collect())
        }),
        Pattern::new("half in one row", [3000, 9000], &[CSR_ADAPTIVE], |random, row| {
            if row == 1500 { (0..9000).collect() } else { scatter(random, 3..4, 0..9000) }
        }),
        Pattern::new("runs of empty rows", [9000, 77], &[], |random, row| {
            scatter(random, if row % 3000 / 10 == 250 { 1..30 } else { 0..1 }, 0..77)
        }),
        Pattern::new("no entries", [70, 3], &[], |_, _| Vec::new()),
    ];
    patterns.extend([[0, 0], [0, 5], [5, 0], [1, 1], [700, 1], [1, 700], [35, 301]].map(full));
    patterns
});

pub fn all() -> impl Iterator<Item = &'static Pattern> {
    OTHERS.iter().chain([&*MIXTURE, &*POPULAR, &*HYPERSPARSE])
}
