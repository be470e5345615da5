use std::collections::HashSet;
use std::ptr::null_mut;

use warpmath_device::Result;
use warpmath_runtime::ElementType::{self, *};
use warpmath_runtime::cuda::compile_for_every_architecture;
use warpmath_simt::Global;

use super::kernel::{Plan, Signature, Specialised};
use super::kernels::{Column, Swap, WithUnit};
use crate::Triangle;
use crate::plan::cuda::{
    Apply, Equilibrate, FindSingular, Machine, Panel, Reduce, Small, Tiled, Unit,
};
use crate::plan::{
    Batch, Equilibration, Factorisation, Reduction, Rescaling, Step, Symmetry, Task, Triangular,
    Update,
};

const H100: Machine = Machine { architecture: 90, multiprocessors: 132, shared_bytes: 227 << 10 };
const T4: Machine = Machine { architecture: 75, multiprocessors: 40, shared_bytes: 64 << 10 };
const SCALARS: [ElementType; 4] = [F32, F64, ComplexF32, ComplexF64];

fn dense<const N: usize>(count: usize, operands: [(ElementType, [usize; 2]); N]) -> Task<N> {
    let batch = Batch::new(&[count]);
    let matrices = |(element, shape)| batch.dense(Global::new(null_mut()), element, shape);
    Task::new(&batch, 0, &operands.map(matrices))
}

fn product(element: ElementType, [m, n, k]: [usize; 3], count: usize) -> Task<3> {
    dense(count, [[m, n], [m, k], [k, n]].map(|shape| (element, shape)))
}

fn factorisation(kind: Factorisation, element: ElementType, shape: [usize; 2]) -> Task<3> {
    let extra = if kind == Factorisation::Lu { U32 } else { element };
    dense(9, [(element, shape), (extra, [shape[1], 1]), (U32, [1, 1])])
}

fn compile<const N: usize>(plan: impl Plan, task: &Task<N>) -> Result<()> {
    compile_for_every_architecture(&Specialised { plan, signature: Signature::of(task) })
}

#[test]
fn every_product_fits_a_block() {
    for element in SCALARS.into_iter().chain([F16, Bf16]) {
        for [m, n, k] in
            (1..70).flat_map(|m| (1..70).flat_map(move |n| [1, 7, 64].map(|k| [m, n, k])))
        {
            let task = &product(element, [m, n, k], 1000);
            if let Some(Small { tile, group, shared_bytes, .. }) = Small::new(T4, task, None) {
                let team = m.div_ceil(tile[0]) * n.div_ceil(tile[1]);
                assert!(group * team <= Small::THREADS && shared_bytes <= T4.shared_bytes);
            }
            for plan in [Tiled::new(T4, task, None), Tiled::in_group(T4, task)] {
                assert!(plan.shared_bytes <= T4.shared_bytes, "{plan:?}");
            }
        }
    }
}

#[test]
fn large_tiles_need_enough_work() {
    let tile = |n, count| Tiled::new(H100, &product(F64, [n; 3], count), None).shape.tile[0];
    assert_eq!([tile(4096, 1), tile(256, 1), tile(64, 5000), tile(40, 5000)], [128, 32, 64, 48]);
    let unit = |machine| Tiled::new(machine, &product(F16, [4096; 3], 1), None).shape.unit;
    assert_eq!([unit(H100), unit(T4)], [Unit::Warpgroups, Unit::Halves]);
}

#[test]
fn tensor_cores_are_used_only_where_they_are_fast() {
    let units = |architecture, element| {
        let machine = Machine { architecture, ..T4 };
        let tasks = [40, 300, 4096].map(|n| product(element, [n; 3], 1));
        let plans = |task| [Tiled::new(machine, task, None), Tiled::in_group(machine, task)];
        HashSet::from_iter(tasks.iter().flat_map(plans).map(|plan| plan.shape.unit))
    };
    for element in [F64, ComplexF64] {
        for architecture in [80, 90, 100] {
            assert_eq!(units(architecture, element), HashSet::from([Unit::Doubles]));
        }
        for architecture in [75, 86, 87, 89, 103, 110, 120, 121] {
            assert_eq!(units(architecture, element), HashSet::from([Unit::Cores]));
        }
    }
    assert_eq!(units(75, Bf16), HashSet::from([Unit::Cores]));
    let is_small = |machine| Small::new(machine, &product(F64, [28; 3], 1000), None).is_some();
    assert!(is_small(Machine { architecture: 86, ..T4 }) && !is_small(H100));
    for (architecture, element) in [(75, F16), (80, Bf16), (86, Bf16), (120, Bf16)] {
        assert_eq!(units(architecture, element), HashSet::from([Unit::Halves]));
    }
}

#[test]
fn every_panel_fits_a_block() {
    let kinds = [Factorisation::Lu, Factorisation::Qr];
    for (kind, element) in kinds.into_iter().flat_map(|kind| SCALARS.map(|element| (kind, element)))
    {
        for rows in (1..200).chain([1000, 4097, 16_384]) {
            let a = &factorisation(kind, element, [rows, 1]).operands[0];
            for columns in 1..=Panel::most_columns(T4, kind, a) {
                let plan = Panel::new(kind, &factorisation(kind, element, [rows, columns]));
                let threads = plan.threads();
                assert!(
                    plan.shared_bytes <= T4.shared_bytes
                        && threads <= 1024
                        && threads.is_multiple_of(32),
                    "{plan:?}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() -> Result<()> {
    let mask = Some(Symmetry { triangle: Triangle::Upper, hermitian: true });
    let task = &product(ComplexF32, [7, 7, 5], 100);
    compile(Small::new(T4, task, mask).unwrap(), task)?;
    compile(WithUnit::<0>(Tiled::in_group(H100, task)), task)?;
    let task = &product(ComplexF64, [33; 3], 1);
    compile(WithUnit::<1>(Tiled::new(H100, task, mask)), task)?;
    for element in [F64, ComplexF64, Bf16] {
        let task = &product(element, [4096; 3], 1);
        compile(WithUnit::<0>(Tiled::new(T4, task, None)), task)?;
    }
    for element in [F16, Bf16] {
        let task = &product(element, [64; 3], 1);
        compile(WithUnit::<2>(Tiled::new(H100, task, None)), task)?;
    }
    let task = &product(Bf16, [4096; 3], 1);
    compile(WithUnit::<3>(Tiled::new(H100, task, None)), task)?;

    for (kind, element, shape) in [
        (Factorisation::Lu, F64, [200, 4]),
        (Factorisation::Cholesky, ComplexF32, [5, 5]),
        (Factorisation::Qr, ComplexF64, [6, 3]),
    ] {
        let task = &factorisation(kind, element, shape);
        compile(Panel::new(kind, task), task)?;
        if kind != Factorisation::Cholesky {
            compile(Column(kind), task)?;
        }
    }
    let task = &dense(9, [(F64, [4, 3]), (F64, [4, 4]), (U32, [4, 1]), (F64, [4, 3])]);
    let steps = [Step::Swap { backwards: false }, Step::Solve(Triangular::UPPER)];
    compile(Apply::new(&steps, task), task)?;
    compile(Swap { backwards: true }, &dense(9, [(F32, [40, 3]), (U32, [40, 1])]))?;
    compile(Update::Rotate, &dense(9, [(ComplexF32, [1, 1]); 2]))?;
    for (kind, element, n) in [
        (Equilibration::RowsAndColumns, F64, 4),
        (Equilibration::Columns, ComplexF32, 100),
        (Equilibration::RightSides, ComplexF64, 1000),
    ] {
        let (matrix, exponents) = ((element, [n, n]), (U32, [n, 1]));
        let task = &dense(9, [matrix, matrix, exponents, exponents]);
        compile(Equilibrate::new(H100, kind, task), task)?;
        compile(Rescaling::Inverse, &dense(9, [matrix, exponents, exponents]))?;
        let task = &dense(9, [(U32, [1, 1]), matrix]);
        let kind = if n == 100 { Factorisation::Qr } else { Factorisation::Lu };
        compile(FindSingular::new(H100, kind, task), task)?;
    }
    let (matrix, exponents) = ((F32, [1000, 1000]), (U32, [1000, 1]));
    let task = &dense(1, [matrix, matrix, exponents, exponents]);
    let plan = Equilibrate::new(H100, Equilibration::Columns, task);
    compile(Equilibrate { copies_bands: true, ..plan }, task)?;
    let (matrix, vector) = ((ComplexF64, [32, 32]), (ComplexF64, [32, 1]));
    let task = &dense(9, [(U32, [1, 1]), matrix, vector, vector]);
    let plan = FindSingular::new(H100, Factorisation::Lu, task);
    compile(FindSingular { substitutes: true, ..plan }, task)?;
    for (reduction, [out, a, x]) in [
        (Reduction::Dot, [ComplexF32; 3]),
        (Reduction::Norm, [F64, ComplexF64, ComplexF64]),
        (Reduction::Largest, [U64, F32, F32]),
        (Reduction::DeterminantLog, [F64, F64, U32]),
    ] {
        let task = &dense(9, [(out, [1, 1]), (a, [1, 5000]), (x, [1, 5000])]);
        compile(Reduce::new(reduction, task), task)?;
    }
    Ok(())
}
