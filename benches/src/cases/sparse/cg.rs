//! A fixed number of iterations of conjugate gradients, with Jacobi's preconditioner.

use std::ops::ControlFlow;
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;
use warpmath::sparse::{Csr, Jacobi, Matrix, Solver};
use warpmath::{Device, ErrorKind, Real};
use warpmath_runtime::ElementType;

use super::Entry;
use super::product::storage;
use crate::ceiling::Work;
use crate::contest::{Check, Entries, Expected, Operands, on_host};
use crate::peers::{self, PlainCsr, SlicedEll, cg, cublas, cusparse, mkl};
use crate::{Arena, Contest, matrices};

const ITERATIONS: usize = 100;

pub(super) fn contest<T: Real + Entry>(arena: &Arena, matrix: &str) -> Result<Contest> {
    let (dev, csr) = (arena.device.clone(), matrices::definite::<T>(matrix)?);
    let rows = csr.shape()[0];
    let ((a, jacobi), planning) =
        arena.time_planning(|| Ok((Matrix::new(&dev, &csr)?, Jacobi::new(&dev, &csr)?)))?;
    let mut solver = Solver::cg().tolerance(0.0).max_iterations(ITERATIONS);
    let (b, mut x, zeros) = (arena.random::<T>(1, rows)?, dev.zeros(rows)?, dev.zeros::<T>(rows)?);

    // An early stop is `NotConverged` too, and would pass for speed.
    let note = arena.reference(|| {
        let (mut iterations, mut residual) = (0, 1.0);
        let counted = solver.with(&a).preconditioner(&jacobi).on_iteration(|report| {
            (iterations, residual) = (report.iterations, report.relative_residual);
            ControlFlow::Continue(())
        });
        match counted.solve(&dev, &b, &mut x) {
            Err(cause) if cause.kind() != ErrorKind::NotConverged => return Err(cause.into()),
            Err(_) if iterations == ITERATIONS => {}
            outcome => {
                bail!("warpmath stops after {iterations} of {ITERATIONS} iterations: {outcome:?}")
            }
        }
        Ok(format!("residual {residual:.1e}; {}", storage(&a, &csr)))
    })?;

    let reciprocals: Vec<_> = csr.diagonal()?.into_par_iter().map(T::recip).collect();
    let (csr, host_b) = (Rc::new(csr), b.to_vec()?);
    let (expected, residual) = arena.reference(|| Ok(reference(&csr, &host_b, &reciprocals)))?;
    let (iterate, matrix, weights) = (Check::from(expected), csr.clone(), reciprocals.clone());
    // A few steps' length could hide one wrong unknown, but its residual cannot be hidden.
    let check = Check::new(iterate.tolerance, move |x, order| {
        let own = residual_norm(&matrix, &host_b, &weights, &on_host(x)?);
        ensure!(own <= residual, "its residual is {own:.1e}; expected at most {residual:.1e}");
        (iterate.error)(x, order)
    });
    let operands = Operands { inputs: vec![b, dev.upload(&reciprocals)?], output: x };
    let ours = move |Operands { inputs, output }: &mut Operands<T, T>| {
        dev.copy(&zeros, output)?;
        match solver.with(&a).preconditioner(&jacobi).solve(&dev, &inputs[0], output) {
            Err(cause) if cause.kind() != ErrorKind::NotConverged => Err(cause),
            _ => Ok(()),
        }
    };
    // Each iteration reads the values and the diagonal, and reads and writes `x`, `r` and `p`.
    let work = Work {
        bytes: ITERATIONS * (csr.nnz() + 7 * rows) * size_of::<T>(),
        footprint: (csr.nnz() + 4 * rows) * size_of::<T>(),
        flops: (ITERATIONS * (2 * csr.nnz() + 11 * rows)) as f64,
        real: ElementType::of::<T>(),
        tensor_cores: false,
    };

    let mut entries = Entries::new(arena, operands, check, work, (ours, planning))?;
    let plain = Rc::new(PlainCsr::upload(&arena.device, &csr)?);
    if arena.cuda_stream().is_some() {
        let with_cublas = |arena: &Arena, spmv| {
            cg::jacobi::<T>(arena, rows, ITERATIONS, spmv, cublas::Level1::<T>::new(arena, rows)?)
        };
        for (way, algorithm) in cusparse::SPMV_ALGORITHMS {
            entries.peer(("cusparse", way), |arena| {
                with_cublas(arena, cusparse::spmv(arena, plain.clone(), algorithm)?)
            })?;
        }
        for height in cusparse::SLICE_HEIGHTS {
            entries.peer(("cusparse_sell", format!("slices of {height}")), |arena| {
                with_cublas(arena, cusparse::sliced_spmv(arena, &SlicedEll::new(&csr, height)?)?)
            })?;
        }
    } else {
        entries.peer("csr", |arena| {
            let spmv = peers::csr::product::<T, 1>(arena, plain.clone())?;
            cg::jacobi::<T>(
                arena,
                rows,
                ITERATIONS,
                spmv,
                peers::csr::Loops::<T>::new(arena, rows)?,
            )
        })?;
        entries.peer("mkl", |arena| {
            let spmv = mkl::sparse::spmv(arena, plain.clone())?;
            cg::jacobi::<T>(arena, rows, ITERATIONS, spmv, mkl::Level1::<T>::new(arena, rows)?)
        })?;
    }
    Ok(entries.close().with_note(note))
}

/// The norm of `b - a x` in which each row counts with the reciprocal of its diagonal.
fn residual_norm<T: Real + Entry>(csr: &Csr<T>, b: &[T], reciprocals: &[T], x: &[T]) -> f64 {
    let (columns, values, wide) = (csr.columns(), csr.values(), |value: T| value.exact().re);
    let rows = (csr.row_starts().par_windows(2), b, reciprocals).into_par_iter();
    let squares = rows.map(|(ends, &b, &d)| {
        let terms = (ends[0]..ends[1]).map(|at| wide(values[at]) * wide(x[columns[at] as usize]));
        (wide(b) - terms.sum::<f64>()).powi(2) * wide(d)
    });
    squares.sum::<f64>().sqrt()
}

/// The last iterate of a loop in `f64`, which shares no code with the peers', and the limit on a
/// [`residual_norm`].
///
/// Once its directions lose their orthogonality, rounding sets one run of the method ahead of
/// another by a few steps, so the tolerance includes the length of the last few.
fn reference<T: Real + Entry>(csr: &Csr<T>, b: &[T], reciprocals: &[T]) -> (Expected<T>, f64) {
    const LAST_STEPS: usize = 5;
    let (columns, values, wide) = (csr.columns(), csr.values(), |value: T| value.exact().re);
    let norm = |vector: &[f64]| vector.par_iter().map(|part| part * part).sum::<f64>().sqrt();
    let mut r: Vec<_> = b.par_iter().map(|&b| wide(b)).collect();
    let [mut x, mut p, mut q] = [(); 3].map(|()| vec![0.0; r.len()]);
    let mut rho: f64 = (&r, reciprocals).into_par_iter().map(|(r, &d)| r * r * wide(d)).sum();
    let (mut beta, mut last_steps, mut residual) = (0.0, 0.0, 0f64);
    for remaining in (0..ITERATIONS).rev() {
        let directions = (&mut p, &r, reciprocals).into_par_iter();
        directions.for_each(|(p, r, &d)| *p = wide(d) * r + beta * *p);
        let products = (&mut q, &p, csr.row_starts().par_windows(2)).into_par_iter();
        let curvatures = products.map(|(q, own, ends)| {
            *q = (ends[0]..ends[1]).map(|at| wide(values[at]) * p[columns[at] as usize]).sum();
            *q * own
        });
        let alpha = rho / curvatures.sum::<f64>();
        let steps =
            (&mut x, &mut r, &p, &q, reciprocals).into_par_iter().map(|(x, r, p, q, &d)| {
                *x += alpha * p;
                *r -= alpha * q;
                *r * *r * wide(d)
            });
        let next: f64 = steps.sum();
        (beta, rho) = (next / rho, next);
        if remaining < LAST_STEPS {
            last_steps += alpha * norm(&p);
            residual = residual.max(rho.sqrt());
        }
    }
    let tolerance = T::EPSILON.sqrt() + last_steps / norm(&x);
    let size: f64 = (&x, reciprocals).into_par_iter().map(|(x, &d)| x * x / wide(d)).sum();
    let residual = 4.0 * residual + ITERATIONS as f64 * T::EPSILON * size.sqrt();
    (Expected { values: x.into_par_iter().map(T::of).collect(), tolerance }, residual)
}
