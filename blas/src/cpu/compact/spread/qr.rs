//! The Householder QR factorisation of a spread panel, with one sweep over the rows for each column.
//!
//! A sweep applies one reflection, and also takes the dot products of the next column with itself and
//! with those after it. These give the next reflection and its weights, unless they come near an
//! overflow or an underflow. The calling thread then makes that reflection with scaling.

use std::ops::Range;

use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, Warp, unroll};

use super::Spread;
use crate::cpu::compact::arithmetic::{compensated_sum, constant, safe_scale};
use crate::cpu::compact::matrix::CompactMatrix;
use crate::cpu::compact::panel::Panel;
use crate::cpu::compact::qr::Householder;
use crate::engine::Matrix;
use crate::plan::SafeRange;
use crate::plan::cpu::tuning::{MAX_PANEL_COLUMNS, MAX_UNCOMPENSATED_ROWS};

/// A number for each column.
type Row<T, W, const COMPLEX: bool> = [Split<T, W, COMPLEX>; MAX_PANEL_COLUMNS];

/// What a sweep does to each row.
struct Sweep<T: Float, W: Warp, const COMPLEX: bool> {
    /// The column that becomes `v` when it is multiplied by `factor`.
    column: usize,
    factor: Split<T, W, COMPLEX>,
    /// The first column that gets its weight times `v` added, and that the dot products are taken with.
    next: usize,
    weights: Row<T, W, COMPLEX>,
}

impl<T: Float, W: Warp, const COMPLEX: bool> Spread<'_, '_, T, W, COMPLEX> {
    /// Factorises in place, with each reflection's factor in the column `tau`.
    ///
    /// # Safety
    /// The panel must be valid, and `tau` must be this thread's, with a row for each column.
    #[inline(always)]
    pub(super) unsafe fn qr(self, tau: &Matrix) {
        let Self { panel: panel @ Panel { entries: a, shape: [_, top] }, partials, .. } = self;
        let (zero, one) = (Split::real(Lanes::zero(a.warp)), constant(a.warp, 1.0));
        // The first sweep changes nothing.
        let weights = [zero; MAX_PANEL_COLUMNS];
        let mut sweep = Sweep { column: 0, factor: Split::real(one), next: 0, weights };
        // SAFETY: every index is within the panel's shape, and each segment has its own rows.
        unsafe {
            for j in 0..=top {
                // The row of the diagonal is reflected too, but is no part of the sums.
                sweep.run(panel, j..top.min(j + 1), partials);
                sweep.run(panel, top.min(j + 1)..top, partials);
                let mut sums = weights;
                (j..top).for_each(|column| sums[column] = partials.get(0, column));
                self.each_segment(&|segment, rows| {
                    sweep.run(panel, rows, partials.starting_at(segment, 0))
                });
                if j == top {
                    break;
                }
                for (column, sum) in (j..).zip(&mut sums[j..top]) {
                    let mut rest = partials.get(0, column);
                    (1..self.segments.count)
                        .for_each(|segment| rest = rest + partials.get(segment, column));
                    *sum = *sum + rest.all_sum();
                }
                let reflection = match self.are_safe(j, &sums) {
                    true => Householder::new(a.get(j, j), [zero.re, sums[j].re, one]),
                    false => self.scaled_reflection(j, &mut sums),
                };
                a.set(j, j, reflection.beta);
                for (column, &sum) in (j + 1..).zip(&sums[j + 1..top]) {
                    let product = reflection.factor.conjugate().mul_add(sum, a.get(j, column));
                    sweep.weights[column] = -(reflection.tau.conjugate() * product);
                    a.set(j, column, a.get(j, column) + sweep.weights[column]);
                }
                (sweep.column, sweep.factor, sweep.next) = (j, reflection.factor, j + 1);
                match reflection.tau.lane(0) {
                    parts if COMPLEX => *tau.entry(j, 0) = parts,
                    [re, _] => *tau.entry(j, 0) = re,
                }
            }
        }
    }

    /// True if entry `j` of the diagonal can be squared, and if no term of the `sums` of that step can
    /// have overflowed, or have lost anything that matters by underflowing.
    ///
    /// # Safety
    /// The panel must be valid, and have column `j`.
    #[inline(always)]
    unsafe fn are_safe(self, j: usize, sums: &Row<T, W, COMPLEX>) -> bool {
        let (Panel { entries: a, shape: [_, top] }, partials) = (self.panel, self.partials);
        let SafeRange { limit, .. } = SafeRange::of(size_of::<T>());
        let size = |value: Split<T, W, COMPLEX>| Into::<f64>::into(value.l1_norm().as_slice()[0]);
        let (least, mut has_small) = (1.0 / (limit * limit), false);
        // SAFETY: every index is within the panel's shape, and each segment has its own rows.
        unsafe {
            let mut are_finite = size(a.get(j, j)) < limit;
            for &sum in &sums[j..top] {
                are_finite &= size(sum) < limit * limit;
                has_small |= size(sum) < least;
            }
            if !are_finite || !has_small || size(sums[j]) < least {
                return are_finite && !has_small;
            }
            // Orthogonal columns have small sums too, so the sizes of the entries decide.
            self.each_segment(&|segment, rows| {
                largest(a, rows, j + 1..top, partials.starting_at(segment, 0))
            });
            for (column, &sum) in (j + 1..).zip(&sums[j + 1..top]) {
                let mut own = Lanes::zero(a.warp);
                for segment in 0..self.segments.count {
                    own = own.max(partials.get(segment, column).re);
                }
                for i in j + 1..top {
                    own = own.max(a.get(i, column).l1_norm());
                }
                let own: f64 = own.largest().into();
                if size(sum) < least && own > 0.0 && own * size(sums[j]).sqrt() < least {
                    return false;
                }
            }
        }
        true
    }

    /// Makes reflection `j` of any magnitudes. It turns the column into `v` itself, so its factor is
    /// 1, and it replaces the later `sums` with the dot products of `v`.
    ///
    /// # Safety
    /// The panel must be valid, and have column `j`.
    #[inline(always)]
    unsafe fn scaled_reflection(
        self,
        j: usize,
        sums: &mut Row<T, W, COMPLEX>,
    ) -> Householder<T, W, COMPLEX> {
        let panel @ Panel { entries: a, shape: [rows, top] } = self.panel;
        a.warp.codelet(
            #[inline(always)]
            // SAFETY: every index is within the panel's shape.
            move || unsafe {
                let mut largest = Lanes::zero(a.warp);
                for i in j + 1..rows {
                    largest = largest.max(a.get(i, j).l1_norm());
                }
                let largest = Lanes::splat(a.warp, largest.largest());
                let scale = safe_scale(largest.max(a.get(j, j).l1_norm()));
                panel.scale_column([j + 1, j], scale);
                let squares = self.dot(j, j).re;
                let reflection = Householder::new(a.get(j, j), [largest, squares, scale]);
                panel.multiply_column(j, j + 1..rows, reflection.factor);
                for (column, sum) in (j + 1..).zip(&mut sums[j + 1..top]) {
                    *sum = self.dot(j, column);
                }
                Householder { factor: Split::real(constant(a.warp, 1.0)), ..reflection }
            },
        )
    }

    /// The dot product of the conjugate of column `j` with `column`, below row `j`.
    ///
    /// # Safety
    /// The panel must be valid, and have both columns.
    #[inline(always)]
    unsafe fn dot(self, j: usize, column: usize) -> Split<T, W, COMPLEX> {
        let Panel { entries: a, shape: [rows, top] } = self.panel;
        // SAFETY: the rows are the panel's.
        unsafe {
            let mut sum = compensated_sum(
                a.warp,
                rows - top,
                #[inline(always)]
                |i, sum| a.get(top + i, j).conjugate().mul_add(a.get(top + i, column), sum),
            )
            .all_sum();
            for i in j + 1..top {
                sum = a.get(i, j).conjugate().mul_add(a.get(i, column), sum);
            }
            sum
        }
    }
}

/// Writes each lane's largest magnitude in some `rows` of each of the `columns` to the first row of `to`.
///
/// # Safety
/// The entries must exist, and that row of `to` must be this thread's.
unsafe fn largest<T: Float, W: Warp, const COMPLEX: bool>(
    a: CompactMatrix<T, W, COMPLEX>,
    rows: Range<usize>,
    columns: Range<usize>,
    to: CompactMatrix<T, W, COMPLEX>,
) {
    a.warp.codelet(
        #[inline(always)]
        // SAFETY: the caller vouches for the entries.
        move || unsafe {
            for column in columns {
                let mut own = Lanes::zero(a.warp);
                for i in rows.clone() {
                    own = own.max(a.get(i, column).l1_norm());
                }
                to.set(0, column, Split::real(own));
            }
        },
    );
}

impl<T: Float, W: Warp, const COMPLEX: bool> Sweep<T, W, COMPLEX> {
    /// Sweeps some `rows`, and writes each lane's share of the dot products to the first row of `sums`.
    ///
    /// # Safety
    /// The panel must be valid, and these rows of it and that of `sums` must be this thread's.
    #[inline(always)]
    unsafe fn run(
        &self,
        panel: Panel<T, W, COMPLEX>,
        rows: Range<usize>,
        sums: CompactMatrix<T, W, COMPLEX>,
    ) {
        panel.entries.warp.codelet(
            #[inline(always)]
            // SAFETY: every index is within the panel's shape.
            move || unsafe {
                let (a, columns) = (panel.entries.by_columns(), panel.shape[1]);
                let zero = Split::real(Lanes::zero(a.warp));
                let (mut lost, mut first) = ([zero; MAX_PANEL_COLUMNS], rows.start);
                (self.next..columns).for_each(|column| sums.set(0, column, zero));
                while first < rows.end {
                    let (block, mut column) =
                        (first..rows.end.min(first + MAX_UNCOMPENSATED_ROWS), self.next);
                    Panel { entries: a, ..panel }.multiply_column(
                        self.column,
                        block.clone(),
                        self.factor,
                    );
                    macro_rules! at_a_time {
                        ($count:literal) => {
                            for _ in 0..(columns - column) / $count {
                                for own in self.columns::<$count>(a, block.clone(), column) {
                                    // The blocks are added by Kahan's compensated summation.
                                    let (old, term) = (sums.get(0, column), own + lost[column]);
                                    sums.set(0, column, old + term);
                                    lost[column] = term - ((old + term) - old);
                                    column += 1;
                                }
                            }
                        };
                    }
                    if const { W::HAS_FIXED_SIZE_KERNELS && !COMPLEX } {
                        at_a_time!(4);
                    }
                    at_a_time!(2);
                    at_a_time!(1);
                    first = block.end;
                }
            },
        );
    }

    /// Reflects `COUNT` columns from `first` on, and returns their dot products with the next column,
    /// which must be the first of these or already reflected.
    ///
    /// # Safety
    /// The entries must exist, and be this thread's.
    #[inline(always)]
    unsafe fn columns<const COUNT: usize>(
        &self,
        a: CompactMatrix<T, W, COMPLEX>,
        rows: Range<usize>,
        first: usize,
    ) -> [Split<T, W, COMPLEX>; COUNT] {
        let mut sums = [Split::real(Lanes::zero(a.warp)); COUNT];
        let mut weights = sums;
        weights.copy_from_slice(&self.weights[first..][..COUNT]);
        for i in rows {
            // SAFETY: the caller vouches for the entries.
            unsafe {
                let (v, mut values) = (a.get(i, self.column), weights);
                unroll!(k in 0..COUNT => {
                    values[k] = weights[k].mul_add(v, a.get(i, first + k));
                    a.set(i, first + k, values[k]);
                });
                let x = a.get(i, self.next).conjugate();
                unroll!(k in 0..COUNT => { sums[k] = x.mul_add(values[k], sums[k]) });
            }
        }
        sums
    }
}
