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
mod scaling;
mod solvers;

pub use accuracy::{Accuracy, accuracy};
pub use arena::{Arena, Rivals};
pub use cases::{expand, prepare};
pub use command_line::{ArenaOptions, JsonLines, Lengths, duration};
pub use contest::Contest;
#[cfg(feature = "mpi")]
pub use distributed::report_distributed;
pub use measure::baseline::Baseline;
pub use measure::first_call::{first_call, first_calls};
pub use measure::measure;
pub use measure::results::{Duel, Measurement, SweepResult};
pub use measure::spinning::shorten_spinning;
pub use measure::sweep::Sweep;
pub use peers::PEERS;
pub use report::{Ratios, write_report};
pub use runtime::report_runtime;
pub use scaling::{Machine, Projection, Step};
pub use solvers::report_solvers;
