use std::rc::Rc;

use anyhow::Result;
use warpmath::backend::ElementType;
use warpmath::sparse::Matrix;
use warpmath::{Device, Real};

use crate::ceiling::Work;
use crate::contest::{Entries, Expected, Operands, Value};
use crate::peers::{PlainCsr, cusparse, mkl, rust};
use crate::{Arena, Contest, matrices};

pub(super) fn spmv<T: Real + Value>(arena: &Arena, matrix: &str) -> Result<Contest> {
    let (dev, csr) = (&arena.device, matrices::named::<T>(matrix)?);
    let [rows, columns] = csr.shape();
    let ours = arena.time_planning(|| {
        let matrix = Matrix::new(dev, &csr)?;
        Ok(move |on: &mut Operands<T, T>| {
            matrix.spmv(T::one(), &on.inputs[0], T::zero(), &mut on.output)
        })
    })?;
    let operands =
        Operands { inputs: vec![arena.random::<T>(1, columns)?], output: dev.zeros(rows)? };
    let (x, mut y) = (operands.inputs[0].to_vec()?, vec![0.0; rows]);
    csr.triplets()
        .for_each(|(row, column, value)| y[row] += value.exact().re * x[column].exact().re);
    let expected = Expected {
        values: y.into_iter().map(T::of).collect(),
        tolerance: 100.0 * T::epsilon().exact().re,
    };
    // Indices can be compressed to almost nothing, so the floor counts none.
    let bytes = (csr.nnz() + rows + columns) * size_of::<T>();
    let work = Work { bytes, flops: 2.0 * csr.nnz() as f64, real: ElementType::of::<T>() };

    let mut entries = Entries::new(arena, operands, expected, work, ours)?;
    let plain = Rc::new(PlainCsr::upload(dev, &csr)?);
    if arena.cuda_stream().is_some() {
        for algorithm in cusparse::CSR_ALGORITHMS {
            entries.peer("cusparse", |arena| cusparse::spmv(arena, plain.clone(), algorithm))?;
        }
    } else {
        entries.peer("csr", |arena| Ok(rust::csr(arena, plain.clone())))?;
        entries.peer("mkl", |arena| mkl::spmv(arena, plain))?;
    }
    Ok(entries.close())
}
