//! Files of many chunks, on several numbers of threads.

use std::collections::BTreeMap;
use std::io::{self, Read};

use warpmath_sparse::Csr;
use warpmath_sparse::device::{ErrorKind, Result};
use warpmath_test_support::{RngExt, assert_error, seeded};

use super::{BANNER, read};

const SIDE: usize = 300;
/// With the padding, a file has about 4 MB: several batches for one thread, and two for three.
const ENTRIES: usize = 40_000;
const PADDING: &str = " % a remark that makes the file longer, and takes next to no time to skip\n";

fn on_one_and_three_threads(check: impl Fn() + Sync) {
    for threads in [1, 3] {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(&check);
    }
}

/// Entries on and below the diagonal, in no order, with many duplicates.
fn random_entries() -> Vec<(usize, usize, f32)> {
    let random = &mut seeded(1);
    let entry = |_| {
        let row = random.random_range(0..SIDE);
        (row, random.random_range(0..=row), random.random())
    };
    (0..ENTRIES).map(entry).collect()
}

/// Entry `i` is on line `3 + 2 i`, and a blank line follows it.
fn lines(entries: &[(usize, usize, f32)]) -> Vec<String> {
    entries
        .iter()
        .map(|(row, column, value)| format!("{} {} {value}", row + 1, column + 1))
        .collect()
}

fn file(symmetry: &str, promised: usize, lines: &[String]) -> String {
    let body = lines.join(&format!("{PADDING}\n"));
    format!("{}{SIDE} {SIDE} {promised}\n{body}", BANNER.replace("general", symmetry))
}

#[test]
fn duplicates_are_summed_in_the_order_of_the_file() {
    let mut by_row = random_entries();
    by_row.sort_by_key(|&(row, ..)| row);
    for (symmetry, entries) in
        [("general", by_row), ("general", random_entries()), ("symmetric", random_entries())]
    {
        let mut sums = BTreeMap::new();
        for &(row, column, value) in &entries {
            *sums.entry((row, column)).or_insert(0.0) += value;
            if symmetry == "symmetric" && row != column {
                *sums.entry((column, row)).or_insert(0.0) += value;
            }
        }
        let text = file(symmetry, ENTRIES, &lines(&entries));
        on_one_and_three_threads(|| {
            let expected = sums.iter().map(|(&(row, column), &sum)| (row, column, sum));
            assert!(read::<f32>(&text).unwrap().triplets().eq(expected));
        });
    }
}

#[test]
fn an_array_keeps_its_places_across_chunks() -> Result<()> {
    let places = (0..200).flat_map(|column| (column..200).map(move |row| (row, column)));
    let body: String = places.map(|(row, column)| format!("{row}{column:03}{PADDING}")).collect();
    let csr = read::<f64>(format!("%%MatrixMarket matrix array real symmetric\n200 200\n{body}"))?;
    assert_eq!(csr.nnz(), 200 * 200);
    assert!(csr.triplets().all(|(i, j, value)| value == (1000 * i.max(j) + i.min(j)) as f64));
    Ok(())
}

#[test]
fn the_first_fault_is_the_one_reported() {
    let refused = |text: String, entry: usize, cause: &str| {
        let line = format!("line {}:", 3 + 2 * entry);
        on_one_and_three_threads(|| {
            assert_error(read::<f32>(&text), ErrorKind::Parse, &[&line, cause]);
        });
    };
    let mut lines = lines(&random_entries());
    refused(file("general", ENTRIES + 1, &lines), ENTRIES - 1, "ends after 40000 entries");
    (lines[5], lines[35_000]) = ("7 2 1".into(), "2 7 -1".into());
    refused(file("symmetric", ENTRIES, &lines), 35_000, "(2, 7) is -1.0");
    for entry in (25_000..ENTRIES).step_by(500) {
        lines[entry] = format!("1 1 word{entry}");
    }
    refused(file("general", ENTRIES, &lines), 25_000, "word25000");
    refused(file("general", 24_999, &lines), 24_999, "more entries");
}

#[test]
fn a_failed_read_comes_after_the_faults_before_it() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("unplugged"))
        }
    }
    let read = |lines: &[String]| {
        Csr::<f32>::read_matrix_market_from(
            file("general", ENTRIES, lines).as_bytes().chain(Broken),
        )
    };
    let mut lines = lines(&random_entries()[..10_001]);
    lines[10_000] = "1 1 2e".into();
    assert_error(read(&lines), ErrorKind::Io, &["line 20003:", "unplugged"]);
    lines[9_999] = "1 1 word".into();
    assert_error(read(&lines), ErrorKind::Parse, &["line 20001:", "word"]);
}

#[test]
fn a_line_may_have_one_mebibyte_wherever_it_is() {
    for blank_lines in [0, 300_000] {
        let with_line_of = |len: usize| {
            let (before, blanks) = ("\n".repeat(blank_lines), " ".repeat(len - "1 1 5\n".len()));
            read::<f32>(format!("{BANNER}1 1 2\n{before}1 1{blanks} 5\n1 1 2"))
        };
        assert_eq!(with_line_of(1 << 20).unwrap().values(), [7.0]);
        let line = format!("line {}:", 3 + blank_lines);
        assert_error(with_line_of((1 << 20) + 1), ErrorKind::TooLarge, &[&line, "1048576"]);
    }
}
