//! The cases of `sparse/OPERATION/TYPE/MATRIX`.

mod amg;
mod cg;
mod product;
mod read;
mod spgemm;
mod triangular;

use anyhow::{Result, bail};
use warpmath::Complex64;

use super::entry::Entry;
use crate::peers::sprs::Readable;
use crate::{Arena, Contest};

pub(super) fn contest(
    arena: &Arena,
    operation: &str,
    element: &str,
    matrix: &str,
) -> Result<Contest> {
    match (operation, element) {
        ("amg" | "amg_solve", "f64") => amg::contest(arena, matrix, operation == "amg"),
        ("amg" | "amg_solve", _) => bail!("the type is {element:?}; expected f64"),
        ("cg", "f32") => cg::contest::<f32>(arena, matrix),
        ("cg", "f64") => cg::contest::<f64>(arena, matrix),
        ("spsv", "f32") => triangular::contest::<f32>(arena, matrix),
        ("spsv", "f64") => triangular::contest::<f64>(arena, matrix),
        ("cg" | "spsv", _) => bail!("the type is {element:?}; expected f32 or f64"),
        (_, "f32") => typed::<f32>(arena, operation, matrix),
        (_, "f64") => typed::<f64>(arena, operation, matrix),
        (_, "c128") => typed::<Complex64>(arena, operation, matrix),
        _ => bail!("the type is {element:?}; expected f32, f64 or c128"),
    }
}

fn typed<T: Entry + Readable>(arena: &Arena, operation: &str, matrix: &str) -> Result<Contest> {
    match operation {
        "spmv" => product::spmv::<T>(arena, matrix),
        "spmm8" => product::spmm::<T, 8>(arena, matrix),
        "spgemm" => spgemm::contest::<T>(arena, matrix),
        "read" => read::contest::<T>(arena, matrix),
        _ => bail!(
            "the operation is {operation:?}; expected spmv, spmm8, spgemm, spsv, cg, amg, amg_solve or read"
        ),
    }
}
