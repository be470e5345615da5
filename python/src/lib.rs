//! The native half of the Python package. The Python half gives each argument its library's meaning and
//! its type. This half borrows the arrays' memory, and calls the libraries without the GIL.

mod call;
mod context;
mod elements;
mod error;
mod fft;
mod half;
mod in_flight;
mod linalg;
mod matmul;
mod operand;
mod random;
mod solvers;
mod sparse;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::context::Context;
    #[pymodule_export]
    use crate::fft::Transform;
    #[pymodule_export]
    use crate::half::{convert, loss};
    #[pymodule_export]
    use crate::linalg::{cholesky, decompose, pinv, qr, solve};
    #[pymodule_export]
    use crate::matmul::matmul;
    #[pymodule_export]
    use crate::random::Generator;
    #[pymodule_export]
    use crate::solvers::{iterate, lobpcg};
    #[pymodule_export]
    use crate::sparse::Operator;
}
