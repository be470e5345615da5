//! Factorisations and triangular solves, which overwrite their matrices.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use warpmath::blas::{self, Diagonal, Side, Triangle};
use warpmath::{AnyDevice, Array, Device, Element};
use warpmath_runtime::{ElementType, narrow, widen};

use super::residual::{self, Matrices};
use super::{Entry, work};
use crate::ceiling::Work;
use crate::contest::{Check, Entries, Operands, address};
use crate::peers::fortran::{self, Vendor};
use crate::peers::{Label, Order, Peer, Squares, cublas, cusolver, faer, mkl};
use crate::{Arena, Contest};

/// A GPU's batched routines give a matrix to one block, and would take minutes beyond this order.
const MAX_BATCHED: usize = 2048;

type Plan = fn(&Arena, Squares) -> Result<Peer>;

/// The other ways to do a routine.
struct Peers {
    /// The orders of storage that they can take.
    orders: &'static [Order],
    fortran: fn(Vendor, &Arena, Squares) -> Result<Peer>,
    /// It enters for `f64`.
    faer: Plan,
    /// Each with the name of its way.
    mkl_batched: Vec<(&'static str, Plan)>,
    gpu_batched: (&'static str, Plan),
    gpu_one_by_one: (&'static str, Plan),
}

const BOTH_ORDERS: &[Order] = &[Order::ColumnMajor, Order::RowMajor];

pub(super) fn getrf<T: Entry>(arena: &Arena, [m, n]: [usize; 2], batch: usize) -> Result<Contest> {
    let (case, dev) = (Case::<u32>::new(arena, [m, n], batch)?, arena.device.clone());
    let a = T::random(arena, 0, &[batch, m, n])?;
    let (original, results, checked) = (case.downloaded(&a)?, case.results.clone(), case.clone());
    let error = move |lu: Matrices<T>| {
        let (mut pivots, statuses) = checked.take_results()?;
        // Only the peers are column-major, and they count from one.
        if lu.order == Order::ColumnMajor {
            pivots.iter_mut().for_each(|pivot| *pivot = pivot.wrapping_sub(1));
        }
        residual::lu(&original, &lu, &pivots, &statuses)
    };
    let ours = move |on: &mut Operands<T, T>| {
        let (pivots, statuses) = &mut *results.borrow_mut();
        blas::getrf(&dev, &mut on.output, pivots, statuses)
    };
    let mut work = work::<T>(2 * batch * m * n, case.cubes() / 3.0);
    work.bytes += batch * (n + 1) * size_of::<u32>();
    let peers = Peers {
        orders: &[Order::ColumnMajor],
        fortran: fortran::getrf::<T>,
        faer: faer::getrf,
        mkl_batched: vec![("strided batch", mkl::batch::getrf::<T>)],
        gpu_batched: ("cublas", cublas::getrf::<T>),
        gpu_one_by_one: ("cusolver", cusolver::getrf_one_by_one::<T>),
    };
    case.contest(Operands { inputs: Vec::new(), output: a }, error, work, ours, peers)
}

pub(super) fn potrf<T: Entry>(arena: &Arena, n: usize, batch: usize) -> Result<Contest> {
    let (case, dev) = (Case::<u32>::new(arena, [n, n], batch)?, arena.device.clone());
    let a = positive_definite::<T>(arena, n, batch)?;
    let (original, results, checked) = (case.downloaded(&a)?, case.results.clone(), case.clone());
    let error = move |l| residual::cholesky(&original, &l, &checked.take_results()?.1);
    let ours = move |on: &mut Operands<T, T>| {
        blas::potrf(&dev, Triangle::Lower, &mut on.output, &mut results.borrow_mut().1)
    };
    let work = work::<T>(batch * n * (n + 1), case.cubes() / 6.0);
    let peers = Peers {
        orders: BOTH_ORDERS,
        fortran: fortran::potrf::<T>,
        faer: faer::potrf,
        mkl_batched: vec![
            ("strided batch", mkl::batch::potrf::<T>),
            ("compact layout", mkl::compact::potrf::<T>),
        ],
        gpu_batched: ("cusolver", cusolver::potrf::<T>),
        gpu_one_by_one: ("cusolver", cusolver::potrf_one_by_one::<T>),
    };
    case.contest(Operands { inputs: Vec::new(), output: a }, error, work, ours, peers)
}

pub(super) fn geqrf<T: Entry>(arena: &Arena, [m, n]: [usize; 2], batch: usize) -> Result<Contest> {
    let (case, dev) = (Case::<T>::new(arena, [m, n], batch)?, arena.device.clone());
    let a = T::random(arena, 0, &[batch, m, n])?;
    let (original, results, checked) = (case.downloaded(&a)?, case.results.clone(), case.clone());
    let error = move |qr| residual::qr(&original, &qr, &checked.take_results()?.0);
    let ours = move |on: &mut Operands<T, T>| {
        blas::geqrf(&dev, &mut on.output, &mut results.borrow_mut().0)
    };
    let work = work::<T>(batch * n * (2 * m + 1), case.cubes() * 2.0 / 3.0);
    let peers = Peers {
        orders: &[Order::ColumnMajor],
        fortran: fortran::geqrf::<T>,
        faer: faer::geqrf,
        mkl_batched: Vec::new(),
        gpu_batched: ("cublas", cublas::geqrf::<T>),
        gpu_one_by_one: ("cusolver", cusolver::geqrf_one_by_one::<T>),
    };
    case.contest(Operands { inputs: Vec::new(), output: a }, error, work, ours, peers)
}

/// From the left, with a lower triangle that has its own diagonal, and `n` right-hand sides.
pub(super) fn trsm<T: Entry>(arena: &Arena, n: usize, batch: usize) -> Result<Contest> {
    let (case, dev) = (Case::<u32>::new(arena, [n, n], batch)?, arena.device.clone());
    let (a, b) = (positive_definite::<T>(arena, n, batch)?, T::random(arena, 1, &[batch, n, n])?);
    let (triangles, original) = (case.downloaded(&a)?, case.downloaded(&b)?);
    let error = move |x| residual::solution(&original, &triangles, &x);
    let operands = Operands { inputs: in_both_orders(&dev, &a)?.into(), output: b };
    let ours = move |Operands { inputs, output }: &mut Operands<T, T>| {
        blas::trsm(
            &dev,
            Side::Left,
            Triangle::Lower,
            Diagonal::Stored,
            T::one(),
            &inputs[0],
            output,
        )
    };
    let work = work::<T>(batch * (n * (n + 1) / 2 + 2 * n * n), case.cubes() / 2.0);
    let peers = Peers {
        orders: BOTH_ORDERS,
        fortran: fortran::trsm::<T>,
        faer: faer::trsm,
        mkl_batched: vec![("strided batch", mkl::batch::trsm::<T>)],
        gpu_batched: ("cublas", cublas::trsm::<T>),
        gpu_one_by_one: ("cublas", cublas::trsm_one_by_one::<T>),
    };
    case.contest(operands, error, work, ours, peers)
}

/// What the routines have in common. `V` is the type of their pivots or their `tau`.
#[derive(Clone)]
struct Case<V> {
    arena: Arena,
    m: usize,
    n: usize,
    batch: usize,
    /// A vector and a status for each matrix, which every entrant writes to.
    results: Rc<RefCell<(Array<V>, Array<u32>)>>,
}

impl<V: Element> Case<V> {
    fn new(arena: &Arena, [m, n]: [usize; 2], batch: usize) -> Result<Self> {
        ensure!(m == n || arena.cuda_stream().is_none(), "only the CPU has cases of tall matrices");
        let results = (arena.device.zeros([batch, n])?, arena.device.full(batch, u32::MAX)?);
        Ok(Self { arena: arena.clone(), m, n, batch, results: Rc::new(results.into()) })
    }

    /// The order cubed for each matrix, or what takes its place in the work on a tall one.
    fn cubes(&self) -> f64 {
        let [m, n] = [self.m, self.n].map(|side| side as f64);
        self.batch as f64 * n * n * (3.0 * m - n) / 2.0
    }

    fn downloaded<T: Element>(&self, matrices: &Array<T>) -> Result<Matrices<T>> {
        Ok(Matrices { entries: matrices.to_vec()?, m: self.m, n: self.n, order: Order::RowMajor })
    }

    /// The vectors and statuses. They are then spoilt, so that no entrant inherits them.
    fn take_results(&self) -> Result<(Vec<V>, Vec<u32>)> {
        let (vectors, statuses) = &mut *self.results.borrow_mut();
        let taken = (vectors.to_vec()?, statuses.to_vec()?);
        self.arena.device.copy(&[V::default()], vectors)?;
        self.arena.device.copy(&[u32::MAX], statuses)?;
        Ok(taken)
    }

    fn contest<T: Entry>(
        self,
        operands: Operands<T, T>,
        error: impl Fn(Matrices<T>) -> Result<f64> + 'static,
        work: Work,
        mut ours: impl FnMut(&mut Operands<T, T>) -> warpmath::Result<()> + 'static,
        peers: Peers,
    ) -> Result<Contest> {
        let (arena, m, n, batch) = (self.arena.clone(), self.m, self.n, self.batch);
        let (vectors, statuses) = {
            let results = self.results.borrow();
            (address(&results.0), address(&results.1))
        };
        // The peers have only the addresses of the results, so our entrant keeps them alive.
        let results = self.results.clone();
        let ours = move |on: &mut Operands<T, T>| {
            let _kept = &results;
            ours(on)
        };
        let check =
            Check::new((16 + 2 * n + (m - n).isqrt()) as f64 * T::EPSILON, move |output, order| {
                error(Matrices { order, ..self.downloaded(output)? })
            });
        // What is overwritten is both read and written.
        let work = Work { footprint: work.bytes / 2, ..work };
        let originals = in_both_orders(&arena.device, &operands.output)?.into();
        let mut entries =
            Entries::in_place(&arena, operands, originals, check, work, (ours, Duration::ZERO))?;
        for &order in peers.orders {
            let squares = Squares { m, n, batch, order, vectors, statuses };
            let mut enter = |label: Label, plan: &dyn Fn(&Arena, Squares) -> Result<Peer>| {
                entries.peer_in_order(label, order, |arena| plan(arena, squares))
            };
            if arena.cuda_stream().is_some() {
                if n <= MAX_BATCHED || !squares.are_few() {
                    enter((peers.gpu_batched.0, "batch of pointers").into(), &peers.gpu_batched.1)?;
                }
                if squares.are_few() {
                    enter(peers.gpu_one_by_one.0.into(), &peers.gpu_one_by_one.1)?;
                }
                continue;
            }
            for vendor in Vendor::ALL {
                enter(vendor.name().into(), &|arena, squares| {
                    (peers.fortran)(vendor, arena, squares)
                })?;
            }
            if m > n {
                continue;
            }
            if ElementType::of::<T>() == ElementType::F64 {
                enter(faer::label(&arena, batch), &peers.faer)?;
            }
            for &(way, plan) in peers.mkl_batched.iter().filter(|_| batch > 1) {
                enter(("mkl", way).into(), &plan)?;
            }
        }
        Ok(entries.close())
    }
}

pub(super) fn in_both_orders<T: Element>(
    dev: &AnyDevice,
    matrices: &Array<T>,
) -> Result<[Array<T>; 2]> {
    Ok([dev.upload(matrices)?, dev.upload(&matrices.matrix_transpose())?])
}

/// Hermitian and diagonally dominant, so that its triangles are well conditioned too.
fn positive_definite<T: Entry>(arena: &Arena, n: usize, batch: usize) -> Result<Array<T>> {
    let mut entries = T::random(arena, 0, &[batch, n, n])?.to_vec()?;
    entries.par_chunks_mut(n * n).for_each(|a| {
        for i in 0..n {
            (0..i).for_each(|j| a[j * n + i] = narrow(widen(a[i * n + j]).conj()));
            a[i * n + i] = narrow((1.5 * n as f64 + widen(a[i * n + i]).re).into());
        }
    });
    Ok(arena.device.upload(&entries)?.into_shape([batch, n, n])?)
}
