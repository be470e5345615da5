//! The reader and the writer, on files that the tests make.

mod long_files;
mod mutations;
#[cfg(target_os = "linux")]
mod subprocess;
mod writer;

use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use warpmath_sparse::device::{Complex64, ErrorKind, Result, Scalar};
use warpmath_sparse::{Csr, read_matrix_market_vector, write_matrix_market_vector};
use warpmath_test_support::{RngExt, assert_error, seeded};

const BANNER: &str = "%%MatrixMarket matrix coordinate real general\n";

fn read<T: Scalar>(contents: impl AsRef<[u8]>) -> Result<Csr<T>> {
    Csr::read_matrix_market_from(contents.as_ref())
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// Gives one byte at a time, and is interrupted before each.
struct Trickle<'a>(&'a [u8], bool);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1 = !self.1;
        if self.1 {
            Err(io::ErrorKind::Interrupted.into())
        } else {
            (&mut self.0).take(1).read(buffer)
        }
    }
}

#[test]
fn files_as_people_save_them_read_like_a_clean_one() -> Result<()> {
    let clean = format!("{BANNER}2 3 2\n1 3 150\n2 1 -0.5\n");
    let variants: [Vec<u8>; _] = [
        clean.clone().into(),
        gzip(&clean),
        [gzip(&clean[..50]), gzip(&clean[50..])].concat(),
        clean.replace('\n', "\r\n").into(),
        clean.replace(' ', " \t ").replace('\n', " \n\n").into(),
        clean.trim_end().to_uppercase().into(),
        clean[1..].into(),
        format!("\u{feff}{clean}").into(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("\n{BANNER}2 3 2\n+1 3 1.5D+02 % a note\n% another\n2 1 -.5\n% the end").into(),
        [BANNER.as_bytes(), b"% caf\xe9\n", &clean.as_bytes()[BANNER.len()..]].concat(),
    ];
    for variant in variants {
        assert!(
            read::<f64>(&variant)?.triplets().eq([(0, 2, 150.0), (1, 0, -0.5)]),
            "{}",
            variant.escape_ascii()
        );
        assert_eq!(Csr::<f64>::read_matrix_market_from(Trickle(&variant, false))?, read(&clean)?);
    }
    Ok(())
}

#[test]
fn every_kind_of_storage_is_expanded() -> Result<()> {
    let values = |kind: &str, body: &str| {
        read::<f32>(format!("%%MatrixMarket matrix {kind}\n{body}")).unwrap().values().to_vec()
    };
    assert_eq!(values("coordinate pattern symmetric", "2 2 2\n1 1\n2 1"), [1.0; 3]);
    assert_eq!(values("coordinate integer skew-symmetric", "2 2 1\n2 1 3"), [-3.0, 3.0]);
    assert_eq!(values("array real general", "2 2\n1\n2\n3\n4"), [1.0, 3.0, 2.0, 4.0]);
    assert_eq!(values("array real symmetric", "2 2\n1\n2\n3"), [1.0, 2.0, 2.0, 3.0]);
    assert_eq!(values("array real skew-symmetric", "2 2\n5"), [0.0, -5.0, 5.0, 0.0]);
    let hermitian =
        read::<Complex64>("%%MatrixMarket matrix coordinate complex hermitian\n2 2 1\n2 1 3 4")?;
    assert_eq!(hermitian.values(), [Complex64::new(3.0, -4.0), Complex64::new(3.0, 4.0)]);
    Ok(())
}

#[test]
fn symmetry_takes_each_pair_once_on_either_side() -> Result<()> {
    let file = |kind: &str, body: &str| format!("%%MatrixMarket matrix coordinate {kind}\n{body}");
    let lower = read::<f64>(file("real skew-symmetric", "3 3 2\n2 1 5\n3 2 7"))?;
    for body in ["3 3 2\n1 2 -5\n2 3 -7", "3 3 2\n2 1 5\n2 3 -7", "3 3 3\n2 1 5\n2 3 -3\n2 3 -4"] {
        assert_eq!(read::<f64>(file("real skew-symmetric", body))?, lower);
    }
    Ok(())
}

#[test]
fn both_triangles_are_read_as_listed_if_they_agree() -> Result<()> {
    let with = |kind: String, lines: &[String]| {
        let (count, body) = (lines.len(), lines.join("\n"));
        read::<Complex64>(format!("%%MatrixMarket matrix coordinate {kind}\n3 3 {count}\n{body}"))
    };
    for (field, symmetry, below, above) in [
        ("real", "symmetric", "5", "5.0"),
        ("integer", "skew-symmetric", "5", "-5"),
        ("real", "hermitian", "-0", "0"),
        ("complex", "symmetric", "1 2", "1 2"),
        ("complex", "skew-symmetric", "1 2", "-1 -2"),
        ("complex", "hermitian", "1 2", "1 -2"),
        ("pattern", "symmetric", "", ""),
    ] {
        let line = |place: &str| {
            format!("{place} {}", if place[..1] < place[2..] { above } else { below })
        };
        let read = |symmetry, places: &[&str]| {
            with(format!("{field} {symmetry}"), &Vec::from_iter(places.iter().map(|at| line(at))))
        };
        let whole = ["1 2", "2 1", "2 2", "3 1", "2 3", "1 3", "3 2"];
        let expected = read("general", &whole)?;
        // All pairs, some of them, and none.
        for places in [&whole[..], &whole[..6], &whole[..5], &whole[1..5]] {
            assert_eq!(read(symmetry, places)?, expected, "{field} {symmetry}: {places:?}");
        }
        let twice = ["2 1", "1 2", "1 2", "2 1"];
        assert_eq!(read(symmetry, &twice)?, read("general", &twice)?);
    }
    let lines = ["2 1 nan", "1 2 nan", "3 1 2", "1 3 5", "3 1 3"].map(String::from);
    let csr = with("real symmetric".into(), &lines)?;
    assert!(csr.get(0, 1).unwrap().is_nan() && csr.get(2, 0) == Some(5.0.into()));
    Ok(())
}

#[test]
fn triangles_that_disagree_are_refused_with_the_entry() {
    for (kind, body, words) in [
        ("real symmetric", "2 1 5\n3 2 7\n2 3 7.5\n1 2 4", ["line 5", "(2, 3) is 7.5", "(3, 2)"]),
        ("real skew-symmetric", "2 1 5\n1 2 5", ["line 4", "(1, 2) is 5.0", "expected -5.0"]),
        ("complex hermitian", "1 2 1 2\n2 1 1 2", ["line 4", "(2, 1)", "expected 1.0 -2.0"]),
        ("complex symmetric", "2 1 1 2\n1 2 1 -2", ["line 4", "(1, 2)", "general"]),
        ("real symmetric", "2 1 5\n1 2 5\n2 1 5", ["line 4", "is 5.0", "is 10.0"]),
        ("real symmetric", "2 1 nan\n1 2 0", ["line 4", "is 0.0", "is NaN"]),
    ] {
        let count = body.lines().count();
        let text = format!("%%MatrixMarket matrix coordinate {kind}\n3 3 {count}\n{body}");
        assert_error(read::<Complex64>(text), ErrorKind::Parse, &words);
    }
}

#[test]
fn values_are_rounded_once_as_the_standard_library_rounds_them() -> Result<()> {
    // The first is just above the middle of two `f32`s, and its `f64` is that middle.
    let special =
        ["1.00000005960464477539062500001", "-0", "+.5", "5.", "-INF", "Infinity", "1e-999"];
    let mut words: Vec<_> = special.map(String::from).into();
    let random = &mut seeded(1);
    words.extend((0..2000).map(|i| {
        let value = random.random_range(-1.0..1.0) * 10f64.powi(random.random_range(-46..38));
        let digits = random.random_range(0..30);
        if i % 2 == 0 { format!("{value:.digits$e}") } else { format!("{value:.digits$}") }
    }));
    let text = format!(
        "%%MatrixMarket matrix array real general\n1 {}\n{}",
        words.len(),
        words.join("\n")
    );
    let (single, double) = (read::<f32>(&text)?, read::<f64>(&text)?);
    assert_ne!(single.values()[0], double.values()[0] as f32);
    for (i, word) in words.iter().enumerate() {
        assert_eq!(single.values()[i].to_bits(), word.parse::<f32>().unwrap().to_bits(), "{word}");
        assert_eq!(double.values()[i].to_bits(), word.parse::<f64>().unwrap().to_bits(), "{word}");
    }
    Ok(())
}

#[test]
fn a_fault_is_reported_with_its_line_and_cause() {
    let faulty = |body: &str, words: &[&str]| {
        assert_error(read::<f32>(format!("{BANNER}{body}")), ErrorKind::Parse, words)
    };
    faulty("2 2 1\n1 1 1,5", &["line 3", "\"1,5\"", "decimal point"]);
    faulty("2 2 1\n%\n0 1 1", &["line 4", "counts from 1"]);
    faulty("2 2 1\n1 3 1", &["line 3", "column", "1 to 2"]);
    faulty("2 2 1\n1 1\n5", &["line 3", "expected the value"]);
    faulty("2 2 1\n1 1.0 1 % not an index", &["line 3", "\"1.0\"", "whole number"]);
    faulty("2 2 1\n4294967297 1 1", &["line 3", "row", "1 to 2"]);
    for value in ["--1", "-+1", "-", "1e", "1.5.2", "1-2", "0x10", "infx"] {
        faulty(&format!("2 2 1\n1 1 {value}\n"), &["line 3", value, "expected a number"]);
    }
    faulty("2 2 1\n1 1 2 3", &["line 3", "\"3\" follows"]);
    faulty("2 2 1\n1 1 1e39", &["line 3", "too large for f32"]);
    faulty("2 2 1\n1 1 1\n2 2 1", &["line 4", "more entries"]);
    faulty("2 2 10000000000\n1 1 1", &["line 3", "ends after 1 entries"]);
    assert_error(read::<f64>(BANNER.replace('\n', "\r1 1 0")), ErrorKind::Parse, &["CRLF"]);
    let tar = gzip(&format!("{:\0<512}{BANNER}1 1 0\n", "bus/bus.mtx"));
    assert_error(read::<f64>(tar), ErrorKind::Parse, &["line 1", "unpack"]);
    assert_error(read::<f64>(b"BZh91AY&SY\r\xc1"), ErrorKind::Parse, &["BZh", "%%MatrixMarket"]);
    assert_error(read::<f64>(BANNER.replace(' ', "\u{a0}")), ErrorKind::Parse, &["\\u{a0}"]);
    assert_error(read::<f64>(""), ErrorKind::Parse, &["empty"]);
    assert_error(read::<f64>("2 2 0"), ErrorKind::Parse, &["line 1", "%%MatrixMarket"]);
    assert_error(
        read::<f64>(BANNER.replace("real", "complex")),
        ErrorKind::Parse,
        &["line 1", "Complex<f64>"],
    );
}

#[test]
fn limits_and_unreadable_files_are_reported() {
    assert_error(
        read::<f64>(format!("{BANNER}268435457 1 0")),
        ErrorKind::TooLarge,
        &["line 2", "rows", "268435456"],
    );
    assert_error(
        read::<f64>(format!("{BANNER}1 2147483648 0")),
        ErrorKind::TooLarge,
        &["line 2", "columns", "2147483647"],
    );
    let widest = read::<f64>(format!("{BANNER}1 2147483647 1\n1 2147483647 5")).unwrap();
    assert_eq!(widest.columns(), [2147483646]);
    assert_error(
        read::<f64>(gzip(&format!("{BANNER}%{}", "x".repeat(2 << 20)))),
        ErrorKind::TooLarge,
        &["line 2", "longer"],
    );
    let whole = gzip(&format!("{BANNER}1 1 1\n1 1 1\n"));
    assert_error(read::<f64>(&whole[..whole.len() - 4]), ErrorKind::Io, &["read_matrix_market"]);
    assert_error(Csr::<f64>::read_matrix_market("no/such.mtx"), ErrorKind::Io, &["no/such.mtx"]);
}

#[test]
fn a_long_number_is_read_or_refused_whatever_memory_is_left() {
    let (banner, digits) = ("%%MatrixMarket matrix coordinate real general", 100_000);
    let text = format!("{banner}\n1 1 1\n1 1 +2.{}D1\n", "0".repeat(digits));
    let read = || Csr::<f64>::read_matrix_market_from(text.as_bytes());
    let mut last_refusal = String::new();
    for count in 0.. {
        match warpmath_test_support::with_ration(count, digits, read) {
            Ok(csr) => {
                assert_eq!(csr.values(), [20.0]);
                break;
            }
            Err(cause) => {
                assert_eq!(cause.kind(), ErrorKind::OutOfMemory);
                last_refusal = cause.to_string();
            }
        }
    }
    assert!(last_refusal.contains("a number"), "{last_refusal}");
}

#[test]
fn a_vector_reads_from_a_row_or_a_column_and_survives_writing() -> Result<()> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |text: String| {
        std::fs::write(file.path(), text).unwrap();
        read_matrix_market_vector::<f64>(file.path())
    };
    assert_eq!(read(format!("{BANNER}1 3 1\n1 2 4.5\n"))?, [0.0, 4.5, 0.0]);
    assert_eq!(
        read(BANNER.replace("coordinate", "array") + "3 1\n1\n0\n-2e3\n")?,
        [1.0, 0.0, -2e3]
    );
    assert_error(read(format!("{BANNER}2 3 0\n")), ErrorKind::Shape, &["2 x 3", "one column"]);

    let values = [Complex64::new(0.1, -1e-310), Complex64::ZERO, Complex64::new(f64::MAX, 3.0)];
    write_matrix_market_vector(file.path(), &values)?;
    assert!(
        std::fs::read_to_string(file.path())
            .unwrap()
            .starts_with("%%MatrixMarket matrix array complex general\n3 1\n")
    );
    assert_eq!(read_matrix_market_vector::<Complex64>(file.path())?, values);
    Ok(())
}
