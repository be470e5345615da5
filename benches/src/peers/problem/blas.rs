//! The problems that the BLAS and LAPACK peers are given.

use warpmath::Scalar;

use crate::peers::Addresses;

/// A dense batch of row-major products.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GemmShape {
    /// `m`, `n` and `k`.
    pub sizes: [usize; 3],
    /// Whether `a`, and whether `b`, is stored as its transpose.
    pub transposed: [bool; 2],
    pub batch: usize,
}

impl GemmShape {
    pub(in crate::peers) fn dimensions(self) -> [i32; 3] {
        self.sizes.map(|size| size as i32)
    }

    /// The distance between the stored rows of `a`, `b` and `c`.
    pub(in crate::peers) fn leading(self) -> [i32; 3] {
        let ([m, n, k], [a, b]) = (self.dimensions(), self.transposed);
        [if a { m } else { k }, if b { k } else { n }, n]
    }

    /// The entries in one `a`, `b` and `c`.
    pub fn entries(self) -> [usize; 3] {
        let [m, n, k] = self.sizes;
        [m * k, k * n, m * n]
    }

    /// The addresses of `a`, `b` and `c` in product number `index`.
    #[inline]
    pub(in crate::peers) fn product<T>(self, on: Addresses, index: usize) -> [usize; 3] {
        item::<T>(on, self.entries(), index)
    }

    /// CBLAS's codes for row-major storage, and for the two transpositions.
    pub(in crate::peers) fn cblas_codes(self) -> [i32; 3] {
        [101, 111 + i32::from(self.transposed[0]), 111 + i32::from(self.transposed[1])]
    }
}

/// A dense batch of products of a row-major matrix and a vector.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GemvShape {
    /// The lengths of `y` and of `x`.
    pub sizes: [usize; 2],
    /// Whether `a` is stored as its transpose.
    pub transposed: bool,
    pub batch: usize,
}

impl GemvShape {
    /// The rows and the columns of `a`'s memory read as a column-major matrix, and whether that
    /// matrix must be transposed.
    pub(in crate::peers) fn column_major(self) -> ([i32; 2], bool) {
        let [m, n] = self.sizes.map(|size| size as i32);
        (if self.transposed { [m, n] } else { [n, m] }, !self.transposed)
    }

    /// The entries in one `a`, `x` and `y`.
    pub fn entries(self) -> [usize; 3] {
        let [m, n] = self.sizes;
        [m * n, n, m]
    }

    /// The addresses of `a`, `x` and `y` in product number `index`.
    #[inline]
    pub(in crate::peers) fn product<T>(self, on: Addresses, index: usize) -> [usize; 3] {
        item::<T>(on, self.entries(), index)
    }
}

#[inline]
fn item<T>(on: Addresses, entries: [usize; 3], index: usize) -> [usize; 3] {
    let origins = [on.inputs[0], on.inputs[1], on.output];
    [0, 1, 2].map(|operand| origins[operand] + index * entries[operand] * size_of::<T>())
}

/// Which lines of a matrix are contiguous. It indexes pairs that hold the same matrices both ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    RowMajor,
    ColumnMajor,
}

/// A dense batch of square matrices that are overwritten: the output of a call.
///
/// To a column-major library a row-major matrix is its transpose, so `potrf` and `trsm` take either
/// order, by choosing the triangle and the side. `getrf` and `geqrf` take only their own. The
/// inputs of `trsm`, `trmm` and `syrk` are their `a` in each order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Squares {
    /// The rows. They are `n`, except for the tall matrices that LAPACK's `getrf` and `geqrf` also take.
    pub m: usize,
    pub n: usize,
    pub batch: usize,
    pub order: Order,
    /// The address of `n` pivots, or of `n` factors of reflectors, for each matrix.
    pub vectors: usize,
    /// The address of a 32-bit status for each matrix.
    pub statuses: usize,
}

impl Squares {
    /// Whether the matrices are so few and large that a GPU may do best to take them one by one.
    pub fn are_few(self) -> bool {
        self.batch <= self.n.div_ceil(4)
    }

    /// The address of matrix number `index` in the batch at `origin`.
    #[inline]
    pub(in crate::peers) fn matrix<T>(self, origin: usize, index: usize) -> usize {
        origin + index * self.m * self.n * size_of::<T>()
    }

    #[inline]
    pub(in crate::peers) fn vector<T>(self, index: usize) -> usize {
        self.vectors + index * self.n * size_of::<T>()
    }

    #[inline]
    pub(in crate::peers) fn status(self, index: usize) -> usize {
        self.statuses + index * size_of::<i32>()
    }

    pub(in crate::peers) fn input(self, on: Addresses) -> usize {
        on.inputs[self.order as usize]
    }

    /// Fortran's letters for the left side and the lower triangle, as this order shows them.
    pub(in crate::peers) fn side_and_triangle(self) -> [u8; 2] {
        if self.order == Order::RowMajor { *b"RU" } else { *b"LL" }
    }

    /// The side and the triangle, as a `cublasSideMode_t` and a `cublasFillMode_t`.
    pub(in crate::peers) fn side_and_fill_mode(self) -> [i32; 2] {
        [i32::from(self.order == Order::RowMajor); 2]
    }
}

pub(crate) fn is_complex<T: Scalar>() -> bool {
    size_of::<T>() > size_of::<T::Real>()
}

/// The letter that BLAS gives a type.
pub(in crate::peers) fn letter<T: Scalar>() -> char {
    let [real, complex] = crate::peers::by_precision::<T::Real, _>(['s', 'c'], ['d', 'z']);
    if is_complex::<T>() { complex } else { real }
}

/// Fortran's letter for whether to transpose.
pub(in crate::peers) fn transposition(transposed: bool) -> u8 {
    if transposed { b'T' } else { b'N' }
}
