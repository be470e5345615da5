//! General products in each regime.

use warpmath_blas::device::{Complex32, Complex64, Cpu, Device, bf16, f16};
use warpmath_test_support::{Layout, real_gpu};

use crate::checks::{gemm, gemm_grouped, matmul, mixed_gemm, mixed_gemm_grouped};
use crate::harness::Choice::{FormOfA, FormOfB};
use crate::harness::Form::{Adjoint, Plain, Transposed};
use crate::harness::{Form, Routine, case, check, check_on, every_type, sample, sweep};

const TRANSPOSES: [(Form, Form); 4] =
    [(Plain, Plain), (Plain, Transposed), (Transposed, Plain), (Transposed, Transposed)];

fn narrow_types() -> [Routine; 4] {
    [
        Routine::new(&mixed_gemm::<f16, f16>),
        Routine::new(&mixed_gemm::<f16, f32>),
        Routine::new(&mixed_gemm::<bf16, bf16>),
        Routine::new(&mixed_gemm::<bf16, f32>),
    ]
}

#[test]
fn products_of_any_size_and_layout_match_their_definition() {
    sweep(every_type!(gemm), &[FormOfA, FormOfB], 24);
}

#[test]
fn dense_batches_of_small_squares_are_multiplied() {
    let squares =
        |routine: Routine| (1..=40).map(move |n| routine.case(&[1000 / (n * n) + 3], [n; 3]));
    sample(every_type!(gemm).into_iter().flat_map(squares).collect(), 20);
}

#[test]
fn every_tile_of_the_cpu_is_right() {
    let shapes = (1..=14).flat_map(|m| (1..=70).map(move |n| [m, n, 3]));
    let cases =
        shapes.flat_map(|sizes| [case(&gemm::<f32>, &[2], sizes), case(&gemm::<f64>, &[2], sizes)]);
    check_on(&Cpu::new().to_any(), &Vec::from_iter(cases));
}

#[test]
fn each_layout_is_taken_by_all_three_matrices() {
    let shapes = |layout| {
        [case(&gemm::<f32>, &[50], [4; 3]), case(&gemm::<f64>, &[2], [72; 3])]
            .map(|case| case.laid_out(layout))
    };
    check(Layout::ALL.into_iter().flat_map(shapes));
}

#[test]
fn large_aligned_operands_take_each_pair_of_transposes() {
    let pairs =
        |routine: Routine| TRANSPOSES.map(|(a, b)| routine.case(&[], [256, 192, 128]).forms(a, b));
    check(every_type!(gemm).into_iter().flat_map(pairs));
}

#[test]
fn large_odd_sizes_leave_partial_tiles() {
    let types = every_type!(gemm);
    check(types.into_iter().zip(TRANSPOSES).flat_map(|(routine, (a, b))| {
        [
            routine.case(&[], [257, 259, 131]).forms(b, a),
            routine.case(&[2], [67, 50, 530]).forms(Adjoint, b).anyhow(),
        ]
    }));
}

#[test]
fn enough_work_fills_the_largest_tiles() {
    check([
        case(&gemm::<f64>, &[140], [125, 127, 9]).anyhow(),
        case(&gemm::<f32>, &[140], [128, 128, 8]),
    ]);
}

/// On sm_90 the largest tiles are those of the warpgroups.
#[test]
#[ignore = "needs a GPU"]
fn enough_narrow_work_fills_the_largest_tiles_on_a_gpu() {
    let pairs = narrow_types().into_iter().zip(TRANSPOSES);
    let cases = pairs.flat_map(|(routine, (a, b))| {
        [
            routine.case(&[130], [120, 248, 328]).forms(a, b),
            routine.case(&[130], [127, 251, 9]).forms(b, a).anyhow(),
        ]
    });
    check_on(&real_gpu(), &Vec::from_iter(cases));
}

#[test]
fn skinny_products_match_their_definition() {
    let (types, mut cases) = (every_type!(gemm), vec![]);
    for (turn, thin) in [1, 2, 3, 16].into_iter().enumerate() {
        for (shift, (a, b)) in TRANSPOSES.into_iter().enumerate() {
            let routine = types[(turn + shift) % 4];
            cases.push(routine.case(&[], [1100, thin, 30]).forms(a, b));
            cases.push(routine.case(&[], [thin, 1300, 11]).forms(a, b).anyhow());
        }
    }
    sample(cases, 12);
}

#[test]
fn the_inner_length_may_be_very_long_or_very_short() {
    check([
        case(&gemm::<f64>, &[], [8, 8, 50_000]),
        case(&gemm::<f32>, &[], [8, 8, 50_000]).forms(Transposed, Plain),
        case(&gemm::<Complex32>, &[2], [3, 5, 9001]).forms(Adjoint, Plain).anyhow(),
        case(&gemm::<Complex64>, &[2], [1, 1, 13_000]).anyhow(),
        case(&gemm::<f64>, &[], [40, 33, 3001]).forms(Plain, Transposed),
        case(&gemm::<f32>, &[], [300, 257, 1]),
        case(&gemm::<Complex64>, &[2], [120, 120, 0]).anyhow(),
    ]);
}

#[test]
fn batches_beyond_the_cache_are_multiplied() {
    // With no `beta`, as in `matmul`, the CPU streams `c` out.
    check([
        case(&gemm::<f64>, &[45_000], [5; 3]),
        case(&gemm::<f32>, &[9000], [16, 16, 2]),
        case(&matmul::<f64>, &[7001], [13; 3]),
        case(&matmul::<Complex32>, &[70_001], [3; 3]),
        // Rows of whole cache lines go out from the registers.
        case(&matmul::<f64>, &[4301], [10, 40, 7]),
        case(&matmul::<f64>, &[28_301], [8, 8, 3]),
    ]);
}

#[test]
fn narrow_inputs_are_summed_in_single_precision_when_aligned() {
    let pairs =
        |routine: Routine| TRANSPOSES.map(|(a, b)| routine.case(&[], [136, 72, 40]).forms(a, b));
    sample(narrow_types().into_iter().flat_map(pairs).collect(), 10);
    check(narrow_types().map(|routine| routine.case(&[3], [8, 16, 1024])));
}

#[test]
fn narrow_inputs_are_summed_in_single_precision_when_ragged() {
    let shapes = [[1, 1, 1], [3, 5, 0], [5, 3, 7], [17, 33, 12], [65, 47, 31], [130, 1, 300]];
    let ragged = |(routine, (a, b)): (Routine, _)| {
        shapes.map(|sizes| routine.case(&[2], sizes).forms(a, b).anyhow())
    };
    sample(narrow_types().into_iter().zip(TRANSPOSES).flat_map(ragged).collect(), 8);
}

#[test]
fn groups_of_different_sizes_are_multiplied_in_one_call() {
    check([
        case(&gemm_grouped::<f64>, &[], [300, 3, 150]),
        case(&gemm_grouped::<f32>, &[3], [40, 0, 0]).forms(Transposed, Plain).anyhow(),
        case(&gemm_grouped::<Complex32>, &[], [10, 2, 70]).forms(Adjoint, Plain).anyhow(),
        case(&gemm_grouped::<Complex64>, &[2], [0, 2, 100]),
        case(&gemm_grouped::<f32>, &[1100], [2, 0, 0]),
        case(&gemm_grouped::<f64>, &[], [0, 0, 0]),
        case(&mixed_gemm_grouped::<f16, f32>, &[], [10, 1, 70]),
        case(&mixed_gemm_grouped::<bf16, bf16>, &[], [10, 1, 40]),
    ]);
}
