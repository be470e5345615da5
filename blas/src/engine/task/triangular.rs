//! The task of a whole triangular solve or Cholesky factorisation.

use warpmath_device::Complex64;

use super::{Diag, Gemm, GemmTask, Triangular, loops_over};
use crate::Triangle;
use crate::blocked::ONE;
use crate::engine::{Batch, Matrices, Matrix};

/// `c = beta c b⁻¹` for an upper triangle `b`. In a Cholesky factorisation `b` is the adjoint of the
/// result, of which only the lower triangle exists.
#[derive(Debug)]
pub(crate) struct TriangularTask {
    /// Its `a` is its `c`, and unlike in a product either may lie by columns.
    pub product: GemmTask,
    pub diag: Diag,
    /// The first status of a factorisation, and the distance to each next one.
    pub status: Option<(Matrix, isize)>,
}

impl TriangularTask {
    /// `b = alpha a⁻¹ b`. Reversing the order of its unknowns makes an upper triangle a lower one.
    pub fn solve(
        batch: &Batch,
        form: Triangular,
        alpha: Complex64,
        a: Matrices,
        b: Matrices,
    ) -> Self {
        let [a, b] = match form.triangle {
            Triangle::Lower => [a.transposed(), b.transposed()],
            Triangle::Upper => {
                [a.reversed_rows().transposed().reversed_rows(), b.reversed_rows().transposed()]
            }
        };
        Self { product: Gemm::new(-ONE, b, a, alpha, b).task(batch), diag: form.diag, status: None }
    }

    /// Returns `None` unless one loop goes through the batch.
    pub fn cholesky(batch: &Batch, a: Matrices, status: Matrices) -> Option<Self> {
        let loops = loops_over(batch, [Some(&a), Some(&status)]);
        let product = Gemm::new(-ONE, a, a.adjoint(), ONE, a).task(batch);
        let [step, status_step] = loops.inner().strides;
        let status = Some((status.first(), status_step));
        let is_one_loop = loops.depth() <= 1 && product.c.step(&product.batch) == step;
        is_one_loop.then_some(Self { product, diag: Diag::Stored, status })
    }
}
