//! The few kernels that every routine is built on.

use std::ops::Range;

use warpmath_device::Result;
use warpmath_simt::Global;

use crate::plan::{
    Equilibration, Factorisation, Matrix, Reduction, Rescaling, Step, Symmetry, Task, Update,
};

pub(crate) type Items<'a> = &'a (dyn Fn(&mut dyn Engine, Range<usize>) -> Result<()> + Sync);
pub(crate) type WithWorkspace<'a> = &'a mut dyn FnMut(&mut dyn Engine, Global<u8>) -> Result<()>;

/// The sizes at which the blocked algorithms cut their work. None may depend on a thread count,
/// since they decide the order of the sums.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// The most rows that [`Engine::apply`] takes.
    pub applied_rows: usize,
    /// The most rows for which a product should compute only a triangle.
    pub masked_rows: usize,
    /// The most terms for which a matrix times a vector is better done as a product.
    pub short_sum: usize,
    /// The most terms that a product may add up in one running sum, where accuracy comes first.
    pub long_sum: usize,
    /// The columns of right-hand sides that are worth keeping together.
    pub shared_columns: usize,
    /// Of the matrices that should go through all steps of an algorithm together.
    pub slab_bytes: usize,
    /// Of the workspace for such a slab.
    pub workspace_bytes: usize,
}

/// A backend. No matrix of a [`Task`] is empty, except that a sum may have no terms.
pub(crate) trait Engine {
    fn limits(&self) -> Limits;

    /// The most columns that [`factor`](Self::factor) takes in `count` matrices with these rows.
    fn panel_columns(&self, kind: Factorisation, a: &Matrix, count: usize) -> usize;

    /// The steps of `k` for each part of a product whose `c` alone gives too little to share out.
    fn part_of_k(&self, product: &Task<3>) -> Option<usize>;

    /// The rows of `c` run along its memory, as far as either axis does.
    fn multiply(&mut self, product: &Task<3>, mask: Option<Symmetry>) -> Result<()>;

    /// Small products of one type.
    fn multiply_all(&mut self, products: &[Task<3>]) -> Result<()>;

    fn update(&mut self, update: Update, task: &Task<2>) -> Result<()>;

    fn reduce(&mut self, reduction: Reduction, task: &Task<3>) -> Result<()>;

    /// The matrices start at row and column `offset` of larger ones, which the pivots and the
    /// status refer to. Unless that is 0, only a status of 0 is replaced.
    fn factor(&mut self, kind: Factorisation, offset: usize, task: &Task<3>) -> Result<()>;

    fn apply(&mut self, steps: &[Step], task: &Task<4>) -> Result<()>;

    /// [`Step::Swap`] for any number of rows, which start at `offset`. The operands are
    /// `[b, pivots]`.
    fn swap_rows(&mut self, backwards: bool, offset: usize, task: &Task<2>) -> Result<()>;

    /// `alpha` is the [least fraction](Equilibration::least_fraction).
    fn equilibrate(&mut self, kind: Equilibration, task: &Task<4>) -> Result<()>;

    fn rescale(&mut self, kind: Rescaling, task: &Task<3>) -> Result<()>;

    /// The operands are `[status, factors]`, and `alpha` is the [tolerance](crate::plan::singular).
    /// The factors are square and dense, by rows. Those with an infinity or NaN get 0.
    fn find_singular(&mut self, kind: Factorisation, task: &Task<2>) -> Result<()>;

    /// A short cut through every step of a square system that is not empty. The operands are
    /// `[x, a, b, status]`, and if it `inverts`, `b` stands for the identity. Returns false, with
    /// arbitrary outputs, for systems that it does not take.
    fn solve_at_once(&mut self, _inverts: bool, _: &Task<4>) -> Result<bool> {
        Ok(false)
    }

    /// A short cut through the steps that follow an equilibrated LU factorisation: the test for
    /// singularity, the substitutions and the scalings. The operands are `[status, lu, x, b, words]`,
    /// and `alpha` is the tolerance. Returns false, having done nothing, for systems that it does
    /// not take.
    fn solve_with_factors(&mut self, _: &Task<5>) -> Result<bool> {
        Ok(false)
    }

    /// Runs `count` independent items of about `cycles` each.
    fn parallel_for(&mut self, count: usize, cycles: usize, items: Items) -> Result<()>;

    /// Lends `bytes` with arbitrary contents.
    fn with_workspace(&mut self, bytes: usize, work: WithWorkspace) -> Result<()>;
}
