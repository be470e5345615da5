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
    let [cholesky, lu] = ["Cg with Cholesky: ", "Fgmres with Lu: "];
    for (text, iterative, direct) in [
        (
            "real symmetric\n2 2 3\n1 1 4\n2 1 1\n2 2 3",
            "Cg with Amg: ",
            cholesky,
        ),
        (
            "complex hermitian\n2 2 3\n1 1 4 0\n2 1 1 2\n2 2 3 0",
            "Cg with Amg: ",
            cholesky,
        ),
        (
            "real symmetric\n2 2 3\n1 1 4\n2 1 1\n2 2 -3",
            "Minres with Identity: ",
            lu,
        ),
        (
            "complex symmetric\n2 2 3\n1 1 4 0\n2 1 1 2\n2 2 3 0",
            "BiCgStab with IncompleteLu: ",
            lu,
        ),
        (
            "real general\n2 2 3\n1 1 4\n2 1 1\n2 2 3",
            "BiCgStab with IncompleteLu: ",
            lu,
        ),
        // This matrix has no diagonal to pivot on.
        (
            "real skew-symmetric\n2 2 1\n2 1 1",
            "Gmres with BlockJacobi: ",
            lu,
        ),
        (
            "real general\n2 3 2\n1 1 1\n2 3 2",
            "Lsqr with Identity: ",
            "Lsqr with Identity: ",
        ),
    ] {
        let choice = if cfg!(feature = "direct") {
            direct
        } else {
            iterative
        };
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
    let x = read_matrix_market_vector::<f64>(&files[2])?;
    assert!(x.len() == 2 && (x[0] - 1.0).abs() + (x[1] - 2.0).abs() < 1e-14);
    write_matrix_market_vector(&files[1], &[4.0])?;
    assert!(
        run(&files)
            .unwrap_err()
            .ends_with("b.mtx has 1 values; expected 2")
    );
    Ok(())
}

#[test]
#[cfg(feature = "direct")]
#[ignore = "needs WARPMATH_TEST_DATA"]
fn every_matrix_of_the_collection_is_solved() {
    let folder = warpmath_test_support::data_folder().join("matrices");
    let files = Vec::from_iter(
        folder
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path()),
    );
    assert!(files.len() >= 17);
    // The patterns and the graphs are singular, or have no values.
    for file in files.iter().filter(|file| {
        !["bcsstk33", "ca-", "luxembourg"]
            .iter()
            .any(|name| file.to_string_lossy().contains(name))
    }) {
        let line = run(std::slice::from_ref(file)).unwrap();
        println!("{}: {line}", file.display());
        let residual = line
            .split(", ")
            .nth(1)
            .unwrap()
            .trim_start_matches("relative residual ");
        assert!(residual.parse::<f64>().unwrap() <= 1e-8, "{line}");
    }
}
