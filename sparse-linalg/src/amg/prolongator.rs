//! One coarsening: the strong couplings, the aggregates, and the smoothed prolongator.

use warpmath_device::ndarray::s;
use warpmath_device::{Array, AsView, Result, Scalar, View};
use warpmath_runtime::{Purpose, RawArray, RawView, ensure, typed, widen};
use warpmath_sparse::internal::{LeftOperand, RawCsr, Rows};
use warpmath_sparse::{Csr, DeviceCsr};

use super::galerkin::Galerkin;
use super::steps::Steps;
use super::tuning::{DAMPING, FREE_FILL, MAX_FILL, MAX_KEPT, MAX_VECTORS};

/// The vectors that the prolongator of a level must reproduce.
pub(super) struct NearNullSpace {
    /// The unknowns of a node.
    block_size: usize,
    /// `[rows, k]`
    vectors: RawArray,
}

impl NearNullSpace {
    pub fn new<T: Scalar>(
        routine: &str,
        a: &RawCsr,
        (block_size, vectors): (usize, &RawView),
    ) -> Result<Self> {
        let rows = a.shape()[0];
        ensure!(
            block_size > 0 && rows.is_multiple_of(block_size),
            InvalidArgument,
            "{routine}: `block_size` is {block_size}; expected a divisor of the {rows} rows"
        );
        ensure!(
            matches!(vectors.shape(), &[own, 1..=MAX_VECTORS] if own == rows),
            Shape,
            "{routine}: `vectors` has shape {:?}; expected [{rows}, k], with k from 1 to {MAX_VECTORS}",
            vectors.shape()
        );
        let vectors = RawArray::copy_of(routine, a.backend(), vectors, Purpose::Output)?;
        let all = vectors.view().reshape(&[vectors.view().layout().count()])?;
        let norm = widen(warpmath_blas::nrm2(a.device(), &typed::<View<T>>(&all))?).re;
        ensure!(
            rows == 0 || (1e-100..1e100).contains(&norm),
            InvalidArgument,
            "{routine}: `vectors` has a norm of {norm:e}; expected one from 1e-100 to 1e100"
        );
        Ok(Self { block_size, vectors })
    }
}

pub(super) struct Coarsening<'a, T> {
    pub routine: &'a str,
    pub steps: &'a dyn Steps,
    pub a: &'a RawCsr,
    pub inverse_diagonal: &'a Array<T>,
    pub largest_eigenvalue: f64,
    pub finest_nnz: usize,
}

impl<T: Scalar> Coarsening<'_, T> {
    /// The restrictor, the coarse matrix and the prolongator, or `None` if coarsening gains nothing.
    /// `space` becomes that of the next level. Without one, the near-null vector is constant.
    pub fn run(&self, space: &mut Option<NearNullSpace>) -> Result<Option<[RawCsr; 3]>> {
        let &Self { routine, steps, a, finest_nnz, .. } = self;
        let inverse = self.inverse_diagonal.as_view();
        let weights = steps.weights(a, RawView::of(&inverse))?;
        // SAFETY: the weights are on the device of `a`.
        let mut weights = unsafe { RawCsr::new(a.device().clone(), a.pattern().clone(), weights) };
        if let Some(NearNullSpace { block_size: size @ 2.., .. }) = space {
            weights = condense(routine, &weights, *size)?;
        }
        let strength = steps.strength(&weights)?;
        let (aggregates, neighbours) = (steps.aggregate(&strength, a)?, strength.neighbours);
        drop((strength.largest, weights));
        let width = space.as_ref().map_or(1, |space| space.vectors.shape()[1]);
        if !(1.0..=MAX_KEPT * a.shape()[0] as f64)
            .contains(&((aggregates.shape()[1] * width) as f64))
        {
            return Ok(None);
        }

        // With a constant vector, weak couplings are lumped onto the diagonal. That keeps the
        // prolongator from spreading across them.
        let (tentative, lumped, limit) = match space {
            None => {
                (aggregates, Some(neighbours), (MAX_FILL * finest_nnz as f64) as usize + FREE_FILL)
            }
            Some(space) => {
                let members = aggregates.transpose(routine, false)?;
                let (tentative, vectors) = steps.fit(&aggregates, &members, &space.vectors)?;
                *space = NearNullSpace { block_size: width, vectors };
                (tentative, None, usize::MAX)
            }
        };
        let smoothed = self.smooth(&tentative, lumped)?;
        let coarsen = |p: RawCsr, limit| -> Result<_> {
            let r = p.transpose(routine, true)?;
            let galerkin = Galerkin { routine, restrictor: &r, a, prolongator: &p, finest_nnz };
            Ok(galerkin.product(limit)?.map(|coarse| [r, coarse, p]))
        };
        coarsen(smoothed, limit)?
            .map_or_else(|| coarsen(tentative, usize::MAX), |done| Ok(Some(done)))
    }

    /// `(I - omega D⁻¹ A) tentative`, where `A` has the `lumped` columns if there are any.
    fn smooth(&self, tentative: &RawCsr, lumped: Option<RawArray>) -> Result<RawCsr> {
        let (inverse, omega) = (self.inverse_diagonal.as_view(), DAMPING / self.largest_eigenvalue);
        let (values, rows) =
            (&self.steps.jacobi(self.a, RawView::of(&inverse), omega)?, self.a.pattern().rows());
        let rows = Rows { columns: lumped.as_ref().unwrap_or(rows.columns), ..rows };
        // SAFETY: each column is a row of `a`, and so of `tentative`.
        let product = unsafe {
            LeftOperand { rows, values }.times(self.routine, self.a, tentative, usize::MAX)
        };
        Ok(product?.expect("it has no limit"))
    }
}

/// Adds up the weights of each block of `size` rows and columns.
fn condense(routine: &str, weights: &RawCsr, size: usize) -> Result<RawCsr> {
    let (rows, own) = (weights.shape()[0], weights.pattern().rows());
    let nodes =
        Csr::from_triplets([rows, rows / size], (0..rows).map(|row| (row, row / size, 1f32)))?;
    let nodes = DeviceCsr::new(weights.device(), &nodes)?;
    // The rows of a node follow each other, so they read as one row with repeated columns.
    let starts = own.starts.view().slice(s![..;size as isize].as_ref())?;
    let starts = &RawArray::copy_of(routine, weights.backend(), &starts, Purpose::Output)?;
    let joined = LeftOperand {
        rows: Rows { range: 0..rows / size, starts, ..own },
        values: weights.values(),
    };
    // SAFETY: both are `f32` on one device, and each column is a row of `nodes`.
    Ok(unsafe { joined.times(routine, weights, nodes.raw(), usize::MAX) }?
        .expect("it has no limit"))
}
