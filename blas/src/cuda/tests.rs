//! Tests of the plans against the limits of GPUs, and of the sources against NVRTC.

use std::collections::HashSet;
use std::ptr::null_mut;

use warpmath_device::Result;
use warpmath_runtime::ElementType::{self, *};
use warpmath_runtime::cuda::compile_for_every_architecture;
use warpmath_simt::Global;

use super::arguments::GpuTask;
use super::factor::{CompletePivoting, LongColumn, SwapRows};
use super::gemm::WithUnit;
use super::gemm::persistent::{Persistent, Split};
use super::kernel::{BlasKernel, Signature, Specialised};
use super::large::{SwapStrips, TileGraph};
use super::scaling::Substituting;
use crate::Triangle;
use crate::blocked::{ONE, ZERO};
use crate::engine::*;
use crate::plan::cuda::tuning::{SMALL_GEMM_THREADS, tile_shapes};
use crate::plan::cuda::*;
use crate::plan::{Equilibration, Rescaling};

const H100: GpuSpec =
    GpuSpec { architecture: 90, multiprocessors: 132, shared_bytes: 227 << 10, max_cluster: 16 };
const T4: GpuSpec =
    GpuSpec { architecture: 75, multiprocessors: 40, shared_bytes: 64 << 10, max_cluster: 1 };
const SCALARS: [ElementType; 4] = [F32, F64, ComplexF32, ComplexF64];

/// A dense batch that is only planned for.
fn dense(batch: &Batch, element: ElementType, shape: [usize; 2]) -> Matrices {
    // SAFETY: no test here gives them to an engine.
    unsafe { batch.dense(Global::new(null_mut()), element, shape) }
}

fn product(element: ElementType, [m, n, k]: [usize; 3], count: usize) -> GemmTask {
    let batch = &Batch::new(&[count]);
    let [a, b, c] = [[m, k], [k, n], [m, n]].map(|shape| dense(batch, element, shape));
    Gemm::new(ONE, a, b, ZERO, c).task(batch)
}

fn factorisation(kind: Factorisation, element: ElementType, shape: [usize; 2]) -> FactorTask {
    let batch = &Batch::new(&[9]);
    let (a, status) = (&dense(batch, element, shape), &dense(batch, U32, [1, 1]));
    match kind {
        Factorisation::Lu => FactorTask::lu(batch, 0, a, &dense(batch, U32, [shape[1], 1]), status),
        Factorisation::Cholesky => FactorTask::cholesky(batch, 0, a, status),
        Factorisation::Qr => FactorTask::qr(batch, a, &dense(batch, element, [shape[1], 1])),
    }
}

fn compile<const N: usize>(plan: impl BlasKernel, task: &impl GpuTask<N>) -> Result<()> {
    compile_for_every_architecture(&Specialised { plan, signature: Signature::of(task) })
}

#[test]
fn every_product_fits_a_block() {
    for element in SCALARS.into_iter().chain([F16, Bf16]) {
        for [m, n, k] in
            (1..70).flat_map(|m| (1..70).flat_map(move |n| [1, 7, 64].map(|k| [m, n, k])))
        {
            let task = &product(element, [m, n, k], 1000);
            if let Some(SmallPlan { tile, group, shared_bytes, .. }) = SmallPlan::new(T4, task) {
                let team = m.div_ceil(tile[0]) * n.div_ceil(tile[1]);
                assert!(group * team <= SMALL_GEMM_THREADS && shared_bytes <= T4.shared_bytes);
            }
            for plan in [TiledPlan::new(T4, task), TiledPlan::in_group(T4, task)] {
                assert!(plan.shared_bytes <= T4.shared_bytes, "{plan:?}");
            }
        }
    }
}

#[test]
fn large_tiles_need_enough_work() {
    let tile = |n, count| TiledPlan::new(H100, &product(F64, [n; 3], count)).shape.tile[0];
    assert_eq!([tile(4096, 1), tile(256, 1), tile(64, 5000), tile(40, 5000)], [128, 32, 64, 48]);
    let unit = |gpu| TiledPlan::new(gpu, &product(F16, [4096; 3], 1)).shape.unit;
    assert_eq!([unit(H100), unit(T4)], [MmaUnit::Warpgroups, MmaUnit::Halves]);
}

#[test]
fn large_aligned_products_on_sm_90_are_persistent() {
    let tile = |gpu, element, sizes, count| {
        let task = &product(element, sizes, count);
        PersistentPlan::new(gpu, task, &TiledPlan::new(gpu, task)).map(|plan| plan.shape.tile)
    };
    assert_eq!(tile(H100, F16, [4096; 3], 2), Some([128, 256]));
    assert_eq!(tile(H100, Bf16, [1024; 3], 1), Some([64, 128]));
    assert_eq!(tile(H100, F64, [256; 3], 512), Some([128, 128]));
    assert_eq!([tile(T4, F16, [4096; 3], 1), tile(H100, F64, [4095; 3], 1)], [None; 2]);
    // The tests on the emulator count on these.
    let emulated = GpuSpec { multiprocessors: 4, ..H100 };
    for (element, sizes, count) in
        [(F64, [250, 254, 258], 1), (F16, [250, 264, 264], 1), (Bf16, [120, 120, 264], 3)]
    {
        assert!(tile(emulated, element, sizes, count).is_some(), "{sizes:?}");
    }
    assert!(PersistentPlan::for_split(emulated, &product(F32, [128, 128, 512], 1)).is_some());
}

#[test]
fn a_partial_wave_of_long_sums_is_shared() {
    let shared = |gpu, element, sizes, count| {
        let task = &product(element, sizes, count);
        assert_eq!(TiledPlan::split_k(gpu, task), None);
        let plan = PersistentPlan::new(gpu, task, &TiledPlan::new(gpu, task))?;
        plan.shape.stream_k(gpu, task).map(|own| [own.tiles, own.clusters])
    };
    assert_eq!(shared(H100, F64, [4096; 3], 2), Some([34, 66]));
    assert_eq!([shared(H100, F64, [256; 3], 512), shared(H100, F16, [4096; 3], 2)], [None; 2]);
    // The tests of the kernel count on these.
    assert_eq!(shared(H100, F64, [1000, 1400, 2010], 2), Some([44, 132]));
    assert_eq!(shared(H100, F64, [250, 254, 1500], 50), Some([68, 132]));
    assert_eq!(shared(H100, F64, [1280, 1900, 3080], 1), Some([9, 63]));
    let emulated = GpuSpec { multiprocessors: 4, ..H100 };
    assert_eq!(shared(emulated, F64, [380, 124, 3400], 1), Some([3, 4]));
    assert_eq!(shared(emulated, F64, [250, 124, 3072], 1), Some([1, 2]));
}

#[test]
fn tensor_cores_are_used_only_where_they_are_fast() {
    let units = |architecture, element| {
        let gpu = GpuSpec { architecture, ..T4 };
        let tasks = [40, 300, 4096].map(|n| product(element, [n; 3], 1));
        let plans = |task| [TiledPlan::new(gpu, task), TiledPlan::in_group(gpu, task)];
        HashSet::from_iter(tasks.iter().flat_map(plans).map(|plan| plan.shape.unit))
    };
    for element in [F64, ComplexF64] {
        for architecture in [80, 90, 100] {
            assert_eq!(units(architecture, element), HashSet::from([MmaUnit::Doubles]));
        }
        for architecture in [75, 86, 87, 89, 103, 110, 120, 121] {
            assert_eq!(units(architecture, element), HashSet::from([MmaUnit::Cores]));
        }
    }
    assert_eq!(units(75, Bf16), HashSet::from([MmaUnit::Cores]));
    let is_small = |gpu| SmallPlan::new(gpu, &product(F64, [28; 3], 1000)).is_some();
    assert!(is_small(GpuSpec { architecture: 86, ..T4 }) && !is_small(H100));
    for (architecture, element) in [(75, F16), (80, Bf16), (86, Bf16), (120, Bf16)] {
        assert_eq!(units(architecture, element), HashSet::from([MmaUnit::Halves]));
    }
}

#[test]
fn every_panel_fits_a_block() {
    let kinds = [Factorisation::Lu, Factorisation::Qr];
    for (kind, element) in kinds.into_iter().flat_map(|kind| SCALARS.map(|element| (kind, element)))
    {
        for rows in (1..200).chain([1000, 4097, 16_384]) {
            let a = &factorisation(kind, element, [rows, 1]).a;
            for columns in 1..=PanelPlan::most_columns(T4, kind, a) {
                let plan = PanelPlan::new(&factorisation(kind, element, [rows, columns]));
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
fn every_tile_shape_compiles() -> Result<()> {
    let mut compiled = HashSet::new();
    for element in SCALARS.into_iter().chain([F16, Bf16]) {
        let task = &product(element, [4096; 3], 1);
        for gpu in [T4, H100] {
            let shapes = tile_shapes(gpu, element).iter();
            let plans = shapes.filter_map(|&shape| TiledPlan::with_shape(gpu, task, shape));
            for plan in plans.filter(|&plan| compiled.insert((element, plan))) {
                match plan.shape.unit {
                    MmaUnit::Cores => compile(WithUnit::<0>(plan), task),
                    MmaUnit::Doubles => compile(WithUnit::<1>(plan), task),
                    MmaUnit::Halves => compile(WithUnit::<2>(plan), task),
                    MmaUnit::Warpgroups => compile(WithUnit::<3>(plan), task),
                }?;
            }
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_of_large_matrices_compile() -> Result<()> {
    let batch = &Batch::new(&[2]);
    let [a, b] = [F64, ComplexF32].map(|element| dense(batch, element, [500, 500]));
    let task = &TriangularTask::cholesky(batch, a, dense(batch, U32, [1, 1])).unwrap();
    compile(TileGraph::<1>(TileGraphPlan::new(H100, task).unwrap()), &task.product)?;
    let task = &TriangularTask::solve(batch, Triangular::UPPER, ONE, b, b);
    compile(TileGraph::<0>(TileGraphPlan::new(T4, task).unwrap()), &task.product)?;
    for (kind, element) in [(Factorisation::Lu, F64), (Factorisation::Qr, ComplexF32)] {
        let task = &factorisation(kind, element, [4000, 32]);
        compile(ClusterPanelPlan::new(H100, kind, &task.a, 1).unwrap(), task)?;
    }
    for element in [F64, F16] {
        let task = &product(element, [4096; 3], 1);
        let plan = PersistentPlan::new(H100, task, &TiledPlan::new(H100, task)).unwrap();
        assert_eq!(plan.has_stream_k, element == F64);
        if element == F64 {
            compile(Persistent::<true>(plan), task)
        } else {
            compile(Persistent::<false>(plan), task)
        }?;
    }
    let task = &product(F32, [4096; 3], 1);
    let (plan, signature) = (
        Persistent::<false>(PersistentPlan::for_split(H100, task).unwrap()),
        Signature::of(task).reading(Bf16),
    );
    compile_for_every_architecture(&Specialised { plan, signature })?;
    compile_for_every_architecture(&Split)?;
    let task = &SwapTask::new(batch, true, 0, &b, &dense(batch, U32, [500, 1]));
    compile(SwapStrips::of(task), task)
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() -> Result<()> {
    let mask = Some(Symmetry { triangle: Triangle::Upper, hermitian: true });
    let task = &GemmTask { mask, ..product(ComplexF32, [7, 7, 5], 100) };
    compile(SmallPlan::new(T4, task).unwrap(), task)?;
    compile(WithUnit::<0>(TiledPlan::in_group(H100, task)), task)?;
    let task = &GemmTask { mask, ..product(ComplexF64, [33; 3], 1) };
    compile(WithUnit::<1>(TiledPlan::new(H100, task)), task)?;

    for (kind, element, shape) in [
        (Factorisation::Lu, F64, [200, 4]),
        (Factorisation::Cholesky, ComplexF32, [5, 5]),
        (Factorisation::Qr, ComplexF64, [6, 3]),
    ] {
        let task = &factorisation(kind, element, shape);
        compile(PanelPlan::new(task), task)?;
        if kind != Factorisation::Cholesky {
            compile(LongColumn(kind), task)?;
        }
    }
    let batch = &Batch::new(&[9]);
    let (words, status) = (|len| dense(batch, U32, [len, 1]), &dense(batch, U32, [1, 1]));
    for (element, rows) in [(F64, 5), (ComplexF32, 5000)] {
        let (a, pivots) = (&dense(batch, element, [rows, 3]), &dense(batch, U32, [3, 2]));
        let task = &CompletePivotingTask::new(batch, a, pivots, a, status);
        compile(CompletePivoting::of(task), task)?;
    }
    let lu = &ApplyOperands { a: dense(batch, F64, [4, 4]), pivots: Some(words(4)), tau: None };
    let (steps, b) = (
        &[Step::Laswp { backwards: false }, Step::Trsm(Triangular::UPPER)],
        &dense(batch, F64, [4, 3]),
    );
    let task = &ApplyTask::new(batch, steps, [ONE, ZERO], lu, b, b);
    compile(ApplyPlan::new(task), task)?;
    let task = &SwapTask::new(batch, true, 0, &dense(batch, F32, [40, 3]), &words(40));
    compile(SwapRows { backwards: true }, task)?;
    let x = &dense(batch, ComplexF32, [1, 1]);
    compile(Update::Rotate, &UpdateTask::new(batch, Update::Rotate, ONE, Some(x), x))?;

    for (kind, element, n) in [
        (Equilibration::RowsAndColumns, F64, 4),
        (Equilibration::Columns, ComplexF32, 100),
        (Equilibration::RightSides, ComplexF64, 1000),
    ] {
        let (a, exponents) = (&dense(batch, element, [n, n]), &words(n));
        let task = &EquilibrateTask::new(batch, kind, a, a, Some(exponents), exponents);
        compile(EquilibratePlan::new(H100, task), task)?;
        let task = &RescaleTask::new(batch, Rescaling::Inverse, a, Some(exponents), exponents);
        compile(task.kind, task)?;
        let kind = if n == 100 { Factorisation::Qr } else { Factorisation::Lu };
        let task = &SingularTask::new(batch, kind, a, status);
        compile(SingularPlan::new(H100, kind, &task.factors, 9), task)?;
    }
    let a = &dense(batch, F32, [1000, 1000]);
    let task = &EquilibrateTask::new(batch, Equilibration::Columns, a, a, None, &words(1000));
    compile(EquilibratePlan { copies_bands: true, ..EquilibratePlan::new(H100, task) }, task)?;
    let (lu, x) = (dense(batch, ComplexF64, [32, 32]), &dense(batch, ComplexF64, [32, 1]));
    let factors = &ScaledLu { lu, pivots: words(32), exponents: dense(batch, U32, [2, 32]) };
    let task = &SubstituteTask::new(batch, factors, x, x, status);
    compile(Substituting(SingularPlan::new(H100, Factorisation::Lu, &task.factors, 9)), task)?;

    for (kind, out, element) in [
        (Reduction::Dot, ComplexF32, ComplexF32),
        (Reduction::Nrm2, F64, ComplexF64),
        (Reduction::Iamax, U64, F32),
    ] {
        let (a, out) = (&dense(batch, element, [1, 5000]), &dense(batch, out, [1, 1]));
        let task = &ReduceTask::new(batch, kind, a, (kind == Reduction::Dot).then_some(a), out);
        compile(ReducePlan::new(task), task)?;
    }
    let (lu, out) = (&dense(batch, F64, [5000; 2]), &dense(batch, F64, [1, 1]));
    let task =
        &ReduceTask::determinant(batch, Reduction::DeterminantLog, lu, &words(5000), None, out);
    compile(ReducePlan::new(task), task)
}
