//! The solve with a lower triangle, after its analysis.

use anyhow::Result;
use warpmath::sparse::{Csr, Triangular};
use warpmath::{Device, Real};

use super::Entry;
use super::product::{Copies, expected, work};
use crate::contest::{Entries, Operands};
use crate::peers::{cusparse, mkl, rotating};
use crate::{Arena, Contest, matrices};

/// The triangle is that of `cg`'s matrix, whose dominant diagonal keeps the solution bounded.
pub(super) fn contest<T: Real + Entry>(arena: &Arena, matrix: &str) -> Result<Contest> {
    let (dev, whole) = (&arena.device, matrices::definite::<T>(matrix)?);
    let lower = whole.triplets().filter(|(row, column, _)| column <= row);
    let csr = Csr::from_triplets(whole.shape(), lower)?;
    let (rows, work) = (csr.shape()[0], work(&csr, 1));
    let Copies { ours, planning, plain } = Copies::new(arena, &csr, work, Triangular::lower)?;

    let b = arena.random::<T>(1, rows)?;
    let expected = expected(substitute(&csr, b.to_vec()?));
    let operands = Operands { inputs: vec![b], output: dev.zeros(rows)? };
    let mut turn = 0;
    let ours = move |on: &mut Operands<T, T>| {
        turn = (turn + 1) % ours.len();
        ours[turn].solve(&on.inputs[0], &mut on.output)
    };
    let mut entries = Entries::new(arena, operands, expected, work, (ours, planning))?;
    if arena.cuda_stream().is_some() {
        entries.peer("cusparse", |arena| {
            rotating(plain.len(), |copy| cusparse::spsv(arena, plain[copy].clone()))
        })?;
    } else {
        // The solve that its inspector makes for threads is not always the faster one.
        for (way, is_inspected) in [("inspected", true), ("not inspected", false)] {
            entries.peer(("mkl", way), |arena| {
                mkl::sparse::spsv(arena, plain[0].clone(), is_inspected)
            })?;
        }
    }
    Ok(entries.close())
}

/// Forward substitution in `f64`. The diagonal is the last entry of each row.
fn substitute<T: Real + Entry>(lower: &Csr<T>, b: Vec<T>) -> Vec<T> {
    let (columns, value) = (lower.columns(), |at: usize| lower.values()[at].exact().re);
    let mut x: Vec<f64> = Vec::with_capacity(b.len());
    for (ends, b) in lower.row_starts().windows(2).zip(b) {
        let known: f64 = (ends[0]..ends[1] - 1).map(|at| value(at) * x[columns[at] as usize]).sum();
        x.push((b.exact().re - known) / value(ends[1] - 1));
    }
    x.into_iter().map(T::of).collect()
}
