//! The cases of `blas/ROUTINE/TYPE/SIZE/BATCH`.

mod gemm;
mod gemv;
mod in_place;
mod level1;
mod residual;
mod triangles;

use anyhow::{Result, bail};
use faer::traits::ComplexField;
use warpmath::{Array, AsView, Complex32, Complex64, Element, Scalar, View, f16};
use warpmath_runtime::ElementType;

use super::entry::Entry;
use super::{size, sizes};
use crate::ceiling::Work;
use crate::peers::{GemmShape, GemvShape, is_complex};
use crate::{Arena, Contest};

/// Up to this batch, cuBLAS also tries a call for each item.
const MAX_ONE_BY_ONE: usize = 64;

pub(super) fn contest(
    arena: &Arena,
    [routine, element, lengths]: [&str; 3],
    batch: usize,
) -> Result<Contest> {
    match (element, gemm_shape(routine, lengths, batch)?) {
        ("f32", Some(shape)) if routine == "gemm_split" => gemm::split(arena, shape),
        _ if routine == "gemm_split" => bail!("the type is {element:?}; expected f32"),
        ("f32", _) => typed::<f32>(arena, routine, lengths, batch),
        ("f64", _) => typed::<f64>(arena, routine, lengths, batch),
        ("c64", _) => typed::<Complex32>(arena, routine, lengths, batch),
        ("c128", _) => typed::<Complex64>(arena, routine, lengths, batch),
        ("f16", Some(shape)) => gemm::half(arena, shape),
        _ => bail!("the type is {element:?}; expected f32, f64, c64, c128, or for gemm f16"),
    }
}

fn typed<T: Entry + ComplexField>(
    arena: &Arena,
    routine: &str,
    lengths: &str,
    batch: usize,
) -> Result<Contest> {
    if let Some(shape) = gemm_shape(routine, lengths, batch)? {
        return gemm::contest::<T>(arena, shape);
    }
    let shape @ [_, n] = sides(routine, lengths)?;
    match routine {
        "gemv" | "gemv_t" => {
            let transposed = routine == "gemv_t";
            gemv::gemv::<T>(arena, GemvShape { sizes: [n, n], transposed, batch })
        }
        "dot" => gemv::dot::<T>(arena, GemvShape { sizes: [1, n], transposed: false, batch }),
        "axpy" => level1::axpy::<T>(arena, n, batch),
        "nrm2" => level1::nrm2::<T>(arena, n, batch),
        "getrf" => in_place::getrf::<T>(arena, shape, batch),
        "potrf" => in_place::potrf::<T>(arena, n, batch),
        "geqrf" => in_place::geqrf::<T>(arena, shape, batch),
        "trsm" => in_place::trsm::<T>(arena, n, batch),
        "trmm" => triangles::trmm::<T>(arena, n, batch),
        "syrk" => triangles::syrk::<T>(arena, n, batch),
        _ => bail!(
            "the routine is {routine:?}; expected gemm, gemm_nt, gemm_tn, gemm_tt, gemm_split, gemv, \
             gemv_t, dot, axpy, nrm2, trsm, trmm, syrk, getrf, potrf or geqrf"
        ),
    }
}

/// The size of an entry, and the lengths of one item of the first operand.
pub(super) fn first_operand([routine, element, lengths]: [&str; 3]) -> Result<(usize, Vec<usize>)> {
    let lengths = match gemm_shape(routine, lengths, 1)? {
        Some(GemmShape { sizes: [m, _, k], .. }) => vec![m, k],
        None if matches!(routine, "dot" | "axpy" | "nrm2") => vec![size(lengths)?],
        None => sides(routine, lengths)?.into(),
    };
    let bytes = match element {
        "f16" => size_of::<f16>(),
        "f32" => size_of::<f32>(),
        "c128" => size_of::<Complex64>(),
        _ => size_of::<f64>(),
    };
    Ok((bytes, lengths))
}

/// The rows and columns of a matrix. Only `getrf` and `geqrf` take a tall one.
fn sides(routine: &str, lengths: &str) -> Result<[usize; 2]> {
    match (routine, &sizes(lengths)?[..]) {
        ("getrf" | "geqrf", &[m, n]) if m >= n => Ok([m, n]),
        _ => Ok([size(lengths)?; 2]),
    }
}

/// If the routine is a form of gemm.
fn gemm_shape(routine: &str, lengths: &str, batch: usize) -> Result<Option<GemmShape>> {
    let transposed = match routine {
        "gemm" | "gemm_split" => [false, false],
        "gemm_nt" => [false, true],
        "gemm_tn" => [true, false],
        "gemm_tt" => [true, true],
        _ => return Ok(None),
    };
    let sizes = match sizes(lengths)?[..] {
        [n] => [n; 3],
        [m, n, k] => [m, n, k],
        _ => bail!("the size is {lengths:?}; expected N or MxNxK"),
    };
    Ok(Some(GemmShape { sizes, transposed, batch }))
}

/// The work of moving `entries` of `T`, and of `products` multiplications with an addition.
fn work<T: Scalar>(entries: usize, products: f64) -> Work {
    let flops = products * if is_complex::<T>() { 8.0 } else { 2.0 };
    let work = Work::computing(entries * size_of::<T>(), flops, ElementType::of::<T::Real>());
    Work { tensor_cores: true, ..work }
}

fn oriented<T: Element>(stored: &Array<T>, transposed: bool) -> View<'_, T> {
    if transposed { stored.matrix_transpose() } else { stored.as_view() }
}
