//! The CPU's matrix product. Every type is reduced to a product of real matrices.
//!
//! Complex products use Van Zee's 1m method: `a` and `c` are real matrices of twice the columns,
//! as they lie, and each entry of `b` is packed as the 2 x 2 matrix that multiplies by it. 16-bit
//! entries are widened as they are packed.
//!
//! | File | Job |
//! |---|---|
//! | `goto` | The blocking loops of large products |
//! | `trailing` | Rank-k updates with packing that threads share, for factorisations and triangles |
//! | `small` | Batches of small products, mostly without packing |
//! | `pack`, `copy` | Packing, and the copy loops under it |
//! | `macrokernel` | The loops that cover a block of `c` with tiles |
//! | `microkernel` | One tile of `c` in registers |
//! | `b_stationary` | A second route for a `b` that fits in registers |
//! | `tiny`, `square` | Second routes for one tiny product |

mod b_stationary;
mod copy;
mod goto;
mod macrokernel;
mod microkernel;
mod pack;
mod small;
mod square;
mod tiny;
mod trailing;

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float, Grid, Stores};

use super::strided::Strided;
use crate::engine::{GemmTask, Matrix, StridedBatch};
use crate::plan::cpu::is_small;
use crate::plan::cpu::tuning::MAX_KC;
pub(super) use macrokernel::Macrokernel;
pub(super) use pack::{pack_rows, unpack_rows, unpack_triangle};
pub(crate) use square::multiply_square;
pub(crate) use tiny::multiply_tiny;
pub(super) use trailing::{Lead, update as update_trailing};

/// A [`GemmTask`] as a product of real matrices of `T`.
pub(super) struct RealGemm<'a, T> {
    task: &'a GemmTask,
    /// The reals in an entry of the task.
    parts: usize,
    /// The sizes of the real product: `c` is `m` by `n`, and its sums have `k` terms.
    m: usize,
    n: usize,
    k: usize,
    /// The real scalars. One that is complex is 1 here, and applied as `b` or `c` is packed.
    alpha: T,
    beta: T,
}

impl<'a, T: Float> RealGemm<'a, T> {
    #[inline(always)]
    pub fn new(task: &'a GemmTask) -> Self {
        let (parts, [m, n, k]) = (task.c.parts(), task.sizes());
        let [alpha, beta] = [task.alpha, task.beta]
            .map(|scalar| if scalar.im == 0.0 { T::nearest(scalar.re) } else { T::ONE });
        Self { task, parts, m, n: n * parts, k: k * parts, alpha, beta }
    }

    #[inline(always)]
    pub fn run(&self, executor: &mut Executor) -> Result<(), Error> {
        // With one block of `k`, both routes give the same bits, so the threads may decide.
        let is_shared = || {
            let useful = Grid::threads_for(cycles([self.m, self.n, self.k], size_of::<T>()));
            useful > 1 && self.k <= MAX_KC && self.task.batch.count() == 1 && executor.threads() > 1
        };
        if is_small([self.m, self.n, self.k], size_of::<T>()) && !is_shared() {
            small::multiply(executor, self)
        } else {
            goto::multiply(executor, self)
        }
    }

    /// True if an operand is made of `T`, and not of 16-bit floats.
    #[inline(always)]
    fn is_wide(&self, operand: &Matrix) -> bool {
        operand.element().size() == self.parts * size_of::<T>()
    }

    /// True if the microkernel cannot read `a` where it lies.
    #[inline(always)]
    fn must_pack_a(&self) -> bool {
        let a = &self.task.a;
        !(self.is_wide(a) && (self.parts == 1 || a.strides().column == 1))
    }

    /// True if the microkernel cannot read `b` where it lies.
    #[inline(always)]
    fn must_pack_b(&self) -> bool {
        let b = &self.task.b;
        !(self.is_wide(b) && self.parts == 1 && b.strides().column == 1)
    }

    /// True if the microkernel can update `c` where it lies, but for any mask.
    #[inline(always)]
    fn can_update_c(&self) -> bool {
        let GemmTask { c, beta, .. } = self.task;
        self.is_wide(c) && c.strides().column == 1 && beta.im == 0.0
    }

    /// True if `c` goes through scratch.
    #[inline(always)]
    fn must_stage_c(&self) -> bool {
        !self.can_update_c() || self.task.mask.is_some()
    }

    /// `a`, `b` and `c` from these offsets on, along the innermost loop of the batch.
    #[inline(always)]
    fn operands_at(&self, offsets: [isize; 3]) -> [StridedBatch; 3] {
        let GemmTask { a, b, c, batch, .. } = self.task;
        [
            a.at(offsets).every(a.step(batch)),
            b.at(offsets).every(b.step(batch)),
            c.at(offsets).every(c.step(batch)),
        ]
    }

    /// The macrokernel for one whole product of these matrices.
    #[inline(always)]
    fn macrokernel(
        &self,
        a: Strided<T>,
        b: Strided<T>,
        c: Strided<T>,
        b_strip: usize,
    ) -> Macrokernel<T> {
        let Self { m, n, k, alpha, beta, .. } = *self;
        Macrokernel { count: 1, m, n, k, alpha, beta, a, b, b_strip, c, stores: Stores::Cached }
    }
}

/// A guess at the time of a product of reals of this `size`.
#[inline(always)]
fn cycles([m, n, k]: [usize; 3], size: usize) -> usize {
    (m * n).saturating_mul(k.max(8)) / (64 / size)
}
