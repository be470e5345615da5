//! The routes that the CPU takes for a batch of one: the short ones of small calls, the kernels
//! along the rows, and look-ahead.

use warpmath_blas::device::ndarray::Array2;
use warpmath_blas::device::{Device, Result};
use warpmath_test_support::Layout::{self, ColumnMajor, RowMajor};
use warpmath_test_support::cpu_with_threads;

use crate::checks::*;
use crate::harness::Choice::{Diagonal, FormOfA, FormOfB, Side, Triangle};
use crate::harness::{Case, Options, check_on, every_type};

fn check_on_cpu(cases: impl IntoIterator<Item = Case>) {
    check_on(&cpu_with_threads(3).into(), &Vec::from_iter(cases));
}

/// The case with no batch or one of length 1, by rows or by columns, and in any layout.
fn in_turn(case: Case, turn: usize) -> [Case; 2] {
    let case = Case { batch: vec![1; turn % 3], ..case };
    [case.clone().laid_out([RowMajor, ColumnMajor][turn / 3 % 2]), case.anyhow()]
}

#[test]
fn short_vectors_of_every_length_are_reduced_and_added() {
    let routines = [every_type!(dotc), every_type!(nrm2), every_type!(iamax), every_type!(axpy)];
    let lens = (1..70).chain([2047, 2048, 2049, 32_768, 32_769]);
    check_on_cpu(lens.flat_map(|n| {
        routines
            .map(|types| in_turn(types[n / 3 % 4].case(&[], [n, 0, 0]), n))
            .into_iter()
            .flatten()
    }));
}

#[test]
fn small_products_of_every_shape_match_their_definition() {
    let (options, mut cases) = (Options::all(&[FormOfA, FormOfB]), vec![]);
    for (turn, (m, n)) in (1..=18).flat_map(|m| (1..=19).map(move |n| (m, n))).enumerate() {
        let (options, sizes) = (options[turn / 4 % 9], [m, n, 1 + turn % 17]);
        cases.extend(in_turn(every_type!(gemm)[turn % 4].case(&[], sizes).with(options), turn));
        for sizes in [[8 * m + turn % 7 - 7, 4 * n - 3, 0], [m, n, 0]] {
            cases.extend(in_turn(every_type!(gemv)[turn % 4].case(&[], sizes).with(options), turn));
        }
    }
    check_on_cpu(cases);
}

/// The entries are small whole numbers, so every product is exact.
#[test]
fn whole_arrays_of_one_small_square_are_multiplied() -> Result<()> {
    let dev = &cpu_with_threads(1);
    macro_rules! check {
        ($real:ty) => {
            for (n, [alpha, beta]) in (1..=9)
                .flat_map(|n| [[1.0, 0.0], [-2.0, 3.0], [0.0, 2.0]].map(|scalars| (n, scalars)))
            {
                let entry = |seed: usize, (i, j): (usize, usize)| {
                    ((seed * i + j * j + seed) % 11) as $real - 5.0
                };
                let [a, b, c] =
                    [3, 5, 7].map(|seed| Array2::from_shape_fn((n, n), |at| entry(seed, at)));
                let expected = a.dot(&b) * alpha + &c * beta;
                // What a zero multiplies must not be read.
                let [a, c] = [(a, alpha), (c, beta)]
                    .map(|(own, factor)| if factor == 0.0 { own * <$real>::NAN } else { own });
                for shape in [&[n, n][..], &[1, n, n]] {
                    let [a, b, c] =
                        [&a, &b, &c].map(|own| dev.upload(&own.to_shape(shape).unwrap()));
                    let mut c = c?;
                    warpmath_blas::gemm(dev, alpha, &a?, &b?, beta, &mut c)?;
                    assert_eq!(
                        c.to_vec()?,
                        expected.as_slice().unwrap(),
                        "{shape:?}, {alpha}, {beta}"
                    );
                }
            }
        };
    }
    check!(f32);
    check!(f64);
    Ok(())
}

#[test]
fn small_matrices_of_every_order_are_factored() {
    let mut cases = vec![];
    for n in 1..=70 {
        let [lu, cholesky] = [every_type!(getrf), every_type!(potrf)].map(|types| types[n % 4]);
        for sizes in [[n, n, 0], [n, 1 + n * 7 % 66, 0]] {
            cases.extend(in_turn(lu.case(&[], sizes), n));
        }
        cases.extend(in_turn(cholesky.case(&[], [n; 3]), n));
        cases.extend(in_turn(cholesky.case(&[], [4 * n; 3]).upper(), n));
    }
    check_on_cpu(cases);
}

#[test]
fn triangles_are_solved_and_multiplied_along_the_rows_with_every_option() {
    let options = Options::all(&[FormOfA, Side, Triangle, Diagonal]).into_iter().enumerate();
    check_on_cpu(options.flat_map(|(turn, options)| {
        let sizes = [[8, 6, 0], [13, 37, 0], [64, 9, 0], [128, 75, 0], [150, 33, 0]][turn % 5];
        let routines = every_type!(trsm).into_iter().chain(every_type!(trmm));
        routines.flat_map(move |routine| in_turn(routine.case(&[], sizes).with(options), turn))
    }));
}

#[test]
fn rank_k_updates_of_one_triangle_take_each_layout() {
    let options = Options::all(&[FormOfA, Triangle]);
    check_on_cpu(Layout::ALL.into_iter().enumerate().flat_map(|(turn, layout)| {
        (0..4)
            .flat_map(move |element| [every_type!(syrk)[element], every_type!(herk)[element]])
            .zip(options.clone().into_iter().cycle().skip(turn))
            .map(move |(routine, options)| {
                let sizes = [[49, 300, 0], [133, 5, 0], [70, 0, 0], [200, 40, 0]][turn % 4];
                routine.case(&[], sizes).with(options).laid_out(layout)
            })
    }));
}

/// The last band of rows and the last block of columns are whole or ragged, in one panel or several.
#[test]
fn cached_panels_are_factored_down_their_columns() {
    let shapes = (65..=82).flat_map(|m| [[m, 1 + m * 5 % 48, 0], [3 * m, 48 + m % 7, 0]]);
    check_on_cpu(shapes.enumerate().flat_map(|(turn, sizes)| {
        every_type!(getrf)
            .into_iter()
            .flat_map(move |routine| in_turn(routine.case(&[], sizes), turn))
    }));
}

/// The panels have one segment or several, of which the last is whole or ragged.
#[test]
fn tall_panels_are_factored_in_segments() {
    let shapes =
        [[17, 16, 0], [300, 1, 0], [1560, 16, 0], [3217, 5, 0], [7001, 19, 0], [8203, 3, 0]];
    check_on_cpu(shapes.into_iter().enumerate().flat_map(|(turn, sizes)| {
        let routines = every_type!(getrf).into_iter().chain(every_type!(geqrf));
        routines.flat_map(move |routine| in_turn(routine.case(&[], sizes), 2 * turn))
    }));
}

#[test]
fn tall_panels_with_vanishing_dot_products_are_factored() {
    check_on_cpu([[40, 7, 0], [3217, 12, 0]].into_iter().flat_map(|sizes| {
        every_type!(nearly_orthogonal_geqrf).map(|routine| routine.case(&[], sizes))
    }));
}

/// The last panel is whole, ragged or a single column, and is followed by rows, columns or nothing.
#[test]
fn large_matrices_are_factored_with_look_ahead() {
    let shapes = [[288, 288, 0], [289, 289, 0], [400, 270, 0], [270, 400, 0], [288, 301, 0]];
    let mut cases = vec![];
    for (turn, sizes) in shapes.into_iter().enumerate() {
        for (shift, types) in
            [every_type!(getrf), every_type!(geqrf), every_type!(potrf)].into_iter().enumerate()
        {
            cases.extend(in_turn(types[(turn + shift) % 4].case(&[], sizes), 2 * turn + shift));
        }
    }
    cases.push(every_type!(geqrf)[0].case(&[], [130, 4300, 0]));
    check_on_cpu(cases);
}
