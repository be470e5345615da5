//! Linear systems, and solves whose reports are checked against the true residual.

use std::ops::ControlFlow;

use warpmath_sparse::device::{AnyDevice, Complex64, Result, Scalar};
use warpmath_sparse::{IncompleteCholesky, IncompleteLu, Jacobi, Matrix, Report, Solver};
use warpmath_test_support::{Layout, RngExt, seeded};

use super::entries::Entries;
use super::patterns::{Pattern, band, scatter};
use super::{Round, Values, draw_all, eps, is_single, place, read, rounded};

/// A dominant diagonal of uneven size, which gives preconditioners something to do. Neighbouring
/// rows share columns, so a factorisation both updates entries and drops fill.
pub fn system(n: usize, hermitian: bool, round: Round) -> Entries {
    let pattern = Pattern::new("system", [n; 2], &[], |random, row| {
        [band(random, row, &[-17, -2, -1, 1, 3, 16]), scatter(random, 0..3, 0..n)].concat()
    });
    let random = &mut seeded(4);
    let mut a = pattern.entries(random, round).filter(|i, j| j < i || j > i && !hermitian);
    if hermitian {
        a.list.extend(a.transposed().map(|_, _, value| value.conj()).list);
    }
    let (mut sums, phase) = (vec![0.1; n], Complex64::new(1.0, if hermitian { 0.0 } else { 0.3 }));
    a.list.iter().for_each(|&(i, _, value)| sums[i] += value.norm());
    a.list.extend(Entries::diagonal(sums.into_iter().map(|sum| phase * sum)).list);
    let scales = Vec::from_iter((0..n).map(|_| random.random_range(1.0..3.0_f64)));
    a.map(|i, j, value| round(value * (scales[i] * scales[j])))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Cg,
    Bicgstab,
    Gmres(usize),
    Fgmres(usize),
    Minres,
}

pub const METHODS: [Method; 5] =
    [Method::Cg, Method::Bicgstab, Method::Gmres(5), Method::Minres, Method::Fgmres(5)];

impl Method {
    pub fn solver<T: Scalar>(self) -> Solver<T> {
        println!("{self:?}");
        match self {
            Self::Cg => Solver::cg(),
            Self::Bicgstab => Solver::bicgstab(),
            Self::Gmres(restart) => Solver::gmres(restart),
            Self::Fgmres(restart) => Solver::fgmres(restart),
            Self::Minres => Solver::minres(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Preconditioner {
    Identity,
    Diagonal,
    Lu,
    Cholesky,
}

#[derive(Clone)]
pub struct Problem {
    pub a: Entries,
    pub b: Values,
    pub start: Values,
    /// The layouts of `b` and `x`.
    pub layouts: [Layout; 2],
    pub preconditioner: Preconditioner,
    /// The iteration at which the callback says `Break`.
    pub break_at: usize,
    /// Without a callback, a GPU runs several iterations between two looks.
    pub has_callback: bool,
}

pub struct Outcome {
    pub result: Result<Report>,
    pub x: Values,
    /// The residuals that the callback was given.
    pub history: Vec<f64>,
}

impl Problem {
    pub fn of(a: Entries, round: Round) -> Self {
        let b = draw_all(&mut seeded(5), round, &a.shape[..1]);
        let (start, layouts) = (Values::zeros(b.shape()), [Layout::RowMajor; 2]);
        // Far beyond any sound solve here: it turns a hang into a failure.
        Self {
            a,
            b,
            start,
            layouts,
            preconditioner: Preconditioner::Identity,
            break_at: 20_000,
            has_callback: true,
        }
    }

    /// A system that `method` can solve. It is Hermitian only for CG and MINRES.
    pub fn suiting<T: Scalar>(method: Method, n: usize) -> Self {
        Self::of(
            system(n, matches!(method, Method::Cg | Method::Minres), rounded::<T>),
            rounded::<T>,
        )
    }

    pub fn run<T: Scalar>(&self, dev: &AnyDevice, solver: &mut Solver<T>) -> Result<Outcome> {
        let (csr, mut history) = (self.a.csr::<T>(), Vec::new());
        let (matrix, b) = (Matrix::new(dev, &csr)?, place::<T>(dev, self.layouts[0], &self.b));
        let mut x = place::<T>(dev, self.layouts[1], &self.start);
        let callback = |report: &Report| {
            history.push(report.relative_residual);
            assert_eq!(report.iterations, history.len(), "iterations come once each, in order");
            if history.len() == self.break_at {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let run = solver.with(&matrix);
        let run = if self.has_callback { run.on_iteration(callback) } else { run };
        let result = match self.preconditioner {
            Preconditioner::Identity => run.solve(dev, &b, &mut x),
            Preconditioner::Diagonal => {
                run.preconditioner(&Jacobi::new(dev, &csr)?).solve(dev, &b, &mut x)
            }
            Preconditioner::Lu => {
                run.preconditioner(&IncompleteLu::new(dev, &csr)?).solve(dev, &b, &mut x)
            }
            Preconditioner::Cholesky => {
                run.preconditioner(&IncompleteCholesky::new(dev, &csr)?).solve(dev, &b, &mut x)
            }
        };
        println!("  {:?}, {:?}: {result:?}", self.a.shape, self.preconditioner);
        Ok(Outcome { result, x: read(&x), history })
    }

    /// The iterations and the solution, which must meet the default tolerance.
    #[track_caller]
    pub fn solve<T: Scalar>(&self, dev: &AnyDevice, solver: &mut Solver<T>) -> (usize, Values) {
        let Outcome { result, x, history } = self.run(dev, solver).unwrap();
        let Report { iterations, relative_residual, .. } = result.unwrap();
        assert_eq!(iterations, history.len());
        assert!(relative_residual <= if is_single::<T>() { 1e-5 } else { 1e-8 });
        let truth = self.a.relative_residual(&self.b, &x);
        let slack = 8.0 * eps::<T>() + 1e-3 * truth;
        assert!((relative_residual - truth).abs() <= slack, "the true residual is {truth:e}");
        (iterations, x)
    }
}
