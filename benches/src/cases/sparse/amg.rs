//! Conjugate gradients with multigrid, from a start of zero to a residual of 1e-8.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use rayon::prelude::*;
use warpmath::sparse::{Csr, DeviceCsr, Jacobi, Matrix, Solver};
use warpmath::sparse_linalg::Amg;
use warpmath::{Array, Device};

use crate::ceiling::Work;
use crate::contest::{Check, Entries, Operands, on_host};
use crate::peers::{Returned, hypre};
use crate::{Arena, Contest, matrices};

const TOLERANCE: f64 = 1e-8;

/// With its set-up, our time starts from CSR on the device. Jacobi's set-up never counts.
pub(super) fn contest(arena: &Arena, matrix: &str, counts_set_up: bool) -> Result<Contest> {
    let (dev, csr) = (arena.device.clone(), Rc::new(matrices::laplacian(matrix)?));
    let (rows, on_device) = (csr.shape()[0], DeviceCsr::new(&dev, &csr)?);
    let set_up = move || warpmath::Result::<_>::Ok((on_device.to_matrix()?, Amg::new(&on_device)?));
    let (b, mut x, mut solver) =
        (arena.random::<f64>(1, rows)?, dev.zeros(rows)?, Solver::cg().tolerance(TOLERANCE));
    let ((a, amg), planning) = arena.time_planning(|| Ok(set_up()?))?;
    let iterations = arena.reference(|| {
        Ok(solver.with(&a).preconditioner(&amg).solve(&dev, &b, &mut x)?.iterations)
    })?;
    let (levels, complexity) = (amg.levels().len(), amg.operator_complexity());
    let note = format!("{iterations} iterations; {levels} levels of complexity {complexity:.2}");

    // A peer returns its solution, and ours is in the output already.
    let (returned, host_b) = (Returned::<Vec<f64>>::default(), b.to_vec()?);
    let (collected, matrix, own_b, device) =
        (returned.clone(), csr.clone(), host_b.clone(), dev.clone());
    let check = Check::new(1.001 * TOLERANCE, move |x, _| {
        Ok(relative_residual(&matrix, &own_b, &on_host(x)?))
    })
    .collecting(move |output| collected.fetch().map_or(Ok(()), |x| Ok(device.copy(&x?, output)?)));
    let (kept, planning) =
        if counts_set_up { (None, Duration::ZERO) } else { (Some((a, amg)), planning) };
    let ours = move |Operands { inputs, output }: &mut Operands<f64, f64>| {
        let fresh = kept.is_none().then(&set_up).transpose()?;
        let (a, amg) = kept.as_ref().or(fresh.as_ref()).expect("one of them is there");
        dev.copy(&[0.0], output)?;
        solver.with(a).preconditioner(amg).solve(&dev, &inputs[0], output).map(drop)
    };
    // No method can do with less than one pass over the matrix and the two vectors.
    let work = Work::moving((csr.nnz() + 2 * rows) * size_of::<f64>());
    let mut entries = Entries::new(
        arena,
        Operands { inputs: vec![b], output: x },
        check,
        work,
        (ours, planning),
    )?;

    if arena.cuda_stream().is_some() {
        entries.peer("jacobi", |arena| {
            let dev = arena.device.clone();
            let (a, jacobi, b) =
                (Matrix::new(&dev, &csr)?, Jacobi::new(&dev, &csr)?, dev.upload(&host_b)?);
            let (mut solver, x) = (
                Solver::cg().tolerance(TOLERANCE),
                Rc::new(RefCell::<Array<f64>>::new(dev.zeros(rows)?)),
            );
            Ok(Box::new(move |_| {
                dev.copy(&[0.0], &mut *x.borrow_mut())?;
                solver.with(&a).preconditioner(&jacobi).solve(&dev, &b, &mut *x.borrow_mut())?;
                let x = x.clone();
                returned.set(move || x.borrow().to_vec().context("its solution"));
                Ok(())
            }))
        })?;
    } else if arena.threads == 1 {
        for (way, aggressive_levels) in hypre::COARSENINGS {
            let problem = hypre::Problem {
                a: &csr,
                b: &host_b,
                tolerance: TOLERANCE,
                aggressive_levels,
                counts_set_up,
            };
            entries.peer(("hypre", way), |_| problem.plan(returned.clone()))?;
        }
    }
    Ok(entries.close().with_note(note))
}

fn relative_residual(a: &Csr<f64>, b: &[f64], x: &[f64]) -> f64 {
    let squares = (a.row_starts().par_windows(2), b).into_par_iter().map(|(ends, b)| {
        let terms = (ends[0]..ends[1]).map(|at| a.values()[at] * x[a.columns()[at] as usize]);
        (b - terms.sum::<f64>()).powi(2)
    });
    (squares.sum::<f64>() / b.par_iter().map(|b| b * b).sum::<f64>()).sqrt()
}
