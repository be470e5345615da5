//! One function for each routine, of the same name: it draws the arguments, calls and judges.

mod cholesky;
mod gemm;
mod level1;
mod level2;
mod level3;
mod lu;
mod one_call;
mod qr;

pub use cholesky::*;
pub use gemm::*;
pub use level1::*;
pub use level2::*;
pub use level3::*;
pub use lu::*;
pub use one_call::*;
pub use qr::*;
