//! The square of a sparse matrix, with sorted rows, from the device and to it.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use warpmath::sparse::{Csr, DeviceCsr};
use warpmath::{Complex64, Device};
use warpmath_runtime::{ElementType, narrow};

use super::Entry;
use super::product::expected;
use crate::ceiling::Work;
use crate::contest::{Check, Entries, Operands};
use crate::peers::{HostCsr, PlainCsr, Returned, cusparse, mkl};
use crate::{Arena, Contest, matrices};

pub(super) fn contest<T: Entry>(arena: &Arena, matrix: &str) -> Result<Contest> {
    let (dev, csr) = (arena.device.clone(), matrices::named::<T>(matrix)?);
    let [rows, columns] = csr.shape();
    ensure!(rows == columns, "the matrix is {rows} x {columns}; expected a square one");
    let HostCsr { starts, columns, values } = reference(&csr);
    let terms: usize = csr
        .columns()
        .iter()
        .map(|&k| csr.row_starts()[k as usize + 1] - csr.row_starts()[k as usize])
        .sum();
    let bytes = (csr.nnz() + values.len()) * (size_of::<T>() + size_of::<u32>());
    let work = Work::computing(bytes, 2.0 * terms as f64, ElementType::of::<T::Real>());
    let note = format!("{terms} terms in {} entries", values.len());

    // Each entrant returns its matrix. The pattern is compared as it is collected.
    let returned = Returned::<HostCsr<T>>::default();
    let operands = Operands { inputs: Vec::new(), output: dev.zeros(values.len())? };
    let (collected, ours_returned, a) =
        (returned.clone(), returned.clone(), DeviceCsr::new(&dev, &csr)?);
    let check = Check::from(expected(values)).collecting(move |output| {
        let got = collected.fetch().context("it returned no matrix")??;
        ensure!(got.starts == starts && got.columns == columns, "its pattern differs");
        Ok(dev.copy(&got.values, output)?)
    });
    let ours = move |_: &mut Operands<T, T>| {
        ours_returned.clear();
        let square = a.matmul(&a)?;
        ours_returned.set(move || Ok(HostCsr::of(&square.to_csr()?)));
        Ok(())
    };
    let mut entries = Entries::new(arena, operands, check, work, (ours, Duration::ZERO))?;
    let plain = PlainCsr::upload(&arena.device, &csr)?.into();
    if arena.cuda_stream().is_some() {
        entries.peer("cusparse", |arena| cusparse::spgemm(arena, plain, returned))?;
    } else {
        entries.peer("mkl", |arena| mkl::sparse::spgemm(arena, plain, returned))?;
    }
    Ok(entries.close().with_note(note))
}

/// Sorts the terms of each row, and adds them in `f64`.
fn reference<T: Entry>(a: &Csr<T>) -> HostCsr<T> {
    let row = |row: usize| {
        let entries = a.row_starts()[row]..a.row_starts()[row + 1];
        entries.map(|at| (a.columns()[at], a.values()[at].exact()))
    };
    let square = |own: usize| {
        let terms =
            row(own).flat_map(|(k, left)| row(k as usize).map(move |(j, right)| (j, left * right)));
        let mut terms = Vec::from_iter(terms);
        terms.sort_by_key(|term| term.0);
        let sum = |terms: &[(u32, Complex64)]| {
            (terms[0].0, narrow::<T>(terms.iter().map(|term| term.1).sum()))
        };
        Vec::from_iter(terms.chunk_by(|one, other| one.0 == other.0).map(sum))
    };
    let rows: Vec<_> = (0..a.shape()[0]).into_par_iter().map(square).collect();
    let mut starts = vec![0];
    rows.iter().for_each(|row| starts.push(starts[starts.len() - 1] + row.len()));
    let (columns, values) = rows.into_iter().flatten().unzip();
    HostCsr { starts, columns, values }
}
