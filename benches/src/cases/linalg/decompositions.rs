//! The eigenvectors of random symmetric matrices, and the SVD of random square ones.

use std::time::Duration;

use anyhow::Result;
use warpmath::ndarray::{Array2, ArrayView1, ArrayView2};
use warpmath::{Array, AsViewMut, Device, Real, linalg};
use warpmath_runtime::ElementType;

use crate::cases::entry::Entry;
use crate::ceiling::Work;
use crate::contest::{Check, Entries, Operands, Sample, on_host, relative_error};
use crate::peers::fortran::{self, Vendor};
use crate::peers::{Decompositions, Method, Order, cusolver, faer, nalgebra};
use crate::{Arena, Contest};

/// The entries of the matrices that are checked.
const CHECKED_ENTRIES: usize = 1 << 16;

pub(super) fn contest<T: Entry + Real>(arena: &Arena, problem: Decompositions) -> Result<Contest> {
    let (dev, Decompositions { method, n, batch }) = (arena.device.clone(), problem);
    let mut entries = T::random(arena, 0, &[batch, n, n])?.to_ndarray()?;
    if method == Method::Eigh {
        entries = &entries + &entries.view().permuted_axes(&[0, 2, 1][..]);
    }
    let (a, [_, vh_start, values_start, end]) = (dev.upload(&entries)?, problem.starts());
    let originals = a.to_vec()?;
    // LAPACK's own tests allow 50 for this ratio, and `syevr` needs most of that.
    let check = Check::new(50.0 * n as f64 * T::EPSILON, move |output, order| {
        error(problem, &originals, output, order)
    });

    // These are the counts of Golub and Van Loan for the QR algorithm.
    let flops = batch as f64 * (n as f64).powi(3) * if method == Method::Svd { 21.0 } else { 9.0 };
    // Divide and conquer needs less than half of them.
    let work = Work::computing(
        (end + entries.len()) * size_of::<T>(),
        flops / 2.5,
        ElementType::of::<T>(),
    );
    let (operands, mut status) =
        (Operands { inputs: vec![a], output: dev.zeros(end)? }, dev.zeros(batch)?);
    let ours = move |on: &mut Operands<T, T>| {
        let (vectors, values) = on.output.as_view_mut().split_at(0, values_start)?;
        let ((u, vh), values) = (vectors.split_at(0, vh_start)?, &mut values.reshape([batch, n])?);
        let (a, last) = (&on.inputs[0], &mut vh.reshape([batch, n, n])?);
        match method {
            Method::Eigh => linalg::eigh_into(&dev, a, values, last, &mut status),
            Method::Svd => {
                linalg::svd_into(&dev, a, &mut u.reshape([batch, n, n])?, values, last, &mut status)
            }
        }
    };
    let mut entries = Entries::new(arena, operands, check, work, (ours, Duration::ZERO))?;
    // Every peer's eigenvectors are column-major, and its SVD is as ours.
    let order = if method == Method::Eigh { Order::ColumnMajor } else { Order::RowMajor };
    for vendor in Vendor::on(arena) {
        for &driver in fortran::drivers(method) {
            entries.peer_in_order((vendor.name(), driver), order, |arena| {
                fortran::decompose::<T>(vendor, arena, problem, driver)
            })?;
        }
    }
    for (driver, order) in cusolver::drivers(arena, problem) {
        entries.peer_in_order(("cusolver", driver), order, |arena| {
            cusolver::decompose::<T>(arena, problem, driver)
        })?;
    }
    if arena.cuda_stream().is_none() && size_of::<T>() == size_of::<f64>() {
        entries.peer_in_order(faer::label(arena, batch), order, |arena| {
            faer::decompose(arena, problem)
        })?;
        if nalgebra::ORDERS.contains(&n) {
            entries
                .peer_in_order("nalgebra", order, |arena| nalgebra::decompose(arena, problem))?;
        }
    }
    Ok(entries.close())
}

/// The largest error of `a = u diag(values) vh`, `uᵀ u = 1` and `vh vhᵀ = 1`, in a sample of the batch.
fn error<T: Real>(
    problem: Decompositions,
    originals: &[T],
    output: &Array<T>,
    order: Order,
) -> Result<f64> {
    let (Decompositions { method, n, batch }, [_, vh_start, values_start, _]) =
        (problem, problem.starts());
    let (output, mut worst) = (on_host(output)?, 0f64);
    let widen = |entry: &T| warpmath_runtime::widen(*entry).re;
    for index in Sample::spread(CHECKED_ENTRIES / (n * n), batch).indices(batch) {
        let matrix =
            |all: &[T]| ArrayView2::from_shape([n, n], &all[index * n * n..]).map(|a| a.map(widen));
        let (a, u, vh) = (matrix(originals)?, matrix(&output)?, matrix(&output[vh_start..])?);
        let (u, vh) = match (method, order) {
            (Method::Svd, Order::RowMajor) => (u.view(), vh.view()),
            (Method::Eigh, Order::RowMajor) => (u.view(), vh.t()),
            (_, Order::ColumnMajor) => (u.t(), vh.view()),
        };
        let values = ArrayView1::from(&output[values_start + index * n..][..n]).map(widen);
        for (got, expected) in [
            ((&u * &values).dot(&vh), a),
            (u.t().dot(&u), Array2::eye(n)),
            (vh.dot(&vh.t()), Array2::eye(n)),
        ] {
            let [got, expected] =
                [got, expected].map(|matrix| Vec::from_iter(matrix.iter().copied()));
            worst = worst.max(relative_error(&got, &expected)?);
        }
    }
    Ok(worst)
}
