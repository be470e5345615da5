//! Products of a sparse matrix with a vector, and with a dense block.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;
use warpmath::sparse::{Csr, Matrix};
use warpmath::{AnyDevice, Array, Complex64, Cpu, Device};
use warpmath_runtime::{ElementType, narrow};

use super::Entry;
use crate::ceiling::Work;
use crate::contest::{Check, Entries, Expected, Operands};
use crate::peers::{self, Block, Order, PlainCsr, SlicedEll, cusparse, is_complex, mkl, rotating};
use crate::{Arena, Contest, duration, matrices};

pub(super) fn spmv<T: Entry>(arena: &Arena, matrix: &str) -> Result<Contest> {
    let csr = matrices::named::<T>(matrix)?;
    let ([rows, columns], work) = (csr.shape(), work(&csr, 1));
    let copies = Copies::new(arena, &csr, work, Matrix::new)?;
    let cost = if arena.checks { analysis_cost(arena, &csr)? } else { String::new() };
    let note = format!("{cost}; {}", storage(&copies.ours[0], &csr));
    let Copies { ours, planning, plain } = copies;

    let x = T::random(arena, 1, &[columns])?;
    let expected = expected(reference::<T, 1>(&csr, &x.to_vec()?));
    let operands = Operands { inputs: vec![x], output: arena.device.zeros(rows)? };
    let mut turn = 0;
    let ours = move |on: &mut Operands<T, T>| {
        turn = (turn + 1) % ours.len();
        ours[turn].spmv(T::one(), &on.inputs[0], T::zero(), &mut on.output)
    };
    let mut entries = Entries::new(arena, operands, expected, work, (ours, planning))?;
    if arena.cuda_stream().is_some() {
        for (way, algorithm) in cusparse::SPMV_ALGORITHMS {
            entries.peer(("cusparse", way), |arena| {
                rotating(plain.len(), |copy| cusparse::spmv(arena, plain[copy].clone(), algorithm))
            })?;
        }
        for height in cusparse::SLICE_HEIGHTS {
            entries.peer(("cusparse_sell", format!("slices of {height}")), |arena| {
                let sliced = SlicedEll::new(&csr, height)?;
                rotating(plain.len(), |_| cusparse::sliced_spmv(arena, &sliced))
            })?;
        }
    } else {
        entries.peer("csr", |arena| peers::csr::product::<T, 1>(arena, plain[0].clone()))?;
        entries.peer("mkl", |arena| mkl::sparse::spmv(arena, plain[0].clone()))?;
    }
    Ok(entries.close().with_note(note))
}

/// Our blocks are row-major. The vendors try both orders.
pub(super) fn spmm<T: Entry, const WIDTH: usize>(arena: &Arena, matrix: &str) -> Result<Contest> {
    let (dev, csr) = (&arena.device, matrices::named::<T>(matrix)?);
    let ([rows, columns], work) = (csr.shape(), work(&csr, WIDTH));
    let Copies { ours, planning, plain } = Copies::new(arena, &csr, work, Matrix::new)?;
    let note = storage(&ours[0], &csr);

    let x = T::random(arena, 1, &[columns, WIDTH])?;
    let check = in_either_order(reference::<T, WIDTH>(&csr, &x.to_vec()?), WIDTH);
    let by_columns = dev.upload(&x.matrix_transpose())?;
    let operands = Operands { inputs: vec![x, by_columns], output: dev.zeros([rows, WIDTH])? };
    let mut turn = 0;
    let ours = move |on: &mut Operands<T, T>| {
        turn = (turn + 1) % ours.len();
        ours[turn].spmm(T::one(), &on.inputs[0], T::zero(), &mut on.output)
    };
    let mut entries = Entries::new(arena, operands, check, work, (ours, planning))?;
    let blocks = [Order::RowMajor, Order::ColumnMajor].map(|order| Block { width: WIDTH, order });
    if arena.cuda_stream().is_some() {
        for block in blocks {
            for (way, algorithm) in cusparse::SPMM_ALGORITHMS {
                entries.peer_in_order(("cusparse", way), block.order, |arena| {
                    rotating(plain.len(), |copy| {
                        cusparse::spmm(arena, plain[copy].clone(), block, algorithm)
                    })
                })?;
            }
        }
    } else {
        let csr = || plain[0].clone();
        entries.peer("csr", |arena| peers::csr::product::<T, WIDTH>(arena, csr()))?;
        for block in blocks {
            entries.peer_in_order("mkl", block.order, |arena| {
                mkl::sparse::spmm(arena, csr(), block)
            })?;
        }
    }
    Ok(entries.close().with_note(note))
}

/// The matrix for us and for the peers, as many times as calls take turns on.
pub(super) struct Copies<T, Ours> {
    pub ours: Vec<Ours>,
    /// The time that the first of our entrants took to plan.
    pub planning: Duration,
    pub plain: Vec<Rc<PlainCsr<T>>>,
}

impl<T: Entry, Ours> Copies<T, Ours> {
    pub fn new(
        arena: &Arena,
        csr: &Csr<T>,
        work: Work,
        analyse: fn(&AnyDevice, &Csr<T>) -> warpmath::Result<Ours>,
    ) -> Result<Self> {
        let (dev, count) = (&arena.device, arena.copies(work.bytes));
        let (first, planning) = arena.time_planning(|| Ok(analyse(dev, csr)?))?;
        let others = (1..count).map(|_| analyse(dev, csr));
        let ours = [Ok(first)].into_iter().chain(others).collect::<Result<_, _>>()?;
        let plain = (0..count).map(|_| PlainCsr::upload(dev, csr).map(Rc::new));
        Ok(Self { ours, planning, plain: plain.collect::<Result<_>>()? })
    }
}

/// Indices can be compressed to almost nothing, so the floor counts none.
pub(super) fn work<T: Entry>(csr: &Csr<T>, width: usize) -> Work {
    let [rows, columns] = csr.shape();
    let bytes = (csr.nnz() + (rows + columns) * width) * size_of::<T>();
    let flops = (csr.nnz() * width) as f64 * if is_complex::<T>() { 8.0 } else { 2.0 };
    Work::computing(bytes, flops, ElementType::of::<T::Real>())
}

/// The reference product, with row-major blocks and sums in `f64`.
fn reference<T: Entry, const WIDTH: usize>(csr: &Csr<T>, x: &[T]) -> Vec<T> {
    let (columns, values, x) = (csr.columns(), csr.values(), x.as_chunks::<WIDTH>().0);
    let row = |ends: &[usize]| {
        let mut sums = [Complex64::ZERO; WIDTH];
        for entry in ends[0]..ends[1] {
            for (sum, x) in sums.iter_mut().zip(x[columns[entry] as usize]) {
                *sum += values[entry].exact() * x.exact();
            }
        }
        sums.map(narrow)
    };
    csr.row_starts().par_windows(2).map(row).collect::<Vec<_>>().into_flattened()
}

pub(super) fn expected<T: Entry>(values: Vec<T>) -> Expected<T> {
    Expected { values, tolerance: 100.0 * T::EPSILON }
}

/// The check of a block, in either order, whose rows of `width` are `values`.
fn in_either_order<T: Entry>(values: Vec<T>, width: usize) -> Check<T> {
    let rows = values.len() / width;
    let by_columns =
        (0..values.len()).into_par_iter().map(|at| values[at % rows * width + at / rows]);
    let by_columns = by_columns.collect();
    let checks = [values, by_columns].map(|values| Check::from(expected(values)));
    let tolerance = checks[0].tolerance;
    let error = move |output: &Array<T>, order| (checks[order as usize].error)(output, order);
    Check::new(tolerance, error)
}

/// The size and the format of `matrix`, beside a `Csr` with its 64-bit starts of rows.
pub(super) fn storage<T: Entry>(matrix: &Matrix<T>, csr: &Csr<T>) -> String {
    let plain =
        size_of_val(csr.row_starts()) + size_of_val(csr.columns()) + size_of_val(csr.values());
    format!("{:.2} of CSR's bytes; {}", matrix.bytes() as f64 / plain as f64, matrix.format())
}

/// The time of `Matrix::new` in our own products, both on the host's threads whatever the device,
/// so that neither compiling nor a transfer counts.
fn analysis_cost<T: Entry>(arena: &Arena, csr: &Csr<T>) -> Result<String> {
    const LEAST_CALLS: usize = 3;
    const LEAST_TIME: Duration = Duration::from_millis(30);
    let (cpu, [rows, columns]) = (Cpu::with_threads(arena.threads)?, csr.shape());
    let (x, mut y) = (cpu.full(columns, T::one())?, cpu.zeros(rows)?);
    let best_time = |call: &mut dyn FnMut() -> warpmath::Result<()>| -> Result<f64> {
        let (start, mut times) = (Instant::now(), Vec::new());
        while times.len() < LEAST_CALLS || start.elapsed() < LEAST_TIME {
            let before = Instant::now();
            call()?;
            times.push(before.elapsed().as_secs_f64());
        }
        Ok(times.into_iter().fold(f64::INFINITY, f64::min))
    };
    let analysis = best_time(&mut || Matrix::new(&cpu, csr).map(drop))?;
    let matrix = Matrix::new(&cpu, csr)?;
    let spmv = best_time(&mut || matrix.spmv(T::one(), &x, T::zero(), &mut y))?;
    Ok(format!("analysis {:.1} CPU SpMVs of {}", analysis / spmv, duration(spmv)))
}
