//! Runs the example `solve` on small files.

use std::path::PathBuf;

use warpmath::sparse::{Csr, read_matrix_market_vector, write_matrix_market_vector};

// Examples are formatted by the workspace's settings, not by this folder's.
#[rustfmt::skip]
#[expect(dead_code, reason = "the tests take the place of its `main`")]
#[path = "../examples/solve.rs"]
mod example;

/// Solves a coordinate file in which `text` follows the first words of the banner. Returns the
/// last line of the report, or the error.
fn solve(text: &str) -> Result<String, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("%%MatrixMarket matrix coordinate {text}\n")).unwrap();
    run(&[file.path().into()])
}

fn run(files: &[PathBuf]) -> Result<String, String> {
    let mut report = Vec::new();
    example::run(files, &mut report).map_err(|cause| cause.to_string())?;
    let report = String::from_utf8(report).unwrap();
    Ok(report.lines().last().unwrap().to_owned())
}

#[test]
fn the_method_suits_the_matrix() {
    for (text, choice) in [
        (
            "real symmetric\n2 2 3\n1 1 4\n2 1 1\n2 2 3",
            "Cg with IncompleteCholesky: ",
        ),
        (
            "complex hermitian\n2 2 3\n1 1 4 0\n2 1 1 2\n2 2 3 0",
            "Cg with IncompleteCholesky: ",
        ),
        (
            "complex symmetric\n2 2 3\n1 1 4 0\n2 1 1 2\n2 2 3 0",
            "BiCgStab with IncompleteLu: ",
        ),
        (
            "real general\n2 2 3\n1 1 4\n2 1 1\n2 2 3",
            "BiCgStab with IncompleteLu: ",
        ),
        // This matrix has no diagonal to precondition with, and BiCGSTAB breaks down at once.
        ("real skew-symmetric\n2 2 1\n2 1 1", "Gmres with Identity: "),
    ] {
        let line = solve(text).unwrap();
        assert!(
            line.starts_with(choice) && line.contains("iterations, relative residual"),
            "{text}: {line}"
        );
    }
}

#[test]
fn bad_input_gives_one_line_with_the_cause() {
    for (outcome, words) in [
        (run(&[]), "expected a Matrix Market file"),
        (run(&["no/such/file.mtx".into()]), "no/such/file.mtx"),
        (solve("real general\n2 2 1\n1 1 one"), "line 3"),
        (solve("real general\n2 3 1\n1 1 1"), "2 x 3"),
    ] {
        let cause = outcome.unwrap_err();
        assert!(cause.contains(words) && !cause.contains('\n'), "{cause}");
    }
}

#[test]
fn a_right_hand_side_is_read_and_the_solution_written() -> warpmath::Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let files = ["a.mtx", "b.mtx", "x.mtx.gz"].map(|name| folder.path().join(name));
    Csr::from_triplets([2, 2], [(0, 0, 2.0), (0, 1, 1.0), (1, 1, 4.0)])?
        .write_matrix_market(&files[0])?;
    write_matrix_market_vector(&files[1], &[4.0, 8.0])?;
    run(&files).unwrap();
    assert_eq!(read_matrix_market_vector::<f64>(&files[2])?, [1.0, 2.0]);
    write_matrix_market_vector(&files[1], &[4.0])?;
    assert!(
        run(&files)
            .unwrap_err()
            .ends_with("b.mtx has 1 values; expected 2")
    );
    Ok(())
}
