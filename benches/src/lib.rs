//! Measures warpmath beside the libraries that it aims to beat. docs/measuring.md has the method.

mod accuracy;
mod arena;
mod cases;
mod ceiling;
mod command_line;
mod contest;
#[cfg(feature = "mpi")]
mod distributed;
mod matrices;
mod measure;
mod peers;
mod report;
mod runtime;
mod sample;
mod sweep;

pub use accuracy::{Accuracy, accuracy};
pub use arena::Arena;
pub use cases::{expand, prepare};
pub use command_line::{ArenaOptions, JsonLines, Lengths, duration};
pub use contest::Contest;
#[cfg(feature = "mpi")]
pub use distributed::report_distributed;
pub use measure::{Measurement, measure};
pub use report::write_report;
pub use runtime::report_runtime;
pub use sweep::{Duel, Sweep};
