//! Bad arguments are refused by name, before anything is written.

use std::error::Error;
use std::io::{self, Read};

use warpmath_sparse::device::ErrorKind::{InvalidArgument, Io, Shape, Singular, WrongDevice};
use warpmath_sparse::device::{Array, Complex32, Complex64, Cpu, Device, Result, bf16};
use warpmath_sparse::{
    BlockJacobi, Chebyshev, Csr, IncompleteCholesky, IncompleteLu, Jacobi, Matrix, Solver,
    Triangular,
};
use warpmath_test_support::{assert_error, devices, gpu};

use crate::harness::entries::Entries;
use crate::harness::problem::METHODS;

fn identity(n: usize) -> Csr<f64> {
    Entries::diagonal(vec![Complex64::ONE; n]).csr()
}

fn oblong() -> Csr<f64> {
    Csr::from_triplets([2, 3], [(0, 0, 1.0), (1, 1, 1.0), (0, 0, 2.0)]).unwrap()
}

#[track_caller]
fn assert_untouched(output: &Array<f64>) {
    assert!(output.to_vec().unwrap().iter().all(|&value| value == 7.0));
}

#[test]
fn products_refuse_wrong_shapes() -> Result<()> {
    for dev in devices() {
        let mut a = Matrix::new(&dev, &oblong())?;
        let [mut two, mut three, mut block] =
            [&[2][..], &[3], &[2, 4]].map(|shape| dev.full(shape, 7.0).unwrap());
        let x = |shape: &[usize]| dev.zeros::<f64>(shape).unwrap();
        for (outcome, words) in [
            (a.spmv(1.0, &x(&[2]), 0.0, &mut two), &["spmv", "`x`", "[2]", "[3]"][..]),
            (a.spmv(1.0, &x(&[3]), 0.0, &mut three), &["spmv", "`y`", "[3]", "[2]"]),
            (a.spmv(1.0, &x(&[3, 4]), 0.0, &mut block), &["spmv", "4]"]),
            (a.spmv_transposed(1.0, &x(&[3]), 0.0, &mut three), &["spmv_transposed", "`x`", "[2]"]),
            (a.spmv_adjoint(1.0, &x(&[2]), 0.0, &mut two), &["spmv_adjoint", "`y`", "[3]"]),
            (a.spmm(1.0, &x(&[2, 4]), 0.0, &mut block), &["spmm", "`x`", "[2, 4]"]),
            (a.spmm(1.0, &x(&[3, 5]), 0.0, &mut block), &["spmm", "5]", "4]"]),
            (a.spmm(1.0, &x(&[3]), 0.0, &mut two), &["spmm", "`x`", "[3]"]),
            (a.set_values(&[5.0; 3]), &["set_values", "[3]", "[2]"]),
        ] {
            assert_error(outcome, Shape, words);
        }
        [&two, &three, &block].into_iter().for_each(assert_untouched);
        // The values are as they were, with the duplicates summed.
        a.spmv(1.0, &three, 0.0, &mut two)?;
        assert_eq!(two.to_vec()?, [21.0, 7.0]);
    }
    Ok(())
}

#[test]
fn storage_is_an_ieee_type_no_wider_than_the_arithmetic() -> Result<()> {
    let (cpu, real, complex) =
        (&Cpu::new(), oblong(), Csr::<Complex32>::from_triplets([1, 1], [])?);
    assert_error(
        Matrix::builder(&complex).stored_as::<f64>().build(cpu),
        InvalidArgument,
        &["f64"],
    );
    assert_error(Matrix::builder(&real).stored_as::<bf16>().build(cpu), InvalidArgument, &["bf16"]);
    let same = Matrix::builder(&real).stored_as::<f64>().build(cpu)?;
    assert_eq!(same.bytes(), Matrix::new(cpu, &real)?.bytes());
    Ok(())
}

#[test]
fn a_bad_pivot_is_refused_with_its_row() {
    let ones = Entries::diagonal([Complex64::ONE; 200]);
    let with_pivot = |pivot: f64| ones.map(|i, _, one| if i == 137 { pivot.into() } else { one });
    let mut spoilt = ones.clone();
    spoilt.list.extend([(137, 20, f64::NAN.into()), (20, 137, Complex64::ONE)]);
    let [zero, missing, negative, spoilt] =
        [with_pivot(0.0), ones.filter(|i, _| i != 137), with_pivot(-1.0), spoilt]
            .map(|a| a.csr::<f64>());
    for dev in &devices() {
        for (csr, kind, words) in [
            (&zero, Singular, &["row 137"][..]),
            (&missing, Singular, &["row 137"]),
            (&oblong(), Shape, &["2", "3"]),
        ] {
            assert_error(Triangular::lower(dev, csr), kind, words);
            assert_error(Triangular::upper(dev, csr), kind, words);
            assert_error(Jacobi::new(dev, csr), kind, words);
            assert_error(IncompleteLu::new(dev, csr), kind, words);
            assert_error(IncompleteCholesky::new(dev, csr), kind, words);
        }
        assert_error(Triangular::unit_upper(dev, &oblong()), Shape, &["2", "3"]);
        assert_error(IncompleteCholesky::coloured(dev, &spoilt), Singular, &["row 137", "finite"]);
        assert_error(IncompleteLu::new(dev, &spoilt), Singular, &["row 137", "finite"]);
        assert_error(Chebyshev::new(dev, &negative, 3), Singular, &["row 137"]);
        assert_error(Chebyshev::new(dev, &zero, 0), InvalidArgument, &["`degree`"]);
        assert_error(BlockJacobi::new(dev, &missing, 4), Singular, &["136..140"]);
        assert_error(BlockJacobi::new(dev, &zero, 257), InvalidArgument, &["`size`"]);
        assert_error(IncompleteCholesky::new(dev, &negative), Singular, &["row 137"]);
        for cause in [
            Triangular::upper(dev, &missing).unwrap_err(),
            Jacobi::new(dev, &zero).unwrap_err(),
            IncompleteLu::coloured(dev, &zero).unwrap_err(),
            IncompleteCholesky::new(dev, &negative).unwrap_err(),
        ] {
            assert_eq!(cause.index(), Some(&[137][..]), "{cause}");
        }
    }
}

#[test]
fn an_io_error_has_its_source() {
    /// Fails with a broken pipe.
    struct Broken;

    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::BrokenPipe.into())
        }
    }

    let folder = tempfile::tempdir().unwrap();
    let absent = folder.path().join("absent/a.mtx");
    let text = b"%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n";
    let read = |len| Csr::<f64>::read_matrix_market_from(text[..len].chain(Broken)).unwrap_err();
    for (cause, expected) in [
        (Csr::<f64>::read_matrix_market(&absent).unwrap_err(), io::ErrorKind::NotFound),
        (identity(2).write_matrix_market(&absent).unwrap_err(), io::ErrorKind::NotFound),
        (
            identity(2).write_matrix_market_to(&mut [0; 9][..]).unwrap_err(),
            io::ErrorKind::WriteZero,
        ),
        (read(0), io::ErrorKind::BrokenPipe),
        (read(20), io::ErrorKind::BrokenPipe),
        (read(text.len()), io::ErrorKind::BrokenPipe),
    ] {
        let source = cause.source().and_then(|source| source.downcast_ref::<io::Error>());
        assert_eq!((cause.kind(), source.map(io::Error::kind)), (Io, Some(expected)), "{cause}");
    }
}

#[test]
fn solves_refuse_wrong_shapes_and_settings() -> Result<()> {
    for dev in &devices() {
        let (a, oblong) = (Matrix::new(dev, &identity(2))?, Matrix::new(dev, &oblong())?);
        let (larger, lower) =
            (Jacobi::new(dev, &identity(3))?, Triangular::lower(dev, &identity(2))?);
        // A zero `b` must not take its short cut before the checks.
        let (b, mut x, mut long) = (dev.zeros(2)?, dev.full(2, 7.0)?, dev.full(3, 7.0)?);
        assert_error(lower.solve(&long, &mut x), Shape, &["`b`", "[3]", "[2]"]);
        assert_error(lower.solve(&b, &mut long), Shape, &["`x`", "[3]", "[2]"]);
        for method in METHODS {
            let mut solver = method.solver();
            assert_error(solver.with(&a).solve(dev, &long, &mut x), Shape, &["`b`", "[3]"]);
            assert_error(solver.with(&a).solve(dev, &b, &mut long), Shape, &["`x`", "[3]"]);
            assert_error(solver.with(&oblong).solve(dev, &b, &mut x), Shape, &["[2, 3]"]);
            let run = solver.with(&a).preconditioner(&larger);
            assert_error(run.solve(dev, &b, &mut x), Shape, &["preconditioner", "[3, 3]"]);
            for tolerance in [-1e-3, f64::NAN] {
                let outcome = method.solver().tolerance(tolerance).with(&a).solve(dev, &b, &mut x);
                assert_error(outcome, InvalidArgument, &["tolerance"]);
            }
        }
        assert_error(
            Solver::gmres(0).with(&a).solve(dev, &b, &mut x),
            InvalidArgument,
            &["restart"],
        );
        [&x, &long].into_iter().for_each(assert_untouched);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU, or GCC for the emulator"]
fn data_on_another_device_is_refused() -> Result<()> {
    let gpu = gpu().map_or_else(|| "emulator".parse(), Ok)?;
    let (cpu, csr) = (Cpu::new().to_any(), identity(2));
    assert_error(Matrix::new(&cpu, &csr)?.set_values(&gpu.zeros(2)?), WrongDevice, &["set_values"]);
    for (dev, other) in [(&cpu, &gpu), (&gpu, &cpu)] {
        let (a, lower) = (Matrix::new(dev, &csr)?, Triangular::lower(dev, &csr)?);
        let (b, mut here, mut there) = (dev.full(2, 1.0)?, dev.full(2, 7.0)?, other.full(2, 7.0)?);
        let (far_a, far_m) = (Matrix::new(other, &csr)?, Jacobi::new(other, &csr)?);
        let (mut block, mut solver) = (dev.full([2, 2], 7.0)?, Solver::cg());
        for (outcome, words) in [
            (a.spmv(1.0, &there, 0.0, &mut here), &["spmv", "`x`"][..]),
            (a.spmv_adjoint(1.0, &b, 0.0, &mut there), &["spmv_adjoint", "`y`"]),
            (a.spmm(1.0, &other.zeros([2, 2])?, 0.0, &mut block), &["spmm", "`x`"]),
            (lower.solve(&there, &mut here), &["`b`"]),
            (lower.solve(&b, &mut there), &["`x`"]),
            (solver.with(&a).solve(dev, &there, &mut here).map(drop), &["`b`"]),
            (solver.with(&a).solve(dev, &b, &mut there).map(drop), &["`x`"]),
            (solver.with(&far_a).solve(dev, &b, &mut here).map(drop), &[]),
            (solver.with(&a).preconditioner(&far_m).solve(dev, &b, &mut here).map(drop), &[]),
        ] {
            assert_error(outcome, WrongDevice, words);
        }
        [&here, &there, &block].into_iter().for_each(assert_untouched);
    }
    Ok(())
}
