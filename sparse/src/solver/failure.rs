//! Why a solve has not converged, and what the user can do about it.

use warpmath_device::Error;
use warpmath_runtime::{ElementType, ErrorExt, error};

use super::Report;
use super::cycles::ROUTINE;
use crate::common::precision::Precision;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Failure {
    NotFinite,
    Hidden,
    Breakdown,
    Stopped,
    Limit,
    Stalled,
}

impl Failure {
    /// The `NotConverged` error, which carries `report`.
    pub fn error(self, precision: Precision, tolerance: f64, report: Report) -> Error {
        let why = match self {
            Self::NotFinite => "the residual is not finite",
            Self::Hidden => "rounding in A x hides the residual",
            Self::Breakdown => "the method broke down",
            Self::Stopped => "the callback stopped it",
            Self::Limit => "it reached its limit",
            Self::Stalled => "the residual no longer falls",
        };
        let is_single = precision.digits == Precision::of(ElementType::F32).digits;
        let advice = match self {
            Self::Hidden | Self::Stalled if is_single => {
                ". Single precision may go no further with this matrix: raise the tolerance, or \
                 solve in f64, where `stored_as::<f32>()` keeps the matrix as small"
            }
            _ => "",
        };
        let Report { iterations, relative_residual } = report;
        error!(
            NotConverged,
            "{ROUTINE}: {why} after {iterations} iteration{}, at a relative residual of \
             {relative_residual:.3e}; expected at most {tolerance:e}{advice}",
            if iterations == 1 { "" } else { "s" }
        )
        .with_detail(report)
    }
}
