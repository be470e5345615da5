//! `trmm` and `syrk`: products that read or write a lower triangle. Their peers are on the CPU.

use std::time::Duration;

use anyhow::Result;
use warpmath::blas::{self, Diagonal, Side, Triangle};
use warpmath::{Array, Device};

use super::gemm::reference;
use super::in_place::in_both_orders;
use super::{Entry, work};
use crate::contest::{Check, Entries, Operands, relative_error};
use crate::peers::fortran::{self, Vendor};
use crate::peers::{GemmShape, Order, Peer, Squares};
use crate::{Arena, Contest};

/// `b = L b`, with `n` columns in `b`.
pub(super) fn trmm<T: Entry>(arena: &Arena, n: usize, batch: usize) -> Result<Contest> {
    let (dev, shape) = (arena.device.clone(), [batch, n, n]);
    let (a, b) = (T::random(arena, 0, &shape)?, T::random(arena, 1, &shape)?);
    let product = GemmShape { sizes: [n; 3], transposed: [false; 2], batch };
    let expected = reference(product, &lower(a.to_vec()?, n), &b.to_vec()?);
    let check = Check::new(2.0 * T::EPSILON * (n as f64).sqrt(), move |got, order| {
        relative_error(&by_rows(got, order)?, &expected)
    });
    let work = work::<T>(batch * (n * (n + 1) / 2 + 2 * n * n), half_cubes(n, batch));
    let originals = in_both_orders(&dev, &b)?.into();
    let operands = Operands { inputs: in_both_orders(&dev, &a)?.into(), output: b };
    let ours = move |Operands { inputs, output }: &mut Operands<T, T>| {
        blas::trmm(
            &dev,
            Side::Left,
            Triangle::Lower,
            Diagonal::Stored,
            T::one(),
            &inputs[0],
            output,
        )
    };
    let entries =
        Entries::in_place(arena, operands, originals, check, work, (ours, Duration::ZERO))?;
    against_vendors(arena, entries, [n, batch], fortran::trmm::<T>)
}

/// The lower triangle of `c = a aᵀ`, for a square `a`.
pub(super) fn syrk<T: Entry>(arena: &Arena, n: usize, batch: usize) -> Result<Contest> {
    let (dev, a) = (arena.device.clone(), T::random(arena, 0, &[batch, n, n])?);
    let (product, entries) =
        (GemmShape { sizes: [n; 3], transposed: [false, true], batch }, a.to_vec()?);
    let expected = lower(reference(product, &entries, &entries), n);
    let check = Check::new(2.0 * T::EPSILON * (n as f64).sqrt(), move |got, order| {
        relative_error(&lower(by_rows(got, order)?, n), &expected)
    });
    let work = work::<T>(batch * (n * (n + 1) / 2 + n * n), half_cubes(n, batch));
    let operands =
        Operands { inputs: in_both_orders(&dev, &a)?.into(), output: dev.zeros([batch, n, n])? };
    let ours = move |Operands { inputs, output }: &mut Operands<T, T>| {
        blas::syrk(&dev, Triangle::Lower, T::one(), &inputs[0], T::zero(), output)
    };
    let entries = Entries::new(arena, operands, check, work, (ours, Duration::ZERO))?;
    against_vendors(arena, entries, [n, batch], fortran::syrk::<T>)
}

/// Enters each vendor with its matrices in both orders.
fn against_vendors<T: Entry>(
    arena: &Arena,
    mut entries: Entries<T, T>,
    [n, batch]: [usize; 2],
    plan: fn(Vendor, &Arena, Squares) -> Result<Peer>,
) -> Result<Contest> {
    for order in [Order::ColumnMajor, Order::RowMajor] {
        let squares = Squares { m: n, n, batch, order, vectors: 0, statuses: 0 };
        for vendor in Vendor::on(arena) {
            entries.peer_in_order(vendor.name(), order, |arena| plan(vendor, arena, squares))?;
        }
    }
    Ok(entries.close())
}

fn half_cubes(n: usize, batch: usize) -> f64 {
    batch as f64 * (n as f64).powi(3) / 2.0
}

/// The entries of `matrices`, which are stored in `order`, row by row.
fn by_rows<T: Entry>(matrices: &Array<T>, order: Order) -> warpmath::Result<Vec<T>> {
    if order == Order::RowMajor { matrices.to_vec() } else { matrices.matrix_transpose().to_vec() }
}

/// Clears what is above the diagonals of row-major matrices of order `n`.
fn lower<T: Entry>(mut entries: Vec<T>, n: usize) -> Vec<T> {
    entries.chunks_mut(n).enumerate().for_each(|(row, own)| own[row % n + 1..].fill(T::zero()));
    entries
}
