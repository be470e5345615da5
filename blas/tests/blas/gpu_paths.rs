//! One small case for each routine and regime: what the emulator can afford.

use warpmath_blas::device::ndarray::Array2;
use warpmath_blas::device::{Complex32, Complex64, Device, Result, bf16, f16};
use warpmath_test_support::Layout::{
    BatchInnermost, ColumnMajor, Offset, PaddedRows, Reversed, Stepped,
};
use warpmath_test_support::{Target, devices, real_gpu};

use crate::checks::*;
use crate::harness::Form::{Adjoint, Plain, Transposed};
use crate::harness::{Case, case, check_on, every_type};

fn check_everywhere(cases: &[Case]) {
    devices().iter().for_each(|dev| check_on(dev, cases));
}

#[test]
fn vectors_are_updated_and_reduced() {
    check_everywhere(&[
        case(&axpy::<f32>, &[], [70, 0, 0]),
        case(&scal::<Complex64>, &[3], [5, 0, 0]).laid_out(PaddedRows),
        case(&swap::<f64>, &[2], [33, 0, 0]).laid_out(Reversed),
        case(&rot::<Complex32>, &[], [17, 0, 0]).laid_out(Stepped),
        case(&dot::<f64>, &[], [20_001, 0, 0]),
        case(&dotc::<Complex32>, &[37], [5, 0, 0]),
        case(&nrm2::<f32>, &[3], [70, 0, 0]).laid_out(Offset),
        case(&asum::<Complex64>, &[], [65, 0, 0]),
        case(&iamax::<f64>, &[2], [70, 0, 0]),
    ]);
}

#[test]
fn matrices_and_vectors_are_combined() {
    check_everywhere(&[
        case(&gemv::<f32>, &[2], [33, 70, 0]),
        case(&gemv::<Complex64>, &[], [70, 17, 0]).forms(Adjoint, Plain),
        case(&ger::<f64>, &[2], [7, 12, 0]),
        case(&gerc::<Complex32>, &[], [17, 5, 0]).laid_out(ColumnMajor),
        case(&symv::<f64>, &[], [70, 0, 0]).upper(),
        case(&hemv::<Complex32>, &[3], [7, 0, 0]),
        case(&trmv::<f32>, &[2], [12, 0, 0]).unit(),
        case(&trsv::<Complex64>, &[2], [17, 0, 0]).upper(),
    ]);
}

#[test]
fn general_products_take_each_regime() {
    check_everywhere(&[
        case(&gemm::<f32>, &[37], [4; 3]),
        case(&gemm::<Complex64>, &[5], [3, 5, 2]).forms(Adjoint, Plain).laid_out(BatchInnermost),
        case(&gemm::<f64>, &[3], [17; 3]),
        case(&gemm::<f64>, &[], [64, 64, 32]).forms(Plain, Transposed),
        case(&gemm::<f32>, &[], [65, 70, 17]).forms(Transposed, Plain).laid_out(PaddedRows),
        case(&gemm::<Complex32>, &[], [70, 2, 33]),
        case(&gemm::<f64>, &[], [3, 3, 5000]),
        case(&mixed_gemm::<f16, f32>, &[], [64, 40, 32]),
        case(&mixed_gemm::<bf16, bf16>, &[], [33, 17, 31]).forms(Plain, Transposed),
        case(&mixed_gemm::<f16, f16>, &[2], [70, 72, 24]),
        case(&gemm_grouped::<f32>, &[], [5, 1, 40]),
    ]);
}

/// The last emulated GPU is planned for as an sm_80, and the others as an sm_75.
#[test]
fn tiles_are_right_with_and_without_tensor_cores() {
    let mut gpus = devices();
    if gpus.iter().any(|dev| Target::of(dev) == Target::Emulator) {
        gpus.push("emulator:15".parse().unwrap());
    }
    let cases = [
        case(&gemm::<f64>, &[4], [64, 62, 19]).forms(Transposed, Plain),
        case(&gemm::<f64>, &[4], [61, 15, 9]),
        case(&gemm::<f64>, &[4], [15, 61, 9]).forms(Plain, Transposed),
        case(&gemm::<f64>, &[4], [31, 30, 70]).laid_out(ColumnMajor),
        case(&gemm::<f64>, &[4], [13, 16, 70]).laid_out(Stepped),
        case(&gemm::<Complex64>, &[4], [31, 30, 70]).forms(Adjoint, Plain),
        case(&gemm::<Complex64>, &[4], [63, 7, 9]),
        case(&gemm::<Complex64>, &[4], [13, 16, 70]).forms(Plain, Adjoint),
        case(&mixed_gemm::<bf16, f32>, &[4], [64, 56, 24]).forms(Transposed, Plain),
        case(&mixed_gemm::<bf16, bf16>, &[4], [128, 120, 35]).forms(Transposed, Plain),
        case(&mixed_gemm::<bf16, bf16>, &[4], [32, 24, 70]),
    ];
    gpus.iter().for_each(|dev| check_on(dev, &cases));
}

#[test]
fn structured_products_and_solves_take_each_side() {
    check_everywhere(&[
        case(&symm::<f32>, &[2], [12, 7, 0]).right(),
        case(&hemm::<Complex64>, &[], [33, 17, 0]).upper(),
        case(&syrk::<f64>, &[], [40, 12, 0]).forms(Transposed, Plain),
        case(&herk::<Complex32>, &[3], [7, 5, 0]).upper(),
        case(&trmm::<Complex32>, &[], [33, 5, 0]).right().unit(),
        case(&trsm::<f32>, &[5], [8, 3, 0]).right().upper(),
        case(&trsm::<f64>, &[], [70, 5, 0]),
    ]);
}

#[test]
fn lu_is_small_and_blocked() {
    check_everywhere(&[
        case(&getrf::<f32>, &[37], [4; 3]),
        case(&getrf::<Complex64>, &[2], [17, 12, 0]).laid_out(ColumnMajor),
        case(&getrf::<f64>, &[], [70; 3]),
        case(&getrf::<f32>, &[], [13, 7, 0]).laid_out(ColumnMajor),
        case(&getrs::<f64>, &[], [13, 3, 0]).forms(Transposed, Plain),
        case(&getrs::<Complex32>, &[3], [7, 3, 0]).forms(Adjoint, Plain),
        case(&getri::<f32>, &[3], [4; 3]),
        case(&lu_det::<Complex64>, &[3], [5; 3]),
        case(&solve::<f32>, &[3], [4, 1, 0]),
        case(&solve::<f32>, &[3], [4, 9, 0]),
        case(&solve::<Complex64>, &[3], [9, 3, 0]).laid_out(Stepped),
    ]);
}

/// A large `c` with a short `k` takes a pipeline with fewer stages.
#[test]
#[ignore = "needs a GPU"]
fn short_products_are_streamed_on_a_gpu() {
    let cases = [
        case(&gemm::<f64>, &[], [131_077, 32, 29]),
        case(&gemm::<f32>, &[], [2050, 2049, 5]),
        case(&gemm::<Complex64>, &[1025], [64, 64, 9]),
        case(&mixed_gemm::<f16, f16>, &[275], [128, 120, 72]),
    ];
    check_on(&real_gpu(), &cases);
}

/// One matrix takes kernels that are padded to powers of two.
#[test]
#[ignore = "needs a GPU"]
fn one_matrix_of_any_order_is_solved_on_a_gpu() {
    let mut cases = vec![];
    for n in (1..=70).chain([100, 129, 300]) {
        let routines =
            [every_type!(getrf), every_type!(getrs), every_type!(solve), every_type!(trmm)];
        let [lu, others @ ..] = routines.map(|types| types[n % 4]);
        cases.extend([[n, n, 0], [n, 1 + n * 7 % 66, 0]].map(|sizes| lu.case(&[], sizes)));
        cases.extend(others.map(|routine| routine.case(&[], [n, 1 + n * n % 3 * n, 0])));
    }
    check_on(&real_gpu(), &cases);
}

#[test]
fn cholesky_and_qr_are_small_and_blocked() {
    check_everywhere(&[
        case(&potrf::<Complex32>, &[5], [5; 3]).upper(),
        case(&potrf::<f64>, &[], [70; 3]),
        case(&potrs::<f32>, &[3], [8, 3, 0]),
        case(&geqrf::<Complex64>, &[5], [5, 4, 0]),
        case(&geqrf::<f64>, &[], [70, 40, 0]),
        case(&ormqr::<Complex64>, &[2], [5, 4, 3]).right(),
        case(&orgqr::<f32>, &[], [12, 7, 8]),
        case(&gels::<Complex64>, &[2], [5, 4, 3]),
    ]);
}

/// The devices, and for the emulator also its sm_90, which has clusters.
fn check_with_clusters(cases: &[Case]) {
    let mut gpus = devices();
    if gpus.iter().any(|dev| Target::of(dev) == Target::Emulator) {
        gpus.push("emulator:16".parse().unwrap());
    }
    gpus.iter().for_each(|dev| check_on(dev, cases));
}

#[test]
fn large_triangles_are_task_graphs_of_tiles() {
    check_with_clusters(&[
        case(&potrf::<f64>, &[], [150, 0, 0]),
        case(&potrf::<f32>, &[2], [130, 0, 0]).upper(),
        case(&potrf::<Complex64>, &[], [70, 0, 0]).upper(),
        case(&trsm::<f64>, &[], [140, 70, 0]),
        case(&trsm::<Complex32>, &[2], [70, 3, 0]).upper().forms(Adjoint, Plain),
        case(&trsm::<f64>, &[], [67, 130, 0]).right(),
    ]);
}

#[test]
fn tall_panels_are_shared_by_clusters() {
    check_with_clusters(&[
        case(&getrf::<f64>, &[], [300, 40, 0]),
        case(&getrf::<Complex32>, &[2], [530, 5, 0]).laid_out(ColumnMajor),
        case(&getrf::<f32>, &[], [4200, 3, 0]),
        case(&geqrf::<f64>, &[], [300, 35, 0]),
        // This one has look-ahead.
        case(&geqrf::<f32>, &[], [260, 300, 0]).laid_out(ColumnMajor),
        case(&geqrf::<Complex64>, &[], [4200, 3, 0]),
    ]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_few_large_matrices_of_every_type_are_factored_on_a_gpu() {
    let mut cases = vec![];
    for (turn, (n, batch)) in [(257, 9), (900, 1), (513, 3), (641, 1)].into_iter().enumerate() {
        let [potrf, getrf, geqrf, trsm] =
            [every_type!(potrf), every_type!(getrf), every_type!(geqrf), every_type!(trsm)]
                .map(|types| types[turn]);
        let layout = [PaddedRows, Offset, ColumnMajor, Reversed][turn];
        let all = [potrf.case(&[batch], [n; 3]), trsm.case(&[batch], [n, 200, 0]).upper()];
        cases.extend(
            all.into_iter()
                .chain([getrf, geqrf].map(|it| it.case(&[batch], [n; 3])))
                .map(|it| it.laid_out(layout)),
        );
        cases.extend([getrf, geqrf].map(|it| it.case(&[], [4500 << turn, 40, 0])));
    }
    check_on(&real_gpu(), &cases);
}

/// The emulator has few multiprocessors, so these small products fill it.
#[test]
fn persistent_products_take_each_type_and_transpose() {
    check_with_clusters(&[
        case(&gemm::<f64>, &[], [250, 254, 258]).forms(Transposed, Plain),
        case(&gemm::<f64>, &[], [380, 124, 3400]),
        case(&gemm::<f64>, &[], [250, 124, 3072]).forms(Plain, Transposed),
        case(&mixed_gemm::<f16, f16>, &[], [250, 264, 264]),
        case(&mixed_gemm::<bf16, f32>, &[3], [120, 120, 264]).forms(Transposed, Transposed),
    ]);
}

#[test]
#[ignore = "needs a GPU"]
fn persistent_products_take_many_tiles_on_a_gpu() {
    let forms = [[Plain, Plain], [Plain, Transposed], [Transposed, Plain], [Transposed; 2]];
    let cases = forms.into_iter().flat_map(|[a, b]| {
        [
            case(&gemm::<f64>, &[66], [250, 254, 258]),
            case(&mixed_gemm::<f16, f16>, &[65], [248, 504, 264]),
            case(&mixed_gemm::<bf16, f32>, &[], [1000, 1016, 264]),
            case(&gemm_split, &[17], [260, 259, 515]),
        ]
        .map(|case| case.forms(a, b))
    });
    check_on(&real_gpu(), &Vec::from_iter(cases));
}

#[test]
#[ignore = "needs a GPU"]
fn blocks_share_the_last_wave_on_a_gpu() {
    check_on(
        &real_gpu(),
        &[
            case(&gemm::<f64>, &[2], [1000, 1400, 2010]).forms(Transposed, Plain),
            case(&gemm::<f64>, &[50], [250, 254, 1500]).forms(Plain, Transposed),
            case(&gemm::<f64>, &[], [1280, 1900, 3080]).forms(Plain, Transposed),
        ],
    );
}

/// Blocks come to a shared tile in any order, and their stores delay the loads of other warps.
#[test]
#[ignore = "needs a GPU"]
fn a_large_product_of_whole_numbers_is_exact_in_every_run_on_a_gpu() -> Result<()> {
    let (dev, n) = (real_gpu(), 3072);
    let column = Array2::from_shape_fn([n, 1], |(i, _)| (i % 7) as f64 + 1.0);
    let row = Array2::from_shape_fn([1, n], |(_, j)| (j % 11) as f64 + 1.0);
    let (a, inner) = (dev.upload(&column.dot(&row))?, row.dot(&column)[[0, 0]]);
    let expected = column.dot(&row) * inner;
    for _ in 0..20 {
        assert!(warpmath_blas::matmul(&dev, &a, &a)?.to_vec()?.iter().eq(&expected));
    }
    Ok(())
}
