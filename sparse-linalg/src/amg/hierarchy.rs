//! The levels of multigrid: their set-up, their refresh, and the V-cycle.

use std::sync::Arc;

use warpmath_device::{Result, Scalar};
use warpmath_runtime::cuda::{compiling_in_parallel, forbid_wait};
use warpmath_runtime::{
    Backend, ErrorExt, IntoTyped, RawArray, RawView, RawViewMut, ensure, error,
};
use warpmath_sparse::Matrix;
use warpmath_sparse::internal::{DevicePattern, RawCsr, Smoother, multiply, narrowed, square};

use super::galerkin::Galerkin;
use super::prolongator::{Coarsening, NearNullSpace};
use super::steps::{Pivots, Steps, steps_for};
use super::tuning::{DEGREE, MAX_BIPARTITE_ROW, MAX_COARSEST};
use super::{Level, coarsest};

pub(super) struct Hierarchy<T> {
    operators: Vec<Operator<T>>,
    /// From each level to the next.
    transfers: Vec<Transfer<T>>,
}

/// What a level keeps of its matrix.
struct Operator<T> {
    smoother: Smoother<T>,
    /// The last level is solved with this if it is small, and else only smoothed.
    inverse: Option<Matrix<T>>,
    nnz: usize,
}

struct Transfer<T> {
    restrictor: Matrix<T>,
    prolongator: Matrix<T>,
    /// The prolongator with all its digits, for a refresh.
    exact: RawCsr,
    /// The pattern of the coarse matrix, and the number of the fine pattern that it came from.
    coarse: (Arc<DevicePattern>, u64),
}

impl<T: Scalar> Operator<T> {
    /// Returns the sizes of its rows too.
    fn new(
        routine: &str,
        steps: &dyn Steps,
        a: &RawCsr,
        sizes: Option<RawArray>,
    ) -> Result<(Self, RawArray)> {
        let Pivots { inverse, start, sizes, bound, .. } = checked_pivots(routine, steps, a, sizes)?;
        let is_tight = bound <= 2.001 && a.nnz() <= MAX_BIPARTITE_ROW * a.shape()[0];
        let start = (!is_tight).then_some(start);
        let (matrix, start) = (compressed(routine, a)?, start.as_ref().map(RawArray::view));
        let smoother =
            Smoother::new(a.device(), matrix, inverse.into_typed(), start.as_ref(), bound, DEGREE)?;
        let inverse = (a.shape()[0] <= MAX_COARSEST).then(|| coarsest::inverse(routine, a, &sizes));
        Ok((Self { smoother, inverse: inverse.transpose()?, nnz: a.nnz() }, sizes))
    }
}

fn checked_pivots(
    routine: &str,
    steps: &dyn Steps,
    a: &RawCsr,
    sizes: Option<RawArray>,
) -> Result<Pivots> {
    let is_given = sizes.is_none();
    let pivots = steps.pivots(a, sizes)?;
    let Some(row) = pivots.bad_row else { return Ok(pivots) };
    ensure!(
        is_given,
        Singular,
        "{routine}: a coarse matrix has overflowed; expected values that are farther from the ends of their range"
    );
    Err(error!(
        Singular,
        "{routine}: row {row} has a diagonal entry that is not positive or has no reciprocal, or a \
         value that is not finite; expected a positive semidefinite matrix"
    )
    .with_index(&[row]))
}

fn compressed<T: Scalar>(routine: &str, a: &RawCsr) -> Result<Matrix<T>> {
    narrowed(|stored| Matrix::from_raw_csr(routine, a, stored))
}

impl<T: Scalar> Hierarchy<T> {
    pub fn new(routine: &str, finest: &RawCsr, given: Option<(usize, &RawView)>) -> Result<Self> {
        let shape = finest.shape();
        square(routine, "the matrix", shape)?;
        if let Backend::Cuda(_) = finest.backend() {
            forbid_wait(routine)?;
        }
        let _span = tracing::info_span!("plan", routine = "amg", ?shape).entered();
        let mut space =
            given.map(|given| NearNullSpace::new::<T>(routine, finest, given)).transpose()?;
        let (steps, mut own) =
            (&*steps_for(routine, finest), Self { operators: Vec::new(), transfers: Vec::new() });
        let (mut coarse, mut sizes) = (None, None);
        compiling_in_parallel(|| {
            loop {
                let a = coarse.as_ref().unwrap_or(finest);
                let (operator, own_sizes) = Operator::<T>::new(routine, steps, a, sizes.take())?;
                let smoother = &operator.smoother;
                let coarsening = Coarsening {
                    routine,
                    steps,
                    a,
                    inverse_diagonal: smoother.inverse_diagonal(),
                    largest_eigenvalue: smoother.largest_eigenvalue(),
                    finest_nnz: finest.nnz(),
                };
                let next =
                    if operator.inverse.is_some() { None } else { coarsening.run(&mut space)? };
                own.operators.push(operator);
                let Some([restrictor, product, exact]) = next else { return Ok(()) };
                sizes = Some(steps.coarse_sizes(&restrictor, own_sizes)?);
                let pattern = (product.pattern().clone(), a.pattern().id());
                coarse = Some(product);
                let (restrictor, _) = (compressed(routine, &restrictor)?, drop(restrictor));
                let prolongator = compressed(routine, &exact)?;
                own.transfers.push(Transfer { restrictor, prolongator, exact, coarse: pattern });
            }
        })?;
        Ok(own)
    }

    /// It changes nothing unless every level succeeds.
    pub fn refresh(&mut self, routine: &str, finest: &RawCsr) -> Result<()> {
        let (shape, own) = (finest.shape(), self.shape());
        ensure!(shape == own, Shape, "{routine}: the matrix has shape {shape:?}; expected {own:?}");
        finest.acquire(routine, "a", Backend::of(self.operators[0].smoother.device()))?;
        if let Backend::Cuda(_) = finest.backend() {
            forbid_wait(routine)?;
        }
        let steps = &*steps_for(routine, finest);
        let (mut coarse, mut operators) = (None, Vec::new());
        compiling_in_parallel(|| {
            let mut sizes = checked_pivots(routine, steps, finest, None)?.sizes;
            for Transfer { exact, coarse: (pattern, made_from), .. } in &mut self.transfers {
                let a = coarse.as_ref().unwrap_or(finest);
                let restrictor = exact.transpose(routine, true)?;
                let coarse_sizes = Some(steps.coarse_sizes(&restrictor, sizes)?);
                let (prolongator, finest_nnz) = (&*exact, finest.nnz());
                let galerkin =
                    Galerkin { routine, restrictor: &restrictor, a, prolongator, finest_nnz };
                let product = match *made_from == a.pattern().id() {
                    true => galerkin.values(pattern.clone())?,
                    false => galerkin.product(usize::MAX)?.expect("it has no limit"),
                };
                // This only saves work in the next refresh, and holds whether or not this one succeeds.
                (*pattern, *made_from) = (product.pattern().clone(), a.pattern().id());
                drop(restrictor);
                let operator;
                (operator, sizes) =
                    Operator::new(routine, steps, coarse.insert(product), coarse_sizes)?;
                operators.push(operator);
            }
            // The finest comes last, so that its two copies do not add to the peak of the products.
            drop((coarse, sizes));
            operators.insert(0, Operator::new(routine, steps, finest, None)?.0);
            Ok(())
        })?;
        self.operators = operators;
        Ok(())
    }

    pub fn shape(&self) -> [usize; 2] {
        self.operators[0].smoother.matrix().shape()
    }

    pub fn levels(&self) -> impl Iterator<Item = Level> {
        self.operators
            .iter()
            .map(|own| Level { rows: own.smoother.matrix().shape()[0], nnz: own.nnz })
    }

    pub fn bytes(&self) -> usize {
        let operators = self.operators.iter().map(|Operator { smoother, inverse, .. }| {
            let diagonal = smoother.matrix().shape()[0] * size_of::<T>();
            smoother.matrix().bytes() + diagonal + inverse.as_ref().map_or(0, Matrix::bytes)
        });
        let transfers = self.transfers.iter().map(|own| {
            own.restrictor.bytes()
                + own.prolongator.bytes()
                + own.exact.bytes()
                + own.coarse.0.bytes()
        });
        operators.chain(transfers).sum()
    }

    pub fn apply(&self, b: &RawView, x: &mut RawViewMut) -> Result<()> {
        // SAFETY: `call` has checked and acquired both.
        self.operators[0]
            .smoother
            .call(APPLY, b, x, |b, x| compiling_in_parallel(|| unsafe { self.cycle(0, b, x) }))
    }

    /// # Safety
    /// The vectors must be acquired and contiguous, with the order and the type of this level.
    unsafe fn cycle(&self, level: usize, b: &RawView, x: &mut RawViewMut) -> Result<()> {
        let Operator { smoother, inverse, .. } = &self.operators[level];
        if let Some(inverse) = inverse {
            return multiply(inverse, b, T::zero(), x);
        }
        let mut r = smoother.scratch(APPLY)?;
        let r = &mut r.view_mut();
        // SAFETY: the caller vouches for `b` and `x`, and each level has made its own scratch.
        unsafe {
            smoother.smooth(b, x, r, true)?;
            if let Some(Transfer { restrictor, prolongator, .. }) = self.transfers.get(level) {
                let next = &self.operators[level + 1].smoother;
                let (mut coarse_b, mut coarse_x) = (next.scratch(APPLY)?, next.scratch(APPLY)?);
                smoother.residual(b, x.view(), r)?;
                multiply(restrictor, r.view(), T::zero(), &mut coarse_b.view_mut())?;
                self.cycle(level + 1, &coarse_b.view(), &mut coarse_x.view_mut())?;
                multiply(prolongator, &coarse_x.view(), T::one(), x)?;
            }
            smoother.smooth(b, x, r, false)
        }
    }
}

const APPLY: &str = "Amg::apply";
