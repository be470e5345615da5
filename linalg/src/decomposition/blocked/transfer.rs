//! Moves one matrix from the caller's array to scratch, and its results back.

use std::ops::Range;

use warpmath_device::{Result, Scalar};
use warpmath_runtime::{narrow, widen};
use warpmath_simt::{Grid, ThreadPool};

use super::dense::Dense;
use super::products::TILE;
use crate::decomposition::Goal;
use crate::decomposition::problem::{
    A, LEFT, NUMBERS, OPERANDS, Problem, RIGHT, STATUS, Status, Structure,
};
use crate::decomposition::tuning::PIVOT_SHARE;
use crate::scalar::{conjugate, not_a_number, real};

/// One member of the batch, whose results only this value writes.
pub(super) struct Member<'a> {
    pool: &'a ThreadPool,
    problem: &'a Problem<'a>,
    offsets: [isize; OPERANDS],
}

impl<'a> Member<'a> {
    /// # Safety
    /// There must be no other value for this member of the batch.
    pub unsafe fn new(pool: &'a ThreadPool, problem: &'a Problem<'a>, number: usize) -> Self {
        assert!(number < problem.batch.count());
        Self { pool, problem, offsets: problem.batch.offsets(number) }
    }

    /// A function from a row and a column to the address of that entry of an operand.
    fn addresses<T: Send + Sync>(&self, operand: usize) -> impl Fn(usize, usize) -> *mut T + Sync {
        let (origin, start) = (self.problem.views()[operand].origin::<T>(), self.offsets[operand]);
        let [down, across] = self.problem.strides[operand];
        move |i, j| origin.add(0).wrapping_offset(start + i as isize * down + j as isize * across)
    }

    /// Runs `work` on strips of `TILE` columns, which are whole cache lines of a row.
    fn for_strips(
        &self,
        [rows, columns]: [usize; 2],
        work: &(dyn Fn(Range<usize>) + Sync),
    ) -> Result<()> {
        let grid = Grid::new(columns.div_ceil(TILE), rows.saturating_mul(4 * TILE));
        Ok(self.pool.launch_scalar(grid, &|strips, _| {
            strips.for_each(|strip| work(strip * TILE..columns.min((strip + 1) * TILE)));
        })?)
    }

    /// An input's matrix, or its adjoint if it is wide. A Hermitian one is whole only if it is one of a pair.
    pub fn read<T: Scalar>(&self, operand: usize) -> Result<Dense<T>> {
        let (Problem { shape, is_adjoint, .. }, at) = (self.problem, self.addresses::<T>(operand));
        let (rows, is_hermitian) = (shape.rows, shape.structure == Structure::Hermitian);
        // SAFETY: the loops below stay within the matrix.
        let stored = |i, j| unsafe { *at(i, j) };
        let entry = |i: usize, j: usize| match is_hermitian {
            true if i == j => real(widen(stored(i, i)).re),
            true if i < j => conjugate(stored(j, i)),
            _ if is_adjoint[operand] => conjugate(stored(i, j)),
            _ => stored(i, j),
        };
        let mut matrix = Dense::new(rows, shape.columns)?;
        let (sizes, columns) = (matrix.sizes(), matrix.share());
        self.for_strips(sizes, &|strip| {
            let top = if is_hermitian && !shape.has_b { strip.start } else { 0 };
            for block in (top..rows).step_by(TILE) {
                for j in strip.clone() {
                    // SAFETY: the strip has its columns to itself.
                    let column = unsafe { columns.get(j) };
                    if block == top {
                        column[..top].fill(T::zero());
                        column[rows..].fill(T::zero());
                    }
                    (block..rows.min(block + TILE)).for_each(|i| column[i] = entry(i, j));
                }
            }
        })?;
        Ok(matrix)
    }

    pub fn set_status(&self, status: Status) {
        // SAFETY: each member has a status.
        unsafe { *self.addresses(STATUS)(0, 0) = status as u32 };
    }

    pub fn write_rank(&self, rank: i64) {
        assert!(self.problem.shape.goal == Goal::Rank);
        // SAFETY: with this goal, each member has a rank.
        unsafe { *self.addresses(NUMBERS)(0, 0) = rank };
    }

    /// Writes as many of the `numbers` as the goal has: the values, or the condition number.
    pub fn write_numbers<T: Scalar>(&self, numbers: impl IntoIterator<Item = f64>) {
        let (shape, at) = (self.problem.shape, self.addresses::<T::Real>(NUMBERS));
        let count = match shape.goal {
            Goal::Values | Goal::Vectors | Goal::FullVectors => shape.columns,
            Goal::Condition => 1,
            Goal::Rank | Goal::PseudoInverse | Goal::Exponential => 0,
        };
        // SAFETY: the member has so many.
        (0..count).zip(numbers).for_each(|(j, number)| unsafe { *at(0, j) = real(number) });
    }

    /// Writes the `entry` for each row and column of the left or the right `operand`, if the goal has it.
    pub fn write_matrix<T: Scalar>(
        &self,
        operand: usize,
        entry: impl Fn(usize, usize) -> T + Sync,
    ) -> Result<()> {
        let (Problem { shape, is_adjoint, .. }, at) = (self.problem, self.addresses::<T>(operand));
        let sizes @ [rows, _] = match (operand, shape.goal) {
            (LEFT, _) if shape.goal.needs_vectors() => [shape.rows, shape.left_columns()],
            (RIGHT, Goal::Vectors | Goal::FullVectors) => [shape.columns, shape.right_columns()],
            _ => return Ok(()),
        };
        self.for_strips(sizes, &|strip| {
            for block in (0..rows).step_by(TILE) {
                for j in strip.clone() {
                    for i in block..rows.min(block + TILE) {
                        // SAFETY: the entry exists, and the strip has it to itself.
                        unsafe {
                            *at(i, j) = if is_adjoint[operand] {
                                conjugate(entry(i, j))
                            } else {
                                entry(i, j)
                            }
                        };
                    }
                }
            }
        })
    }

    /// Writes the left and the right vectors in this `order`, with their signs fixed and times `length`.
    pub fn write_vectors<T: Scalar>(
        &self,
        [left, right]: [&Dense<T>; 2],
        order: &[usize],
        length: f64,
    ) -> Result<()> {
        let source = |j: usize| order.get(j).copied().unwrap_or(j);
        let leader = |j: usize| {
            if j < right.sizes()[1] && self.problem.is_adjoint[A] { RIGHT } else { LEFT }
        };
        let side = |operand: usize| if operand == LEFT { left } else { right };
        let orientations = Vec::from_iter((0..left.sizes()[1]).map(|j| {
            let vectors = side(leader(j));
            orientation(&vectors.column(source(j))[..vectors.sizes()[0]])
        }));
        [LEFT, RIGHT].into_iter().try_for_each(|operand| {
            self.write_matrix(operand, |i, j| {
                let (phase, pivot) = orientations[j];
                let entry = side(operand).column(source(j))[i] * phase * real(length);
                // Rounding would leave the pivot a tiny imaginary part.
                if i == pivot && operand == leader(j) { real(widen(entry).re) } else { entry }
            })
        })
    }

    /// Makes every result NaN.
    pub fn fail<T: Scalar>(&self, status: Status) -> Result<()> {
        self.set_status(status);
        self.write_numbers::<T>(std::iter::repeat(f64::NAN));
        if self.problem.shape.goal == Goal::Rank {
            self.write_rank(-1);
        }
        [LEFT, RIGHT]
            .into_iter()
            .try_for_each(|operand| self.write_matrix(operand, |_, _| not_a_number::<T>()))
    }
}

/// The phase that makes the pivot of a unit vector real and positive, and that pivot's row.
fn orientation<T: Scalar>(vector: &[T]) -> (T, usize) {
    let squares = vector.iter().map(|entry| widen(*entry).norm_sqr());
    let least = PIVOT_SHARE * f64::from_bits(squares.clone().map(f64::to_bits).max().unwrap_or(0));
    let row = squares.clone().position(|square| square > least).unwrap_or(0);
    let pivot = widen(vector[row]);
    (narrow(pivot.conj().unscale(pivot.norm())), row)
}
