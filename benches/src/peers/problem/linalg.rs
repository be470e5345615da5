//! Decompositions of square real matrices.

use crate::peers::Addresses;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Method {
    Eigh,
    Svd,
}

/// The input has the matrices. The output has every `u`, then every `vh` of an SVD, and then the values.
#[derive(Clone, Copy)]
pub(crate) struct Decompositions {
    pub method: Method,
    pub n: usize,
    pub batch: usize,
}

impl Decompositions {
    /// Where `u`, `vh` and the values start in the output, and where it ends. The eigenvectors stand for
    /// both `u` and `vh`.
    pub fn starts(self) -> [usize; 4] {
        let len = self.batch * self.n * self.n;
        let vh = if self.method == Method::Svd { len } else { 0 };
        [0, vh, vh + len, vh + len + self.batch * self.n]
    }

    /// The addresses of one item's matrix, `u`, `vh` and values.
    pub fn item<T>(self, on: Addresses, index: usize) -> [usize; 4] {
        let ([_, vh, values, _], matrix) = (self.starts(), index * self.n * self.n);
        let [u, vh, values] = [matrix, vh + matrix, values + index * self.n]
            .map(|at| on.output + at * size_of::<T>());
        [on.inputs[0] + matrix * size_of::<T>(), u, vh, values]
    }
}

/// The output is complex, and has every matrix of vectors and then the values.
///
/// A peer takes each matrix as its transpose, and writes real numbers as LAPACK does. Its vectors are
/// column-major, with the real and the imaginary parts of a pair in two columns. The real parts of its values
/// come before the imaginary ones.
#[derive(Clone, Copy)]
pub(crate) struct Eigenproblems {
    pub n: usize,
    pub batch: usize,
}

impl Eigenproblems {
    /// The addresses of one item's matrix of the real type `T`, its vectors, and both parts of its values.
    pub fn item<T>(self, on: Addresses, index: usize) -> [usize; 4] {
        let (Self { n, batch }, size) = (self, size_of::<T>());
        let values = on.output + 2 * size * (batch * n * n + index * n);
        [
            on.inputs[0] + size * index * n * n,
            on.output + 2 * size * index * n * n,
            values,
            values + size * n,
        ]
    }
}
