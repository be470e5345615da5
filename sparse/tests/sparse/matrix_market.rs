//! The reader, on files that the tests write.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use warpmath_sparse::Csr;
use warpmath_sparse::device::{Complex64, ErrorKind, Result, Scalar};
use warpmath_test_support::assert_error;

const BANNER: &str = "%%MatrixMarket matrix coordinate real general\n";

fn read<T: Scalar>(contents: impl AsRef<[u8]>) -> Result<Csr<T>> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(contents.as_ref()).unwrap();
    Csr::read_matrix_market(file.path())
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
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
fn a_fault_is_reported_with_its_line_and_cause() {
    let faulty = |body: &str, words: &[&str]| {
        assert_error(read::<f32>(format!("{BANNER}{body}")), ErrorKind::Parse, words)
    };
    faulty("2 2 1\n1 1 1,5", &["line 3", "\"1,5\"", "decimal point"]);
    faulty("2 2 1\n%\n0 1 1", &["line 4", "counts from 1"]);
    faulty("2 2 1\n1 3 1", &["line 3", "column", "1 to 2"]);
    faulty("2 2 1\n1 1", &["line 3", "expected a value"]);
    faulty("2 2 1\n1 1 2 3", &["line 3", "\"3\" follows"]);
    faulty("2 2 1\n1 1 1e39", &["line 3", "too large for f32"]);
    faulty("2 2 1\n1 1 1\n2 2 1", &["line 4", "more entries"]);
    faulty("2 2 10000000000\n1 1 1", &["line 3", "ends after 1 entries"]);
    assert_error(read::<f64>(BANNER.replace('\n', "\r1 1 0")), ErrorKind::Parse, &["CRLF"]);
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
        read::<f64>(format!("{BANNER}3000000000 1 0")),
        ErrorKind::TooLarge,
        &["line 2", "2147483647"],
    );
    assert_error(
        read::<f64>(gzip(&format!("{BANNER}%{}", "x".repeat(2 << 20)))),
        ErrorKind::TooLarge,
        &["line 2", "longer"],
    );
    let whole = gzip(&format!("{BANNER}1 1 1\n1 1 1\n"));
    assert_error(read::<f64>(&whole[..whole.len() - 4]), ErrorKind::Io, &["read_matrix_market"]);
    assert_error(Csr::<f64>::read_matrix_market("no/such.mtx"), ErrorKind::Io, &["no/such.mtx"]);
}
