//! Measures warpmath beside the libraries that it aims to beat. docs/benchmarks.md has the method.

mod accuracy;
mod arena;
mod cases;
mod ceiling;
mod command_line;
mod contest;
mod matrices;
mod measure;
mod peers;
mod runtime;
mod sample;
mod sweep;

pub use accuracy::{Accuracy, accuracy};
pub use arena::Arena;
pub use cases::{expand, prepare};
pub use command_line::{ArenaOptions, JsonLines, Lengths, duration};
pub use contest::Contest;
pub use measure::{Measurement, measure};
pub use runtime::report_runtime;
pub use sweep::{Duel, Sweep};
