//! Outside files, against the values that SciPy gave for them.

use std::fs;

use warpmath_sparse::device::{Complex64, Device, ErrorKind, Result};
use warpmath_sparse::{Csr, Jacobi, Matrix, Solver};
use warpmath_test_support::{data_folder, hardware};

/// Checks a product with `x` by its norm and a weighted sum, as `expected.tsv` lists them.
fn assert_checksums(path: &str, y: &[Complex64], [norm, re, im]: [f64; 3]) {
    let weighted = y.iter().enumerate().map(|(i, y)| y * (1.0 + (i % 5) as f64 / 4.0));
    let (sum, size) =
        weighted.fold((Complex64::ZERO, 0.0), |(sum, size), term| (sum + term, size + term.norm()));
    assert!(
        (y.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt() - norm).abs() <= 1e-13 * norm,
        "{path}"
    );
    assert!((sum - Complex64::new(re, im)).norm() <= 1e-13 * size, "{path}");
}

#[test]
#[ignore = "needs WARPMATH_TEST_DATA"]
fn every_valid_file_gives_its_expected_values() -> Result<()> {
    let table = fs::read_to_string(data_folder().join("expected.tsv")).unwrap();
    assert!(table.lines().count() > 17);
    for line in table.lines().skip(1) {
        let [name, rows, columns, field, _, entries, norm, re, im] =
            line.split('\t').collect::<Vec<_>>()[..]
        else {
            panic!("{line}")
        };
        let [rows, columns, entries] =
            [rows, columns, entries].map(|count| count.parse::<usize>().unwrap());
        let (path, checksums) =
            (data_folder().join(name), [norm, re, im].map(|sum| sum.parse().unwrap()));
        let x: Vec<f64> = (0..columns).map(|j| 1.0 + (j % 7) as f64 / 8.0).collect();

        let complex = Csr::<Complex64>::read_matrix_market(&path)?;
        assert_eq!((complex.shape(), complex.nnz()), ([rows, columns], entries), "{name}");
        let mut y = vec![Complex64::ZERO; rows];
        complex.triplets().for_each(|(row, column, value)| y[row] += value * x[column]);
        assert_checksums(name, &y, checksums);

        for dev in hardware() {
            let complex_x = dev.upload(&Vec::from_iter(x.iter().map(Complex64::from)))?;
            let mut y = dev.full(rows, Complex64::from(f64::NAN))?;
            Matrix::new(&dev, &complex)?.spmv(
                Complex64::ONE,
                &complex_x,
                Complex64::ZERO,
                &mut y,
            )?;
            assert_checksums(name, &y.to_vec()?, checksums);
            if field == "complex" {
                continue;
            }
            let mut y = dev.full(rows, f64::NAN)?;
            Matrix::new(&dev, &Csr::read_matrix_market(&path)?)?.spmv(
                1.0,
                &dev.upload(&x)?,
                0.0,
                &mut y,
            )?;
            assert_checksums(
                name,
                &y.to_vec()?.into_iter().map(Complex64::from).collect::<Vec<_>>(),
                checksums,
            );
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs WARPMATH_TEST_DATA"]
fn every_invalid_file_is_refused_with_its_line_and_cause() {
    let faults = [
        ("fmm_invalid_bad_banner", 1, "banner"),
        ("fmm_invalid_bad_banner_2", 1, "banner"),
        ("fmm_invalid_bad_format", 1, "format is"),
        ("fmm_invalid_bad_object", 1, "object is"),
        ("fmm_invalid_bad_value", 3, "expected a number"),
        ("fmm_invalid_bad_value_2", 1, "vector"),
        ("fmm_invalid_bad_value_4", 1, "vector"),
        ("fmm_invalid_dimensions_out_of_range_1", 3, "number of rows"),
        ("fmm_invalid_dimensions_out_of_range_3", 3, "number of entries"),
        ("fmm_invalid_indices_out_of_range_1", 5, "expected 1 to 7"),
        ("fmm_invalid_indices_out_of_range_3", 5, "row is 0"),
        ("fmm_invalid_indices_out_of_range_4", 6, "column is 0"),
        ("fmm_invalid_indices_out_of_range_6", 6, "column is"),
        ("fmm_invalid_matrix_coord_too_long", 7, "more entries"),
        ("fmm_invalid_truncated_header_2", 1, "expected the symmetry"),
        ("fmm_invalid_truncated_line_1", 5, "expected the value"),
        ("fmm_invalid_truncated_lines", 4, "ends after 2 entries"),
        ("fmm_overflow_dim_gt_int64", 2, "the limit is"),
        ("lagraph_mangled1", 1, "object is"),
        ("lagraph_mangled11", 5, "column is"),
        ("lagraph_mangled12", 5, "expected the value"),
        ("lagraph_mangled3", 1, "field is"),
        ("lagraph_mangled5", 1, "cannot be hermitian"),
        ("lagraph_mangled9", 4, "must be square"),
        ("lagraph_mangled_format", 1, "cannot be a pattern"),
        ("russell_bad_many_lines", 5, "more entries"),
        ("russell_bad_many_lines_complex", 5, "more entries"),
        ("russell_bad_missing_data_complex", 3, "ends after 0 entries"),
        ("russell_bad_symmetric_rectangular", 2, "must be square"),
        ("russell_bad_wrong_dims", 2, "ends after 0 entries"),
        ("russell_bad_wrong_dims_complex", 2, "ends after 0 entries"),
        ("scipy_bad_number_of_array_header_fields", 2, "follows the size"),
        ("scipy_bad_number_of_coordinate_header_fields", 2, "follows the size"),
        ("sprs_not_enough_entries", 33, "ends after 8 entries"),
    ];
    let folder = data_folder().join("mtx-format/invalid");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), faults.len());
    for (name, line, cause) in faults {
        let Err(error) = Csr::<Complex64>::read_matrix_market(folder.join(format!("{name}.mtx")))
        else {
            panic!("{name} was read")
        };
        assert!(matches!(error.kind(), ErrorKind::Parse | ErrorKind::TooLarge), "{error}");
        let message = error.to_string();
        let reason = message.split_once(&format!(", line {line}: ")).map(|(_, reason)| reason);
        assert!(reason.is_some_and(|reason| reason.contains(cause)), "{error}");
    }
}

/// The most iterations that GMRES or BiCGSTAB may take, in percent of SciPy's.
///
/// In a few solves the count depends on rounding, which differs between devices. Their comments
/// give its range in 30 to 60 runs with the last bits of `b` changed at random.
fn most_percent(path: &str, method: &str, preconditioner: &str) -> usize {
    match (path, method, preconditioner) {
        // 86 to 163
        ("matrices/sherman5.mtx.gz", "bicgstab", "none") => 200,
        // 78 to 145
        ("matrices/orsirr_1.mtx.gz", "gmres30", "none") => 175,
        // 83 to 132, and 64 to 115 with Jacobi
        ("matrices/orsirr_1.mtx.gz", "bicgstab", _) => 150,
        (_, "bicgstab", _) => 120,
        _ => 110,
    }
}

#[test]
#[ignore = "needs WARPMATH_TEST_DATA"]
fn what_scipy_solves_converges_in_about_as_many_iterations() -> Result<()> {
    let table = fs::read_to_string(data_folder().join("solves.tsv")).unwrap();
    // SciPy only just solves adder_dcop_05 within its limit, so rounding decides.
    let is_solved = |line: &&str| line.contains("\tconverged\t") && !line.contains("adder_dcop_05");
    let lines = Vec::from_iter(table.lines().filter(is_solved));
    assert!(lines.len() >= 19);
    for line in lines {
        let [name, _, method, preconditioner, _, listed, _] =
            line.split('\t').collect::<Vec<_>>()[..]
        else {
            panic!("{line}")
        };
        let listed: usize = listed.parse().unwrap();
        let (solver, allowed) = match method {
            "cg" => (Solver::cg(), listed - listed / 10..=listed + listed / 10),
            "bicgstab" => {
                (Solver::bicgstab(), 1..=listed * most_percent(name, method, preconditioner) / 100)
            }
            "gmres30" => {
                (Solver::gmres(30), 1..=listed * most_percent(name, method, preconditioner) / 100)
            }
            _ => panic!("{line}"),
        };
        let mut solver = solver.max_iterations(3 * listed);
        let csr = Csr::<f64>::read_matrix_market(data_folder().join(name))?;
        let mut b = vec![0.0; csr.shape()[0]];
        csr.triplets().for_each(|(row, _, value)| b[row] += value);
        for dev in &hardware() {
            println!("{line} on {}", dev.info().name);
            let (matrix, mut x) = (Matrix::new(dev, &csr)?, dev.zeros(b.len())?);
            let (run, right) = (solver.with(&matrix), dev.upload(&b)?);
            let report = match preconditioner {
                "jacobi" => run.preconditioner(&Jacobi::new(dev, &csr)?).solve(dev, &right, &mut x),
                _ => run.solve(dev, &right, &mut x),
            }?;
            println!("  {report:?}");
            assert!(allowed.contains(&report.iterations), "{report:?}");
            let (x, mut residual) = (x.to_vec()?, b.clone());
            csr.triplets().for_each(|(row, column, value)| residual[row] -= value * x[column]);
            let norm =
                |vector: &[f64]| vector.iter().map(|value| value * value).sum::<f64>().sqrt();
            assert!(norm(&residual) <= 1.01e-8 * norm(&b), "{report:?}");
        }
    }
    Ok(())
}
