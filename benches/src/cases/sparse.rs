use std::rc::Rc;

use anyhow::Result;
use warpmath::backend::ElementType;
use warpmath::sparse::Matrix;
use warpmath::{Device, Real};

use crate::ceiling::Work;
use crate::contest::{Entries, Expected, Operands, Value};
use crate::peers::{PlainCsr, cusparse, mkl, rotating, rust};
use crate::sample::Sample;
use crate::{Arena, Contest, matrices};

pub(super) fn spmv<T: Real + Value>(arena: &Arena, matrix: &str) -> Result<Contest> {
    let (dev, csr) = (&arena.device, matrices::named::<T>(matrix)?);
    let [rows, columns] = csr.shape();
    // Indices can be compressed to almost nothing, so the floor counts none.
    let bytes = (csr.nnz() + rows + columns) * size_of::<T>();
    let (copies, mut turn) = (arena.copies(bytes), 0);
    let (first, planning) = arena.time_planning(|| Ok(Matrix::new(dev, &csr)?))?;
    let others = (1..copies).map(|_| Matrix::new(dev, &csr));
    let matrices: Vec<_> = [Ok(first)].into_iter().chain(others).collect::<Result<_, _>>()?;
    let ours = move |on: &mut Operands<T, T>| {
        turn = (turn + 1) % copies;
        matrices[turn].spmv(T::one(), &on.inputs[0], T::zero(), &mut on.output)
    };
    let operands =
        Operands { inputs: vec![arena.random::<T>(1, columns)?], output: dev.zeros(rows)? };
    let (x, mut y) = (operands.inputs[0].to_vec()?, vec![0.0; rows]);
    csr.triplets()
        .for_each(|(row, column, value)| y[row] += value.exact().re * x[column].exact().re);
    let expected = Expected {
        sample: Sample::All,
        values: y.into_iter().map(T::of).collect(),
        tolerance: 100.0 * T::epsilon().exact().re,
    };
    let work = Work {
        bytes,
        flops: 2.0 * csr.nnz() as f64,
        real: ElementType::of::<T>(),
        tensor_cores: false,
    };

    let mut entries = Entries::new(arena, operands, expected, work, (ours, planning))?;
    let plain: Vec<_> =
        (0..copies).map(|_| PlainCsr::upload(dev, &csr).map(Rc::new)).collect::<Result<_>>()?;
    if arena.cuda_stream().is_some() {
        for algorithm in cusparse::CSR_ALGORITHMS {
            entries.peer("cusparse", |arena| {
                rotating(copies, |copy| cusparse::spmv(arena, plain[copy].clone(), algorithm))
            })?;
        }
    } else {
        entries.peer("csr", |arena| Ok(rust::csr(arena, plain[0].clone())))?;
        entries.peer("mkl", |arena| mkl::spmv(arena, plain[0].clone()))?;
    }
    Ok(entries.close())
}
