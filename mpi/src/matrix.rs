//! Sparse matrices whose rows are spread over ranks.
//!
//! A product starts the halo exchange, multiplies the rank's diagonal block meanwhile, and then
//! adds the entries in other ranks' columns.

mod halo;
mod on_demand;
mod operator;
mod split;

use std::cell::RefCell;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use mpi::traits::Communicator;
use warpmath_device::ndarray::s;
use warpmath_device::{AnyDevice, AsView, AsViewMut, Device, Result, Scalar, View, ViewMut};
use warpmath_runtime::{Backend, ElementType, ErrorExt, RawView, RawViewMut, ensure, error};
use warpmath_sparse::{Csr, Jacobi, Matrix};

use crate::comm::Comm;
use crate::consensus::DeferredError;
use halo::Halo;
use operator::SolverComm;
pub use operator::distribute;
use split::Split;

/// A square sparse matrix, of which each rank holds a run of rows, in the order of the ranks.
///
/// A rank holds the same [`rows`](Self::rows) of every vector. As the operator of a
/// [`Solver`](crate::sparse::Solver) it makes the solve collective, with the same report on all
/// ranks.
pub struct DistributedMatrix<T> {
    ranks: Rc<SolverComm>,
    dev: AnyDevice,
    rows: Range<usize>,
    diagonal: Vec<T>,
    /// The entries in this rank's own columns.
    inner: Matrix<T>,
    /// The entries in other ranks' columns, by runs of rows. Their columns index the ghosts.
    borders: Vec<(Range<usize>, Matrix<T>)>,
    halo: RefCell<Halo<T>>,
}

impl<T: Scalar> DistributedMatrix<T> {
    /// Distributes a matrix. `own_rows` has this rank's rows, which may be none, and all columns.
    pub fn new(comm: &impl Communicator, dev: &impl Device, own_rows: &Csr<T>) -> Result<Self> {
        const ROUTINE: &str = "DistributedMatrix::new";
        let (comm, [rows, columns]) = (Comm::new(ROUTINE, comm)?, own_rows.shape());
        let starts = row_starts(ROUTINE, &comm, rows)?;
        let (first, all) = (starts[comm.rank()], starts[comm.size()]);
        let is_square = (columns == all).then_some(()).ok_or_else(|| {
            error!(
                Shape,
                "{ROUTINE}: `own_rows` has {columns} columns; expected {all}, the rows of all ranks"
            )
        });
        comm.agree(ROUTINE, "", is_square)?;
        let triplets = own_rows.triplets().map(|(row, column, value)| (first + row, column, value));
        Self::assemble(ROUTINE, comm, dev.to_any(), &starts, triplets)
    }

    /// Builds a matrix from the `(row, column, value)` of this rank's `row_count` rows. They are
    /// numbered as in the whole matrix, which may have more than 2^31 rows. Duplicates are summed.
    pub fn from_triplets(
        comm: &impl Communicator,
        dev: &impl Device,
        row_count: usize,
        triplets: impl IntoIterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        const ROUTINE: &str = "DistributedMatrix::from_triplets";
        let comm = Comm::new(ROUTINE, comm)?;
        let starts = row_starts(ROUTINE, &comm, row_count)?;
        Self::assemble(ROUTINE, comm, dev.to_any(), &starts, triplets.into_iter())
    }

    fn assemble(
        routine: &str,
        comm: Comm,
        dev: AnyDevice,
        starts: &[usize],
        triplets: impl Iterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        let (rows, global_rows) =
            (starts[comm.rank()]..starts[comm.rank() + 1], starts[comm.size()]);
        let upload = |split: Split<T>| {
            let (room, Split { inner, borders, ghosts }) = (split.max_send_indices(), split);
            let borders =
                borders.into_iter().map(|(rows, csr)| Ok((rows, Matrix::new(&dev, &csr)?)));
            let borders = borders.collect::<Result<Vec<_>>>()?;
            Ok((Matrix::new(&dev, &inner)?, inner.diagonal()?, borders, ghosts, room))
        };
        let parts = Split::new(routine, rows.clone(), global_rows, triplets).and_then(upload);
        let values = format!("values of {}", ElementType::of::<T>());
        let (inner, diagonal, borders, ghosts, room) = comm.agree(routine, &values, parts)?;
        let halo =
            comm.agree(routine, "", Halo::new(routine, &comm, &dev, starts, ghosts, room))?.into();
        Ok(Self {
            ranks: Rc::new(SolverComm { comm, global_rows }),
            dev,
            rows,
            diagonal,
            inner,
            borders,
            halo,
        })
    }

    /// The number of rows and of columns, of the whole matrix.
    pub fn global_shape(&self) -> [usize; 2] {
        [self.ranks.global_rows; 2]
    }

    /// The rows that this rank holds.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    /// The memory that it holds on this rank, on the device and on the host.
    pub fn bytes(&self) -> usize {
        let borders: usize = self.borders.iter().map(|(_, border)| border.bytes()).sum();
        self.inner.bytes() + borders + self.halo.borrow().bytes() + size_of_val(&*self.diagonal)
    }

    /// `y = alpha A x + beta y`, for this rank's part of both. With `beta = 0`, `y` is not read.
    pub fn spmv(
        &self,
        alpha: T,
        x: &(impl AsView<Elem = T> + ?Sized),
        beta: T,
        y: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        const ROUTINE: &str = "distributed spmv";
        let (comm, x, mut y) = (&self.ranks.comm, x.as_view(), y.as_view_mut());
        // Adding zero makes -0 read like 0.
        let factors = format!("alpha {:?} and beta {:?}", alpha + T::zero(), beta + T::zero());
        comm.agree(ROUTINE, &factors, self.check(ROUTINE, &x, &mut y))?;
        comm.agree(ROUTINE, "", self.multiply(alpha, &x, beta, y))
    }

    /// The inverse of the diagonal, to precondition a solve with. See [`Jacobi::new`].
    pub fn jacobi(&self) -> Result<Jacobi<T>> {
        let entries = self.diagonal.iter().enumerate().map(|(row, &value)| (row, row, value));
        let own = Csr::from_triplets([self.rows.len(); 2], entries)
            .and_then(|diagonal| Jacobi::new(&self.dev, &diagonal))
            .map_err(|cause| {
                // The message counts rows from this rank's first, and the index from the matrix's.
                let first = self.rows.start;
                let row = cause.index().map(|index| first + index[0]);
                let cause = cause.context(format_args!("whose rows start at {first}, "));
                match row {
                    Some(row) => cause.with_index(&[row]),
                    None => cause,
                }
            });
        self.ranks.comm.agree("jacobi", "", own)
    }

    fn check(&self, routine: &str, x: &View<T>, y: &mut ViewMut<T>) -> Result<()> {
        Backend::of(&self.dev).acquire_read(routine, "x", RawView::of(x))?;
        Backend::of(&self.dev).acquire_write(routine, "y", &RawViewMut::of(y))?;
        for (name, shape) in [("x", x.shape()), ("y", y.shape())] {
            ensure!(
                shape == [self.rows.len()],
                Shape,
                "{routine}: `{name}` has shape {shape:?}; expected [{}], for this rank's rows",
                self.rows.len()
            );
        }
        Ok(())
    }

    /// The product. An error is this rank's alone, but it leaves no other rank waiting.
    fn multiply(&self, alpha: T, x: &View<T>, beta: T, mut y: ViewMut<T>) -> Result<()> {
        let (mut halo, mut deferred) = (self.halo.borrow_mut(), DeferredError::default());
        let meanwhile = || self.inner.spmv(alpha, x, beta, &mut y);
        let ghosts = halo.exchange(&self.ranks.comm, &self.dev, x, &mut deferred, meanwhile);
        deferred.outcome()?;
        self.borders.iter().try_for_each(|(rows, border)| {
            border.spmv(alpha, ghosts, T::one(), &mut y.slice_mut(s![rows.clone()])?)
        })
    }
}

/// The first row of each rank, and then the number of all rows.
fn row_starts(routine: &str, comm: &Comm, own_rows: usize) -> Result<Vec<usize>> {
    let mut starts = vec![0usize];
    for (rank, rows) in comm.all_gather(own_rows).into_iter().enumerate() {
        ensure!(
            i32::try_from(rows).is_ok(),
            TooLarge,
            "{routine}: rank {rank} has {rows} rows; expected fewer than 2^31"
        );
        starts.push(starts[rank] + rows);
    }
    Ok(starts)
}

impl<T> fmt::Debug for DistributedMatrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("DistributedMatrix")
            .field("global_shape", &[self.ranks.global_rows; 2])
            .field("rows", &self.rows)
            .finish_non_exhaustive()
    }
}
