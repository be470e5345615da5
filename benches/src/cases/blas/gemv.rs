//! Products of a matrix and a vector, and of two vectors.

use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;
use warpmath::{Complex64, Device, blas};
use warpmath_runtime::{narrow, widen};

use super::{Entry, MAX_ONE_BY_ONE, oriented, work};
use crate::ceiling::Work;
use crate::contest::{Entries, Expected, Operands};
use crate::peers::fortran::{self, Vendor};
use crate::peers::{GemvShape, cublas, mkl};
use crate::{Arena, Contest};

pub(super) fn gemv<T: Entry>(arena: &Arena, shape: GemvShape) -> Result<Contest> {
    let (GemvShape { sizes: [m, n], transposed, batch }, dev) = (shape, arena.device.clone());
    let stored = if transposed { [batch, n, m] } else { [batch, m, n] };
    let inputs = vec![T::random(arena, 0, &stored)?, T::random(arena, 1, &[batch, n])?];
    let operands = Operands { inputs, output: dev.zeros([batch, m])? };
    let mut entries = enter(arena, shape, operands, move |Operands { inputs, output }| {
        blas::gemv(&dev, T::one(), &oriented(&inputs[0], transposed), &inputs[1], T::zero(), output)
    })?;
    if arena.cuda_stream().is_none() {
        for vendor in Vendor::ALL {
            entries.peer(vendor.name(), |arena| fortran::gemv::<T>(vendor, arena, shape))?;
        }
    } else if batch <= MAX_ONE_BY_ONE {
        entries.peer("cublas", |arena| cublas::gemv_one_by_one::<T>(arena, shape))?;
    }
    close(arena, shape, entries)
}

/// `shape` has matrices of one row.
pub(super) fn dot<T: Entry>(arena: &Arena, shape: GemvShape) -> Result<Contest> {
    let (GemvShape { sizes: [_, n], batch, .. }, dev) = (shape, arena.device.clone());
    let inputs = vec![T::random(arena, 0, &[batch, n])?, T::random(arena, 1, &[batch, n])?];
    let operands = Operands { inputs, output: dev.zeros(batch)? };
    let mut entries = enter(arena, shape, operands, move |Operands { inputs, output }| {
        blas::dot_into(&dev, &inputs[0], &inputs[1], output)
    })?;
    if arena.cuda_stream().is_none() {
        for vendor in Vendor::ALL {
            entries.peer(vendor.name(), |arena| fortran::dot::<T>(vendor, arena, shape))?;
        }
    } else if batch <= MAX_ONE_BY_ONE {
        entries.peer("cublas", |arena| cublas::dot_one_by_one::<T>(arena, shape))?;
    }
    close(arena, shape, entries)
}

fn enter<T: Entry>(
    arena: &Arena,
    shape: GemvShape,
    operands: Operands<T, T>,
    ours: impl FnMut(&mut Operands<T, T>) -> warpmath::Result<()> + 'static,
) -> Result<Entries<T, T>> {
    let GemvShape { sizes: [m, n], batch, .. } = shape;
    let values = reference(shape, &operands.inputs[0].to_vec()?, &operands.inputs[1].to_vec()?);
    // A few sums can all happen to be small, which makes their rounding errors no smaller.
    let squares: f64 = values.iter().map(|&sum| widen(sum).norm_sqr()).sum();
    let cancellation = ((batch * m * n) as f64 / 9.0 / squares).sqrt().max(1.0);
    let tolerance = 2.0 * T::EPSILON * (n as f64).sqrt() * cancellation;
    let expected = Expected { values, tolerance };
    let work = work::<T>(batch * shape.entries().iter().sum::<usize>(), (batch * m * n) as f64);
    let work = Work { tensor_cores: false, ..work };
    Entries::new(arena, operands, expected, work, (ours, Duration::ZERO))
}

/// Enters the vendors' batched gemv last.
fn close<T: Entry>(arena: &Arena, shape: GemvShape, mut entries: Entries<T, T>) -> Result<Contest> {
    match arena.cuda_stream() {
        _ if shape.batch == 1 => {}
        Some(_) => {
            entries.peer(("cublas", "strided batch"), |arena| cublas::gemv::<T>(arena, shape))?;
            entries.peer(("cublas", "batch of pointers"), |arena| {
                cublas::gemv_by_pointers::<T>(arena, shape)
            })?;
        }
        None => {
            entries.peer(("mkl", "strided batch"), |arena| mkl::batch::gemv::<T>(arena, shape))?
        }
    }
    Ok(entries.close())
}

/// The reference product, with sums in `f64`.
fn reference<T: Entry>(shape: GemvShape, a: &[T], x: &[T]) -> Vec<T> {
    let GemvShape { sizes: [m, n], transposed, batch } = shape;
    let [next_row, next_column] = if transposed { [1, m] } else { [n, 1] };
    let sum = |index: usize| {
        let (item, row) = (index / m, index % m);
        let row = a[item * m * n + row * next_row..].iter().step_by(next_column);
        let terms = row.zip(&x[item * n..][..n]).map(|(&a, &x)| widen(a) * widen(x));
        narrow(terms.sum::<Complex64>())
    };
    (0..batch * m).into_par_iter().map(sum).collect()
}
