//! Describes a call as data, makes its arguments on a device and judges its results.

mod argument;
mod case;
pub mod chosen;
mod draw;
mod number;
mod residual;
mod run;
mod trial;

pub use argument::Argument;
pub(crate) use argument::passed;
pub(crate) use case::every_type;
pub use case::{Case, Choice, Form, Options, Routine, case};
pub use draw::*;
pub use number::{BlasScalar, Number};
pub use residual::*;
pub use run::{check, check_on, sample, sweep};
pub use trial::Trial;
