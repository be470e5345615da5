//! The cases of `linalg`.

mod decompositions;
mod eig;
mod tridiagonal;

use anyhow::{Result, bail};
use warpmath::{Complex32, Complex64};

use crate::peers::{Decompositions, Eigenproblems, Method};
use crate::{Arena, Contest};

pub(super) fn contest(
    arena: &Arena,
    [routine, element]: [&str; 2],
    n: usize,
    batch: usize,
) -> Result<Contest> {
    let method = if routine == "eigh" { Method::Eigh } else { Method::Svd };
    let problem = Decompositions { method, n, batch };
    match (routine, element) {
        ("eigh" | "svd", "f32") => decompositions::contest::<f32>(arena, problem),
        ("eigh" | "svd", "f64") => decompositions::contest::<f64>(arena, problem),
        ("eig", "f32") => eig::contest::<f32>(arena, Eigenproblems { n, batch }),
        ("eig", "f64") => eig::contest::<f64>(arena, Eigenproblems { n, batch }),
        ("gtsv", "f32") => tridiagonal::contest::<f32>(arena, [batch, n]),
        ("gtsv", "f64") => tridiagonal::contest::<f64>(arena, [batch, n]),
        ("gtsv", "c64") => tridiagonal::contest::<Complex32>(arena, [batch, n]),
        ("gtsv", "c128") => tridiagonal::contest::<Complex64>(arena, [batch, n]),
        _ => bail!(
            "it is {routine}/{element}; expected eigh|svd|eig/f32|f64 or gtsv/f32|f64|c64|c128"
        ),
    }
}
