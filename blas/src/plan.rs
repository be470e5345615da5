//! Decisions as plain data.

pub(crate) mod cpu;
pub(crate) mod cuda;

use std::cell::Cell;

use warpmath_device::backend::{Layout, Loop, Nest};

/// The operands' places in a [`Product`].
pub(crate) const C: usize = 0;
pub(crate) const A: usize = 1;
pub(crate) const B: usize = 2;

/// The distances between the rows and between the columns of a matrix, in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Strides {
    pub row: isize,
    pub column: isize,
}

impl Strides {
    pub fn row_major(columns: usize) -> Self {
        Self { row: columns as isize, column: 1 }
    }

    pub fn transposed(self) -> Self {
        Self { row: self.column, column: self.row }
    }

    /// An axis of length 1 is never stepped along, so it gets the stride of a row-major matrix.
    #[inline]
    fn canonical(self, [rows, columns]: [usize; 2]) -> Self {
        Self {
            row: if rows > 1 { self.row } else { columns as isize },
            column: if columns > 1 { self.column } else { 1 },
        }
    }
}

/// `c = alpha a b + beta c` in canonical form.
#[derive(Debug)]
pub(crate) struct Product {
    pub m: usize,
    pub n: usize,
    /// 0 if `alpha` is, and the other way round.
    pub k: usize,
    pub alpha: f64,
    pub beta: f64,
    pub strides: [Strides; 3],
    pub batch: Nest<3>,
    /// Whether this is the transpose of what was asked for, so that the rows of `c` run along its
    /// memory. Then `a` stands for the caller's `b`, and `b` for `a`.
    pub transposed: bool,
}

impl Product {
    /// The matrices must fit each other. `None` if the batches do not broadcast to that of `c`.
    #[inline(always)]
    pub fn new(alpha: f64, a: &Layout, b: &Layout, beta: f64, c: &Layout) -> Option<Self> {
        let strides_of = |layout: &Layout| {
            let &[.., row, column] = layout.strides() else {
                unreachable!("a matrix has two axes")
            };
            Strides { row, column }
        };
        let (&[ref batch @ .., m, n], &[.., k]) = (c.shape(), a.shape()) else {
            unreachable!("a matrix has two axes")
        };
        let (alpha, k) = if alpha == 0.0 || k == 0 { (0.0, 0) } else { (alpha, k) };

        let transposed = m > 1
            && (n == 1 || strides_of(c).row.unsigned_abs() < strides_of(c).column.unsigned_abs());
        let (m, n, a, b) = if transposed { (n, m, b, a) } else { (m, n, a, b) };
        let oriented = |layout, shape| {
            if transposed { strides_of(layout).transposed() } else { strides_of(layout) }
                .canonical(shape)
        };
        let strides = [oriented(c, [m, n]), oriented(a, [m, k]), oriented(b, [k, n])];
        let fits = &Cell::new(a.rank().max(b.rank()) <= c.rank());
        let batch = Nest::in_memory_order(
            batch.len(),
            #[inline(always)]
            move |axis| {
                let (len, from_end) = (batch[axis], c.rank() - axis);
                let stride = |factor: &Layout| match factor.rank().checked_sub(from_end) {
                    Some(own) if factor.shape()[own] != 1 => {
                        fits.set(fits.get() && factor.shape()[own] == len);
                        factor.strides()[own]
                    }
                    _ => 0,
                };
                Loop { len, strides: [c.strides()[axis], stride(a), stride(b)] }
            },
        );
        if fits.get() {
            Some(Self { m, n, k, alpha, beta, strides, batch, transposed })
        } else {
            None
        }
    }

    /// What [`new`](Self::new) finds for `count` contiguous matrices in each operand, at less cost.
    /// `alpha` is not 0, and no size is below 2.
    #[inline(always)]
    pub fn dense(alpha: f64, [m, n, k]: [usize; 3], beta: f64, count: usize) -> Self {
        let strides = [Strides::row_major(n), Strides::row_major(k), Strides::row_major(n)];
        let next = [(m * n) as isize, (m * k) as isize, (k * n) as isize];
        let batch = Nest::of_one(Loop { len: count, strides: next });
        Self { m, n, k, alpha, beta, strides, batch, transposed: false }
    }

    /// The rows and the columns of an operand.
    #[inline]
    pub fn shape(&self, operand: usize) -> [usize; 2] {
        [[self.m, self.n], [self.m, self.k], [self.k, self.n]][operand]
    }

    /// The number of entries in one matrix of an operand.
    #[inline]
    pub fn entries(&self, operand: usize) -> usize {
        self.shape(operand).iter().product()
    }

    /// Whether an operand's matrices follow each other without gaps, by rows or by columns.
    #[inline]
    pub fn is_dense(&self, operand: usize) -> bool {
        let ([rows, columns], strides) = (self.shape(operand), self.strides[operand]);
        (strides == Strides::row_major(columns) || strides == Strides::row_major(rows).transposed())
            && self.batch.advances_by(operand, rows * columns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dense(shape: &[usize]) -> Layout {
        Layout::contiguous("test", shape).unwrap()
    }

    #[test]
    fn a_column_major_output_transposes_the_product() {
        let product = Product::new(
            1.0,
            &dense(&[7, 2, 3]),
            &dense(&[3, 4]),
            0.0,
            &dense(&[7, 4, 2]).matrix_transpose(),
        )
        .unwrap();
        assert!(product.transposed);
        assert_eq!([product.m, product.n, product.k], [4, 2, 3]);
        assert_eq!(product.batch.inner(), Loop { len: 7, strides: [8, 0, 6] });
        assert_eq!([C, A, B].map(|operand| product.is_dense(operand)), [true, false, true]);
    }

    #[test]
    fn the_shortcut_for_whole_arrays_changes_nothing() {
        let [a, b, c] =
            [[2, 3], [3, 4], [2, 4]].map(|[rows, columns]| dense(&[5, 6, rows, columns]));
        let general = Product::new(2.0, &a, &b, 3.0, &c).unwrap();
        assert_eq!(
            format!("{general:?}"),
            format!("{:?}", Product::dense(2.0, [2, 4, 3], 3.0, 30))
        );
    }

    #[test]
    fn a_zero_alpha_reads_no_factor() {
        assert_eq!(
            Product::new(0.0, &dense(&[2, 3]), &dense(&[3, 4]), 1.0, &dense(&[2, 4])).unwrap().k,
            0
        );
    }
}
