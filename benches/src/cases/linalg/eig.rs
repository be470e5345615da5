//! The eigenvectors of random real matrices.

use std::time::Duration;

use anyhow::Result;
use warpmath::ndarray::{Array1, Array2, ArrayView2};
use warpmath::{Array, AsViewMut, Complex, Complex64, Device, Real, linalg};
use warpmath_runtime::{ElementType, widen};

use crate::cases::entry::Entry;
use crate::ceiling::Work;
use crate::contest::{Check, Entries, Operands, Sample, on_host, relative_error};
use crate::peers::fortran::{self, Vendor};
use crate::peers::{Eigenproblems, Order, faer};
use crate::{Arena, Contest};

/// The entries of the matrices that are checked.
const CHECKED_ENTRIES: usize = 1 << 16;

pub(super) fn contest<T: Entry + Real>(
    arena: &Arena,
    problem @ Eigenproblems { n, batch }: Eigenproblems,
) -> Result<Contest> {
    let (dev, a, entries) =
        (arena.device.clone(), T::random(arena, 0, &[batch, n, n])?, batch * n * n);
    let originals = a.to_vec()?;
    let check = Check::new(50.0 * n as f64 * T::EPSILON, move |output, order| {
        error(problem, &originals, output, order)
    });
    // Golub and Van Loan count 25 n³ for the plain QR algorithm, and early deflation saves over half of that.
    let work = Work::computing(
        3 * entries * size_of::<T>(),
        10.0 * (entries * n) as f64,
        ElementType::of::<T>(),
    );
    let (operands, mut status) =
        (Operands { inputs: vec![a], output: dev.zeros(entries + batch * n)? }, dev.zeros(batch)?);
    let ours = move |on: &mut Operands<T, Complex<T>>| {
        let (vectors, values) = on.output.as_view_mut().split_at(0, entries)?;
        let (vectors, values) =
            (&mut vectors.reshape([batch, n, n])?, &mut values.reshape([batch, n])?);
        linalg::eig_into(&dev, &on.inputs[0], values, vectors, &mut status)
    };
    let mut entries = Entries::new(arena, operands, check, work, (ours, Duration::ZERO))?;
    for vendor in Vendor::on(arena) {
        entries.peer_in_order(vendor.name(), Order::ColumnMajor, |arena| {
            fortran::geev::<T>(vendor, arena, problem)
        })?;
    }
    if arena.cuda_stream().is_none() && size_of::<T>() == size_of::<f64>() {
        entries.peer_in_order(faer::label(arena, batch), Order::ColumnMajor, |arena| {
            faer::eig(arena, problem)
        })?;
    }
    Ok(entries.close())
}

/// The largest error of `a v = v diag(values)` for vectors of length 1, in a sample of the batch.
fn error<T: Real>(
    Eigenproblems { n, batch }: Eigenproblems,
    originals: &[T],
    output: &Array<Complex<T>>,
    order: Order,
) -> Result<f64> {
    let (output, mut worst) = (on_host(output)?, 0f64);
    for index in Sample::spread(CHECKED_ENTRIES / (n * n), batch).indices(batch) {
        let a =
            ArrayView2::from_shape([n, n], &originals[index * n * n..])?.map(|entry| widen(*entry));
        let (vectors, values) = (&output[index * n * n..], &output[(batch * n + index) * n..]);
        let real =
            |all: &[Complex<T>], at: usize| widen([all[at / 2].re, all[at / 2].im][at % 2]).re;
        let value = |j: usize| match order {
            Order::RowMajor => widen(values[j]),
            Order::ColumnMajor => Complex64::new(real(values, j), real(values, n + j)),
        };
        let mut v = Array2::from_shape_fn([n, n], |(i, j)| {
            match (order, |j: usize| real(vectors, j * n + i)) {
                (Order::RowMajor, _) => widen(vectors[i * n + j]),
                (_, column) if value(j).im > 0.0 => Complex64::new(column(j), column(j + 1)),
                (_, column) if value(j).im < 0.0 => {
                    Complex64::new(column(j.max(1) - 1), -column(j))
                }
                (_, column) => column(j).into(),
            }
        });
        for mut column in v.columns_mut() {
            let length = column.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
            // Dividing by an infinite length would leave zeros, which satisfy the equation.
            if !length.is_normal() {
                return Ok(f64::INFINITY);
            }
            column.map_inplace(|entry| *entry /= length);
        }
        let product = if order == Order::RowMajor { a.dot(&v) } else { a.t().dot(&v) };
        let [got, expected] = [&v * &Array1::from_shape_fn(n, value), product]
            .map(|matrix| Vec::from_iter(matrix.iter().copied()));
        worst = worst.max(relative_error(&got, &expected)?);
    }
    Ok(worst)
}
