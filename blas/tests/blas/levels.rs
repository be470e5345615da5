//! The BLAS of levels 1 to 3, but for `gemm`.

use warpmath_blas::device::{Complex32, Complex64};
use warpmath_test_support::Layout::ColumnMajor;

use crate::checks::*;
use crate::harness::Choice::{Diagonal, FormOfA, FormOfB, Side, Triangle};
use crate::harness::Form::{Adjoint, Plain, Transposed};
use crate::harness::{Options, case, check, every_type, sample, sweep};

#[test]
fn vectors_are_added_scaled_swapped_and_rotated() {
    sweep(every_type!(axpy), &[], 4);
    sweep(every_type!(scal), &[], 4);
    sweep(every_type!(swap), &[], 4);
    sweep(every_type!(rot), &[], 4);
}

#[test]
fn dot_products_match_their_sums() {
    sweep(every_type!(dot), &[], 5);
    sweep(every_type!(dotc), &[], 5);
}

#[test]
fn norms_and_largest_entries_match_their_definitions() {
    sweep(every_type!(nrm2), &[], 4);
    sweep(every_type!(asum), &[], 4);
    sweep(every_type!(iamax), &[], 4);
}

#[test]
fn gemv_matches_its_definition() {
    sweep(every_type!(gemv), &[FormOfA], 10);
}

#[test]
fn rank_one_updates_match_their_definition() {
    sweep(every_type!(ger), &[], 4);
    sweep(every_type!(gerc), &[], 4);
}

#[test]
fn symv_and_hemv_read_one_triangle() {
    sweep(every_type!(symv), &[FormOfA, Triangle], 5);
    sweep(every_type!(hemv), &[FormOfA, Triangle], 5);
}

#[test]
fn trmv_multiplies_by_one_triangle() {
    sweep(every_type!(trmv), &[FormOfA, Triangle, Diagonal], 6);
}

#[test]
fn trsv_solves_with_one_triangle() {
    sweep(every_type!(trsv), &[FormOfA, Triangle, Diagonal], 8);
}

#[test]
fn symm_and_hemm_read_one_triangle() {
    sweep(every_type!(symm), &[FormOfA, FormOfB, Side, Triangle], 6);
    sweep(every_type!(hemm), &[FormOfA, FormOfB, Side, Triangle], 6);
}

#[test]
fn syrk_and_herk_write_one_triangle() {
    sweep(every_type!(syrk), &[FormOfA, Triangle], 7);
    sweep(every_type!(herk), &[FormOfA, Triangle], 7);
}

#[test]
fn trmm_multiplies_by_one_triangle() {
    sweep(every_type!(trmm), &[FormOfA, Side, Triangle, Diagonal], 10);
}

#[test]
fn trsm_solves_with_one_triangle() {
    sweep(every_type!(trsm), &[FormOfA, Side, Triangle, Diagonal], 16);
}

#[test]
fn long_vectors_are_shared_out() {
    let routines = [
        every_type!(axpy),
        every_type!(scal),
        every_type!(swap),
        every_type!(rot),
        every_type!(dot),
        every_type!(dotc),
        every_type!(nrm2),
        every_type!(asum),
        every_type!(iamax),
    ];
    check(routines.iter().enumerate().flat_map(|(turn, types)| {
        [
            types[turn % 4].case(&[], [300_007, 0, 0]),
            types[(turn + 2) % 4].case(&[3], [9001, 0, 0]).anyhow(),
        ]
    }));
}

#[test]
fn many_short_vectors_are_shared_out() {
    check([
        case(&axpy::<f64>, &[5003], [7, 0, 0]).anyhow(),
        case(&dot::<f32>, &[5003], [12, 0, 0]),
        case(&dotc::<Complex64>, &[1001], [33, 0, 0]).anyhow(),
        case(&nrm2::<Complex32>, &[5003], [3, 0, 0]),
        case(&asum::<f64>, &[301], [130, 0, 0]),
        case(&iamax::<f32>, &[5003], [17, 0, 0]),
    ]);
}

#[test]
fn gemv_takes_tall_and_wide_matrices_both_ways() {
    let (types, mut cases) = (every_type!(gemv), vec![]);
    for (turn, [m, n]) in
        [[20_001, 3], [3, 20_001], [1500, 40], [40, 1500], [512, 512]].into_iter().enumerate()
    {
        for (shift, form) in [Plain, Transposed, Adjoint].into_iter().enumerate() {
            cases.push(types[(turn + shift) % 4].case(&[], [m, n, 0]).forms(form, Plain));
        }
    }
    check(cases);
}

#[test]
fn blocked_triangles_take_every_option() {
    let options = Options::all(&[FormOfA, Side, Triangle, Diagonal]);
    let mut cases = vec![];
    for types in [every_type!(trmm), every_type!(trsm)] {
        for (turn, &options) in options.iter().enumerate() {
            let sizes = [[70, 70, 0], [100, 3, 0], [5, 700, 0], [130, 17, 0], [65, 1, 0]][turn % 5];
            cases.push(types[(turn + turn / 4) % 4].case(&[], sizes).with(options));
        }
    }
    sample(cases, 10);
}

#[test]
fn rank_k_updates_take_long_and_short_factors() {
    check([
        case(&syrk::<f64>, &[], [20, 2000, 0]).forms(Transposed, Plain),
        case(&syrk::<f32>, &[2], [5, 20_001, 0]).laid_out(ColumnMajor),
        case(&herk::<Complex64>, &[], [7, 9000, 0]).upper(),
        case(&herk::<Complex32>, &[], [257, 2, 0]).upper(),
        case(&syrk::<f32>, &[2], [256, 64, 0]).upper(),
    ]);
}
