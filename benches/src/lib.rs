//! Measures warpmath beside the libraries that it aims to beat. docs/benchmarks.md has the method.

mod arena;
mod cases;
mod ceiling;
mod contest;
mod matrices;
mod measure;
mod peers;
mod runtime;

pub use arena::Arena;
pub use cases::{expand, prepare};
pub use contest::Contest;
pub use measure::{Measurement, measure};
pub use runtime::report_runtime;
