//! Cuppen's divide and conquer for a tridiagonal matrix, and Gu and Eisenstat's for a bidiagonal one.
//!
//! Both cut the matrix down to single entries. A merge solves a secular equation, and multiplies its
//! vectors by those of the halves. If only the values are wanted, a part keeps only the first and the last
//! row of its vectors, which are all that a merge reads.

use std::ops::Range;
use std::sync::OnceLock;

use warpmath_blas::gemm;
use warpmath_device::ndarray::s;
use warpmath_device::{Real, Result};
use warpmath_runtime::widen;

use super::deflation::{Deflation, Rotation};
use super::dense::{Dense, Threads};
use super::secular::Secular;
use crate::decomposition::problem::{Shape, Structure};
use crate::decomposition::tuning::MIN_SHARED_HALVES;

/// The values in no order, and their vectors.
pub(super) struct Solution<T> {
    pub values: Vec<f64>,
    /// The eigenvectors or the right vectors. A bidiagonal part that has one more column than rows ends in
    /// its null vector.
    pub right: Dense<T>,
    /// It is empty unless it is wanted.
    pub left: Dense<T>,
}

pub(super) fn solve<T: Real>(
    threads: Threads,
    shape: Shape,
    epsilon: f64,
    mut diagonal: Vec<f64>,
    off_diagonal: &[f64],
) -> Result<Solution<T>> {
    let largest =
        diagonal.iter().chain(off_diagonal).fold(1.0, |most: f64, entry| most.max(entry.abs()));
    let (tolerance, is_bidiagonal) =
        (2.0 * epsilon * largest, shape.structure == Structure::General);
    // Each cut takes a matrix of rank one from a tridiagonal matrix.
    for (i, coupling) in off_diagonal.iter().enumerate().filter(|_| !is_bidiagonal) {
        diagonal[i..i + 2].iter_mut().for_each(|entry| *entry -= coupling.abs());
    }
    let (floor, needs_vectors) = (tolerance * f64::EPSILON, shape.goal.needs_vectors());
    let matrix = Matrix {
        threads,
        diagonal: &diagonal,
        off_diagonal,
        is_bidiagonal,
        needs_vectors,
        tolerance,
        floor,
    };
    let mut solution = matrix.solve(0..diagonal.len())?;
    // A singular value of zero has become about the floor.
    solution
        .values
        .iter_mut()
        .filter(|value| is_bidiagonal && **value <= 2.0 * floor)
        .for_each(|value| *value = 0.0);
    Ok(solution)
}

struct Matrix<'a> {
    threads: Threads<'a>,
    diagonal: &'a [f64],
    off_diagonal: &'a [f64],
    is_bidiagonal: bool,
    needs_vectors: bool,
    tolerance: f64,
    floor: f64,
}

impl Matrix<'_> {
    fn has_left(&self) -> bool {
        self.is_bidiagonal && self.needs_vectors
    }

    fn solve<T: Real>(&self, rows: Range<usize>) -> Result<Solution<T>> {
        if rows.len() == usize::from(!self.is_bidiagonal) {
            let columns = usize::from(rows.start < self.diagonal.len());
            return Ok(Solution {
                values: self.diagonal[rows].to_vec(),
                right: identity(columns)?,
                left: identity(0)?,
            });
        }
        // A bidiagonal matrix keeps its middle row for the merge.
        let middle = rows.start + rows.len() / 2;
        let halves = [rows.start..middle, middle + usize::from(self.is_bidiagonal)..rows.end];
        let solutions = [const { OnceLock::new() }; 2];
        let cycles = if rows.len() < MIN_SHARED_HALVES { 0 } else { 1000 * rows.len() };
        self.threads.for_each(2, cycles, &|half| {
            let solution = self.solve(halves[half].clone())?;
            solutions[half].get_or_init(|| solution);
            Ok(())
        })?;
        let halves = solutions.map(|solution| solution.into_inner().expect("it has been solved"));
        self.merge(self.deflate(middle, &halves), halves)
    }

    fn deflate<T: Real>(&self, middle: usize, [first, second]: &[Solution<T>; 2]) -> Deflation {
        let z = |[above, below]: [f64; 2]| {
            let row = |vectors: &Dense<T>, row: usize, weight: f64| {
                Vec::from_iter(
                    (0..vectors.sizes()[1]).map(|j| weight * widen(vectors.column(j)[row]).re),
                )
            };
            [row(&first.right, first.right.sizes()[0] - 1, above), row(&second.right, 0, below)]
                .concat()
        };
        if !self.is_bidiagonal {
            let coupling = self.off_diagonal[middle - 1];
            let (poles, root) =
                ([&first.values[..], &second.values].concat(), coupling.abs().sqrt());
            return Deflation::of_eigenproblem(
                poles,
                z([root, root.copysign(coupling)]),
                self.tolerance,
            );
        }
        let poles = [&first.values[..], &[0.0], &second.values].concat();
        let z = z([self.diagonal[middle], self.off_diagonal.get(middle).copied().unwrap_or(0.0)]);
        Deflation::of_svd(poles, z, first.values.len(), [self.tolerance, self.floor])
    }

    /// The new vectors are the plain ones, those of the roots, and those that rotations have deflated. The
    /// last of those come first, so that a null vector stays at the end.
    fn merge<T: Real>(
        &self,
        deflation: Deflation,
        [first, second]: [Solution<T>; 2],
    ) -> Result<Solution<T>> {
        let Deflation { poles, z, plain, kept, rotations } = &deflation;
        let pick = |all: &[f64]| Vec::from_iter(kept.iter().map(|&j| all[j]));
        let secular = Secular::solve(self.threads.pool, self.is_bidiagonal, pick(poles), pick(z))?;
        let rotated =
            rotations.iter().rev().filter_map(|rotation| poles.get(rotation.from).copied());
        let values =
            plain.iter().map(|&j| poles[j]).chain(secular.values()).chain(rotated).collect();

        // Each vector that is not plain has a row of weights, in the order of the halves.
        let mut places = vec![Some(0); z.len()];
        plain.iter().for_each(|&j| places[j] = None);
        places.iter_mut().flatten().enumerate().for_each(|(row, place)| *place = row);
        let [right_weights, left_weights] = self.weights(&deflation, &secular, &places)?;
        let right =
            self.combine(&mut [first.right, second.right], plain, &places, &right_weights)?;
        let left = match self.has_left() {
            true => self.combine(
                &mut [first.left, identity(1)?, second.left],
                plain,
                &places,
                &left_weights,
            )?,
            false => first.left,
        };
        Ok(Solution { values, right, left })
    }

    /// The new right and left vectors that are not plain, in terms of the old ones.
    fn weights<T: Real>(
        &self,
        deflation: &Deflation,
        secular: &Secular,
        places: &[Option<usize>],
    ) -> Result<[Dense<T>; 2]> {
        let Deflation { poles, z, plain, kept, rotations } = deflation;
        let place = |j: usize| places[j].expect("it is not plain");
        let kept = Vec::from_iter(kept.iter().map(|&j| place(j)));
        let rotations = Vec::from_iter(rotations.iter().rev().map(|r| Rotation {
            to: place(r.to),
            from: place(r.from),
            ..*r
        }));
        let sizes =
            [z.len() - plain.len(), if self.has_left() { poles.len() - plain.len() } else { 0 }];
        let mut weights = [Dense::new(sizes[0], sizes[0])?, Dense::new(sizes[1], sizes[1])?];
        let sides = weights.each_mut().map(Dense::share);
        // Makes a column from its entries in the rotated basis.
        let fill = |number: usize, rows: &[usize], entries: [&[f64]; 2]| {
            for side in (0..2).filter(|&side| number < sizes[side]) {
                // SAFETY: each number comes once.
                let column = unsafe { sides[side].get(number) };
                if rows.len() < sizes[side] {
                    column.fill(T::zero());
                }
                rows.iter()
                    .zip(entries[side])
                    .for_each(|(&row, &entry)| column[row] = T::of(entry));
                for rotation in
                    rotations.iter().filter(|rotation| side == 0 || rotation.is_two_sided)
                {
                    let ([x, y], [c, s]) = (
                        [column[rotation.to], column[rotation.from]],
                        [rotation.cosine, rotation.sine].map(T::of),
                    );
                    (column[rotation.to], column[rotation.from]) = (c * x - s * y, s * x + c * y);
                }
            }
        };
        secular
            .for_each_vector(self.threads.pool, &|number, entries| fill(number, &kept, entries))?;
        self.threads.for_each(rotations.len(), sizes[0] + 8 * rotations.len(), &|number| {
            fill(kept.len() + number, &[rotations[number].from], [&[1.0]; 2]);
            Ok(())
        })?;
        Ok(weights)
    }

    /// The new vectors, given the `blocks` on the diagonal of the old ones, which it spoils.
    fn combine<T: Real>(
        &self,
        blocks: &mut [Dense<T>],
        plain: &[usize],
        places: &[Option<usize>],
        weights: &Dense<T>,
    ) -> Result<Dense<T>> {
        let rows_of = |number: usize, block: &Dense<T>| match block.sizes()[0] {
            rows if self.needs_vectors || rows == 0 => 0..rows,
            _ if number == 0 => 0..1,
            rows => rows - 1..rows,
        };
        let rows =
            blocks.iter().enumerate().map(|(number, block)| rows_of(number, block).len()).sum();
        let mut whole = Dense::new(rows, plain.len() + weights.sizes()[1])?;
        let (mut top, mut first, mut first_weight) = (0, 0, 0);
        for (number, block) in blocks.iter_mut().enumerate() {
            let (own, old) = (rows_of(number, block), first..first + block.sizes()[1]);
            let new = top..top + own.len();
            for (column, j) in plain.iter().enumerate() {
                let to = &mut whole.column_mut(column)[new.clone()];
                if old.contains(j) {
                    to.copy_from_slice(&block.column(j - first)[own.clone()])
                } else {
                    to.fill(T::zero())
                }
            }
            let (mut count, pitch) = (0, block.pitch());
            for j in (0..old.len()).filter(|j| places[first + j].is_some()) {
                if count < j {
                    block.entries_mut().copy_within(j * pitch..(j + 1) * pitch, count * pitch);
                }
                count += 1;
            }
            let (vectors, weights) = (
                block.view().slice_move(s![own, ..count]),
                weights.view().slice_move(s![first_weight..first_weight + count, ..]),
            );
            let mut product = whole.view_mut().slice_move(s![new.clone(), plain.len()..]);
            gemm(self.threads.dev, T::one(), &vectors, &weights, T::zero(), &mut product)?;
            (top, first, first_weight) = (new.end, old.end, first_weight + count);
        }
        Ok(whole)
    }
}

fn identity<T: Real>(n: usize) -> Result<Dense<T>> {
    Dense::new(0, 0)?.bordered(n, n, |entry: T| entry)
}
