//! faer, with its own threads within a matrix, or ours over a batch.
//!
//! Its factorisations are compiled for `f64` alone, since each type adds much to the build.

use anyhow::Result;
use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::lu::partial_pivoting::factor as lu;
use faer::linalg::matmul::matmul;
use faer::linalg::qr::no_pivoting::factor as qr;
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::linalg::{temp_mat_scratch, temp_mat_zeroed};
use faer::mat::AsMatMut;
use faer::reborrow::ReborrowMut;
use faer::traits::ComplexField;
use faer::{Accum, ColMut, MatMut, MatRef, Par};
use warpmath::Scalar;

use super::{input, output};
use crate::Arena;
use crate::peers::{
    Addresses, Decompositions, Eigenproblems, GemmShape, Label, Method, Order, Peer, Squares,
    Threads,
};

/// As in faer's own benchmarks, its threads spin from one call to the next.
pub(crate) fn label(arena: &Arena, batch: usize) -> Label {
    Label::threaded("faer", arena, batch, |arena, turn| {
        let threads = arena.threads;
        arena.install(|| spindle::with_lock(threads, turn));
    })
}

/// A row-major `a b` is a column-major `b a`, which is the order that faer prefers.
pub(crate) fn gemm<T: Scalar + ComplexField>(arena: &Arena, shape: GemmShape) -> Result<Peer> {
    let ([m, n, k], [a_is_transposed, b_is_transposed]) = (shape.sizes, shape.transposed);
    over_batch(
        arena,
        shape.batch,
        |_| StackReq::EMPTY,
        move |on, index, par, _| {
            let [a, b, c] = shape.product::<T>(on, index);
            // SAFETY: the product's operands have these sizes, and no other thread has its `c`.
            let (a, b, c) = unsafe {
                (input::<T>(a, 0..m * k), input::<T>(b, 0..k * n), output::<T>(c, 0..m * n))
            };
            let (a, b) = (view(a, [k, m], a_is_transposed), view(b, [n, k], b_is_transposed));
            matmul(
                MatMut::from_column_major_slice_mut(c, n, m),
                Accum::Replace,
                b,
                a,
                T::one(),
                par,
            );
        },
    )
}

/// faer gives a permutation, which a pass of `n` steps turns into LAPACK's pivots.
pub(crate) fn getrf(arena: &Arena, squares: Squares) -> Result<Peer> {
    let n = squares.n;
    let scratch = |par| {
        StackReq::new::<u32>(n).and(lu::lu_in_place_scratch::<u32, f64>(
            n,
            n,
            par,
            Default::default(),
        ))
    };
    over_squares(arena, squares, scratch, move |a, _, index, par, stack| {
        // SAFETY: each matrix has `n` pivots to itself.
        let pivots = unsafe { output::<u32>(squares.vector::<u32>(index), 0..n) };
        let (mut places, stack) = stack.make_with(n, |_| 0u32);
        lu::lu_in_place(a, pivots, &mut places, par, stack, Default::default());
        for step in 0..n {
            let (pivot, place) = (pivots[step], places[step]);
            (pivots[place as usize], places[pivot as usize]) = (pivot, place);
            pivots[step] = pivot + 1;
        }
        true
    })
}

pub(crate) fn potrf(arena: &Arena, squares: Squares) -> Result<Peer> {
    let scratch = |par| llt::cholesky_in_place_scratch::<f64>(squares.n, par, Default::default());
    over_squares(arena, squares, scratch, |a, _, _, par, stack| {
        llt::cholesky_in_place(a, Default::default(), par, stack, Default::default()).is_ok()
    })
}

/// The diagonals of faer's block factors are the reciprocals of LAPACK's `tau`.
pub(crate) fn geqrf(arena: &Arena, squares: Squares) -> Result<Peer> {
    let (n, block) = (squares.n, qr::recommended_block_size::<f64>(squares.n, squares.n));
    let scratch = |par| {
        let factorisation = qr::qr_in_place_scratch::<f64>(n, n, block, par, Default::default());
        temp_mat_scratch::<f64>(block, n).and(factorisation)
    };
    over_squares(arena, squares, scratch, move |a, _, index, par, stack| {
        let (mut factors, stack) = temp_mat_zeroed::<f64, _, _>(block, n, stack);
        let mut factors = factors.as_mat_mut();
        qr::qr_in_place(a, factors.rb_mut(), par, stack, Default::default());
        // SAFETY: each matrix has `n` values of `tau` to itself.
        let tau = unsafe { output::<f64>(squares.vector::<f64>(index), 0..n) };
        for (column, (tau, row)) in tau.iter_mut().zip((0..block).cycle()).enumerate() {
            *tau = factors[(row, column)].recip();
        }
        true
    })
}

pub(crate) fn trsm(arena: &Arena, squares: Squares) -> Result<Peer> {
    let n = squares.n;
    over_squares(
        arena,
        squares,
        |_| StackReq::EMPTY,
        move |b, on, index, par, _| {
            // SAFETY: the inputs hold a triangle of order `n` for each matrix.
            let a =
                unsafe { input::<f64>(squares.matrix::<f64>(squares.input(on), index), 0..n * n) };
            solve_lower_triangular_in_place(
                view(a, [n, n], squares.order == Order::RowMajor),
                b,
                par,
            );
            true
        },
    )
}

/// It takes each matrix as its transpose, which makes its `u` our `vh`, and its eigenvectors column-major.
pub(crate) fn decompose(arena: &Arena, problem: Decompositions) -> Result<Peer> {
    let (Decompositions { method, n, batch }, thin) = (problem, ComputeSvdVectors::Thin);
    let scratch = |par| match method {
        Method::Eigh => evd::self_adjoint_evd_scratch::<f64>(
            n,
            ComputeEigenvectors::Yes,
            par,
            Default::default(),
        ),
        Method::Svd => svd::svd_scratch::<f64>(n, n, thin, thin, par, Default::default()),
    };
    over_batch(arena, batch, scratch, move |on, index, par, stack| {
        let [a, u, vh, values] = problem.item::<f64>(on, index);
        // SAFETY: these are one item's operands, which no other thread has. Only an SVD has both sides.
        let (a, u, vh, values) = unsafe {
            let u = (method == Method::Svd).then(|| output::<f64>(u, 0..n * n));
            (input(a, 0..n * n), u, output(vh, 0..n * n), output(values, 0..n))
        };
        let (a, values) =
            (view(a, [n, n], false), ColMut::from_slice_mut(values).as_diagonal_mut());
        let left = Some(MatMut::from_column_major_slice_mut(vh, n, n));
        let has_converged = match u.map(|u| MatMut::from_row_major_slice_mut(u, n, n)) {
            None => evd::self_adjoint_evd(a, values, left, par, stack, Default::default()).is_ok(),
            right => svd::svd(a, values, left, right, par, stack, Default::default()).is_ok(),
        };
        assert!(has_converged);
    })
}

pub(crate) fn eig(
    arena: &Arena,
    problem @ Eigenproblems { n, batch }: Eigenproblems,
) -> Result<Peer> {
    let sides = [ComputeEigenvectors::No, ComputeEigenvectors::Yes];
    let scratch = |par| evd::evd_scratch::<f64>(n, sides[0], sides[1], par, Default::default());
    over_batch(arena, batch, scratch, move |on, index, par, stack| {
        let [a, vectors, re, im] = problem.item::<f64>(on, index);
        // SAFETY: these are one item's operands, which no other thread has.
        let (a, vectors, parts) = unsafe {
            (
                input(a, 0..n * n),
                output(vectors, 0..n * n),
                [re, im].map(|part| output::<f64>(part, 0..n)),
            )
        };
        let [re, im] = parts.map(|part| ColMut::from_slice_mut(part).as_diagonal_mut());
        let right = Some(MatMut::from_column_major_slice_mut(vectors, n, n));
        assert!(
            evd::evd_real(
                view(a, [n, n], false),
                re,
                im,
                None,
                right,
                par,
                stack,
                Default::default()
            )
            .is_ok()
        );
    })
}

fn view<T>(entries: &[T], [rows, columns]: [usize; 2], is_row_major: bool) -> MatRef<'_, T> {
    if is_row_major {
        MatRef::from_row_major_slice(entries, rows, columns)
    } else {
        MatRef::from_column_major_slice(entries, rows, columns)
    }
}

/// `item` also takes its matrix of the output, and tells whether it has succeeded.
fn over_squares(
    arena: &Arena,
    squares: Squares,
    scratch: impl Fn(Par) -> StackReq,
    item: impl Fn(MatMut<f64>, Addresses, usize, Par, &mut MemStack) -> bool + Sync + 'static,
) -> Result<Peer> {
    let n = squares.n;
    over_batch(arena, squares.batch, scratch, move |on, index, par, stack| {
        // SAFETY: each item has a matrix of order `n` and a status to itself.
        let (entries, status) = unsafe {
            (
                output(squares.matrix::<f64>(on.output, index), 0..n * n),
                output(squares.status(index), 0..1),
            )
        };
        let a = MatMut::from_column_major_slice_mut(entries, n, n);
        let a = if squares.order == Order::RowMajor { a.transpose_mut() } else { a };
        status[0] = u32::from(!item(a, on, index, par, stack));
    })
}

/// `item` takes the operands and its number, and the threads and the scratch that it may use.
fn over_batch(
    arena: &Arena,
    batch: usize,
    scratch: impl Fn(Par) -> StackReq,
    item: impl Fn(Addresses, usize, Par, &mut MemStack) + Sync + 'static,
) -> Result<Peer> {
    if batch >= arena.threads {
        let mut threads = Threads::with_states(arena, |_| Ok(MemBuffer::new(scratch(Par::Seq))))?;
        return Ok(Box::new(move |on| {
            threads.split(batch, |buffer, items| {
                items.for_each(|index| item(on, index, Par::Seq, MemStack::new(buffer)));
            })
        }));
    }
    let (arena, par) = (arena.clone(), Par::rayon(arena.threads));
    let mut buffer = MemBuffer::new(scratch(par));
    Ok(Box::new(move |on| {
        let items =
            || (0..batch).for_each(|index| item(on, index, par, MemStack::new(&mut buffer)));
        arena.install(items);
        Ok(())
    }))
}
