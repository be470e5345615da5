//! Moves a group of matrices from the caller's arrays to the workspace, and their results back.

use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, MAX_LANES, Warp};

use super::matrix::Matrix;
use super::workspace::Workspace;
use crate::decomposition::Goal;
use crate::decomposition::problem::{
    LEFT, NUMBERS, Problem, RIGHT, STATUS, Shape, Status, Structure,
};

/// A bit for each lane that has failed in each way.
#[derive(Clone, Copy, Default)]
pub(super) struct Failures {
    pub not_finite: u32,
    pub not_definite: u32,
    pub not_converged: u32,
}

impl Failures {
    fn lanes(self) -> u32 {
        self.not_finite | self.not_definite | self.not_converged
    }

    fn status(self, lane: usize) -> Status {
        match [self.not_finite, self.not_definite, self.not_converged]
            .map(|lanes| lanes >> lane & 1)
        {
            [1, _, _] => Status::NotFinite,
            [_, 1, _] => Status::NotDefinite,
            [_, _, 1] => Status::NotConverged,
            _ => Status::Done,
        }
    }
}

pub(super) struct Transfer<'a> {
    problem: &'a Problem<'a>,
    /// The number of the group's first matrix in the batch.
    first: usize,
}

/// An address for each lane.
type Addresses<T> = [*mut T; MAX_LANES];

impl<'a> Transfer<'a> {
    /// Lanes past the end of the batch repeat its last matrix, and write the same results again.
    #[inline(always)]
    pub fn new(problem: &'a Problem<'a>, first: usize) -> Self {
        assert!(first < problem.batch.count());
        Self { problem, first }
    }

    /// Where an operand starts in each of so many `lanes`. Its entries are `parts` values of `T`.
    #[inline(always)]
    fn origins<T>(&self, operand: usize, parts: isize, lanes: usize) -> Addresses<T> {
        let (batch, origin) =
            (&self.problem.batch, self.problem.views()[operand].origin::<T>().add(0));
        let (mut origins, last) = ([origin; MAX_LANES], batch.count() - 1);
        if batch.depth() == 1 {
            let stride = batch.inner().strides[operand] * parts;
            for (lane, to) in origins[..lanes].iter_mut().enumerate() {
                *to = origin.wrapping_offset(last.min(self.first + lane) as isize * stride);
            }
        } else {
            for (lane, to) in origins[..lanes].iter_mut().enumerate() {
                *to = origin
                    .wrapping_offset(batch.offsets(last.min(self.first + lane))[operand] * parts);
            }
        }
        origins
    }

    /// Reads the matrices of an input, or their adjoints if they are wide.
    #[inline(always)]
    pub fn read<T: Float, W: Warp, const COMPLEX: bool>(
        &self,
        operand: usize,
        workspace: &Workspace<T, W, COMPLEX>,
    ) {
        let a = workspace.input(operand);
        // Each branch has a constant number of lanes.
        if a.entries.is_spread {
            a.entries.clear();
            self.read_lanes(operand, workspace.shape, &a, 1);
        } else {
            self.read_lanes(operand, workspace.shape, &a, Lanes::<T, W>::COUNT);
        }
    }

    #[inline(always)]
    fn read_lanes<T: Float, W: Warp, const COMPLEX: bool>(
        &self,
        operand: usize,
        shape: Shape,
        a: &Matrix<T, W, COMPLEX>,
        lanes: usize,
    ) {
        let (Problem { is_adjoint, strides, .. }, warp) = (self.problem, a.entries.warp);
        let (parts, is_hermitian) =
            (1 + isize::from(COMPLEX), shape.structure == Structure::Hermitian);
        let (origins, [down, across]) =
            (self.origins::<T>(operand, parts, lanes), strides[operand]);
        for j in 0..shape.columns {
            let column = a.column(j);
            for i in (0..shape.rows).filter(|&i| i >= j || !is_hermitian) {
                let (offset, mut entry) = (
                    (i as isize * down + j as isize * across) * parts,
                    Split::real(Lanes::zero(warp)),
                );
                // SAFETY: the entry is within each lane's matrix.
                unsafe {
                    entry.re = gather(warp, &origins[..lanes], offset);
                    if COMPLEX && !(is_hermitian && i == j) {
                        entry.im = gather(warp, &origins[..lanes], offset + 1);
                    }
                }
                column.set(i, if is_adjoint[operand] { entry.conjugate() } else { entry });
                if is_hermitian {
                    a.column(i).set(j, entry.conjugate());
                }
            }
        }
    }

    /// Writes the results in their order, and the statuses.
    ///
    /// # Safety
    /// Only this thread may work on the matrices, and each place must be below the number of values.
    #[inline(always)]
    pub unsafe fn write<T: Float, W: Warp, const COMPLEX: bool>(
        &self,
        workspace: &Workspace<T, W, COMPLEX>,
        failures: Failures,
    ) {
        // SAFETY: the caller vouches for the matrices, and these are the lanes that they have.
        unsafe {
            match workspace.left.entries.is_spread {
                true => self.write_lanes(workspace, failures, 1),
                false => self.write_lanes(workspace, failures, Lanes::<T, W>::COUNT),
            }
        }
    }

    /// # Safety
    /// It needs what [`write`](Self::write) does, and the group must have so many `lanes`.
    #[inline(always)]
    unsafe fn write_lanes<T: Float, W: Warp, const COMPLEX: bool>(
        &self,
        workspace: &Workspace<T, W, COMPLEX>,
        failures: Failures,
        lanes: usize,
    ) {
        let (Problem { is_adjoint, strides, .. }, Workspace { warp, shape, .. }) =
            (self.problem, *workspace);
        let (n, parts) = (shape.columns, 1 + isize::from(COMPLEX));
        let failed = failures.lanes() & ((1 << lanes) - 1);
        // Adding zero also drops the sign of a zero, which depends on the other lanes.
        let mut poison = Lanes::zero(warp);
        if failed != 0 {
            poison = Lanes::from_fn(warp, |lane| {
                T::nearest(if failed >> lane & 1 == 1 { f64::NAN } else { 0.0 })
            });
        }
        // SAFETY: each address is that of a result of a lane's matrix, which the caller vouches for.
        unsafe {
            for (lane, to) in self.origins::<u32>(STATUS, 1, lanes)[..lanes].iter().enumerate() {
                **to = if failed == 0 { Status::Done } else { failures.status(lane) } as u32;
            }
            if shape.goal == Goal::Rank {
                let ranks = if n == 0 { poison } else { workspace.diagonal.at(0) + poison };
                for (to, rank) in
                    self.origins::<i64>(NUMBERS, 1, lanes)[..lanes].iter().zip(ranks.as_slice())
                {
                    **to = if (*rank).into() >= 0.0 { (*rank).into() as i64 } else { -1 };
                }
            } else if shape.goal == Goal::Condition {
                scatter(
                    &self.origins(NUMBERS, 1, lanes)[..lanes],
                    0,
                    workspace.diagonal.at(0) + poison,
                );
            } else if shape.goal != Goal::PseudoInverse {
                let origins = self.origins(NUMBERS, 1, lanes);
                for j in 0..n {
                    let to = at_place(workspace, &origins[..lanes], j, strides[NUMBERS][1]);
                    scatter(&to[..lanes], 0, workspace.diagonal.at(j) + poison);
                }
            }
            let has_right = matches!(shape.goal, Goal::Vectors | Goal::FullVectors)
                && workspace.right.columns > 0;
            for operand in
                LEFT..LEFT + usize::from(shape.goal.needs_vectors()) + usize::from(has_right)
            {
                let vectors = if operand == RIGHT { &workspace.right } else { &workspace.left };
                let (origins, [down, across]) =
                    (self.origins(operand, parts, lanes), strides[operand]);
                for j in 0..vectors.columns {
                    let (column, to) = (
                        vectors.column(j),
                        at_place(workspace, &origins[..lanes], j, across * parts),
                    );
                    for i in 0..vectors.rows {
                        let (entry, offset) = (column.get(i), i as isize * down * parts);
                        scatter(&to[..lanes], offset, entry.re + poison);
                        if COMPLEX {
                            scatter(
                                &to[..lanes],
                                offset + 1,
                                if is_adjoint[operand] {
                                    poison - entry.im
                                } else {
                                    poison + entry.im
                                },
                            );
                        }
                    }
                }
            }
        }
    }
}

/// Moves each origin to the place of value or vector `j`, where places are `stride` apart.
#[inline(always)]
fn at_place<T: Float, W: Warp, const COMPLEX: bool>(
    workspace: &Workspace<T, W, COMPLEX>,
    origins: &[*mut T],
    j: usize,
    stride: isize,
) -> Addresses<T> {
    let mut moved = [std::ptr::null_mut(); MAX_LANES];
    let places = match j < workspace.shape.columns {
        true => workspace.off_diagonal.at(j),
        false => Lanes::splat(workspace.warp, T::nearest(j as f64)),
    };
    for ((to, origin), place) in moved.iter_mut().zip(origins).zip(places.as_slice()) {
        // SAFETY: a place is a whole number that counts vectors in memory.
        *to =
            origin.wrapping_offset(unsafe { (*place).into().to_int_unchecked::<isize>() } * stride);
    }
    moved
}

/// The value at `offset` from each lane's origin. One origin serves all lanes.
///
/// The accesses here and in [`scatter`] are volatile, or the compiler would make slower vector ones of them.
///
/// # Safety
/// The address at `offset` from each of the `origins` must be valid for reading.
#[inline(always)]
unsafe fn gather<T: Float, W: Warp>(warp: W, origins: &[*mut T], offset: isize) -> Lanes<T, W> {
    Lanes::from_fn(
        warp,
        #[inline(always)]
        // SAFETY: the caller vouches for the values.
        |lane| unsafe { origins[lane % origins.len()].offset(offset).read_volatile() },
    )
}

/// Writes a lane at `offset` from each origin.
///
/// # Safety
/// The address at `offset` from each of the `origins` must be valid for writing, and no other thread may
/// use it.
#[inline(always)]
unsafe fn scatter<T: Float, W: Warp>(origins: &[*mut T], offset: isize, values: Lanes<T, W>) {
    for (origin, value) in origins.iter().zip(values.as_slice()) {
        // SAFETY: the caller vouches for the values.
        unsafe { origin.offset(offset).write_volatile(*value) };
    }
}
