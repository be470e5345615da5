//! Describes a call as data, runs it on a device and compares it with the reference.

mod case;
mod check;
mod run;
mod values;

pub use case::{Case, Direction, Kind, Layout, case};
pub use check::{check, check_on};
pub use run::run;
pub use values::{Precision, Values, assert_close, bits, random_values, store, widen};
