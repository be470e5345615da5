//! Moves a group of matrices from the caller's arrays to the workspace, and their results back.

use std::ops::Range;

use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, MAX_LANES, Warp};

use super::workspace::Workspace;
use crate::decomposition::Goal;
use crate::decomposition::problem::{
    A, LEFT, NUMBERS, OPERANDS, Problem, RIGHT, STATUS, Status, Structure,
};

/// A bit for each lane that has failed in each way.
#[derive(Clone, Copy, Default)]
pub(super) struct Failures {
    pub not_finite: u32,
    pub not_definite: u32,
    pub not_converged: u32,
}

impl Failures {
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
    /// The numbers of the group's matrices in the batch.
    members: Range<usize>,
}

impl<'a> Transfer<'a> {
    /// There must be at least one member.
    #[inline(always)]
    pub fn new(problem: &'a Problem<'a>, members: Range<usize>) -> Self {
        assert!(members.start < members.end && members.end <= problem.batch.count());
        Self { problem, members }
    }

    /// Reads the matrices of an input, or their adjoints if they are wide. Spare lanes repeat the last one.
    #[inline(always)]
    pub fn read<T: Float, W: Warp, const COMPLEX: bool>(
        &self,
        operand: usize,
        workspace: &Workspace<T, W, COMPLEX>,
    ) {
        workspace.warp.codelet(
            #[inline(always)]
            || {
                let (Problem { shape, is_adjoint, inputs, batch, strides, .. }, a) =
                    (self.problem, if operand == A { workspace.left } else { workspace.cholesky });
                let (parts, is_hermitian) =
                    (1 + isize::from(COMPLEX), shape.structure == Structure::Hermitian);
                let mut origins = [std::ptr::null_mut(); MAX_LANES];
                for (lane, origin) in origins[..Lanes::<T, W>::COUNT].iter_mut().enumerate() {
                    let offset = batch
                        .offsets((self.members.start + lane).min(self.members.end - 1))[operand];
                    *origin = inputs[operand].origin::<T>().add(0).wrapping_offset(offset * parts);
                }
                if a.entries.is_spread {
                    a.entries.clear();
                }
                for j in 0..shape.columns {
                    for i in if is_hermitian { j } else { 0 }..shape.rows {
                        let offset = (i as isize * strides[operand][0]
                            + j as isize * strides[operand][1])
                            * parts;
                        let mut entry = Split::real(Lanes::zero(workspace.warp));
                        // SAFETY: the entry is within each lane's matrix.
                        unsafe {
                            entry.re = gather(workspace, &origins, offset);
                            if COMPLEX && !(is_hermitian && i == j) {
                                entry.im = gather(workspace, &origins, offset + 1);
                            }
                        }
                        a.column(j)
                            .set(i, if is_adjoint[operand] { entry.conjugate() } else { entry });
                        if is_hermitian {
                            a.column(i).set(j, entry.conjugate());
                        }
                    }
                }
            },
        );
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
        let Problem { shape, is_adjoint, batch, strides, .. } = self.problem;
        let (origins, parts) =
            (self.problem.views().map(|view| view.origin::<T>().add(0)), 1 + isize::from(COMPLEX));
        let has_right = matches!(shape.goal, Goal::Vectors | Goal::FullVectors);
        let sides = [(LEFT, workspace.left), (RIGHT, workspace.right)];
        let sides = &sides[..usize::from(shape.needs_vectors()) + usize::from(has_right)];
        for (lane, member) in self.members.clone().enumerate() {
            let offsets: [isize; OPERANDS] = batch.offsets(member);
            let status = failures.status(lane);
            // Adding zero also drops the sign of a zero, which depends on the other lanes.
            let poison = if status == Status::Done { T::ZERO } else { T::nearest(f64::NAN) };
            let place = |j: usize| match j < shape.columns {
                true => workspace.off_diagonal.parts(j)[0][lane].get().into() as i32 as isize,
                false => j as isize,
            };
            // SAFETY: each place is that of a value or a vector of this member, which the caller vouches for.
            unsafe {
                *origins[STATUS].cast::<u32>().offset(offsets[STATUS]) = status as u32;
                let value = |j: usize| workspace.diagonal.parts(j)[0][lane].get() + poison;
                match shape.goal {
                    Goal::Values | Goal::Vectors | Goal::FullVectors => {
                        for j in 0..shape.columns {
                            *origins[NUMBERS]
                                .offset(offsets[NUMBERS] + place(j) * strides[NUMBERS][1]) =
                                value(j);
                        }
                    }
                    Goal::Rank => {
                        let rank = if shape.columns == 0 { 0 } else { value(0).into() as i64 };
                        *origins[NUMBERS].cast::<i64>().offset(offsets[NUMBERS]) =
                            if status == Status::Done { rank } else { -1 };
                    }
                    Goal::Condition => *origins[NUMBERS].offset(offsets[NUMBERS]) = value(0),
                    Goal::PseudoInverse => {}
                }
                for (operand, vectors) in sides {
                    let (origin, [down, across]) = (origins[*operand], strides[*operand]);
                    for j in 0..vectors.columns {
                        let (column, start) =
                            (vectors.column(j), offsets[*operand] + place(j) * across);
                        for i in 0..vectors.rows {
                            let (to, [re, im]) = (
                                origin.offset((start + i as isize * down) * parts),
                                column.parts(i),
                            );
                            *to = re[lane].get() + poison;
                            if COMPLEX {
                                *to.add(1) = if is_adjoint[*operand] {
                                    -im[lane].get()
                                } else {
                                    im[lane].get()
                                } + poison;
                            }
                        }
                    }
                }
            }
        }
    }
}

/// The value at `offset` from each lane's origin.
///
/// # Safety
/// Those values must exist.
#[inline(always)]
unsafe fn gather<T: Float, W: Warp, const COMPLEX: bool>(
    workspace: &Workspace<T, W, COMPLEX>,
    origins: &[*mut T; MAX_LANES],
    offset: isize,
) -> Lanes<T, W> {
    // SAFETY: the caller vouches for the values.
    let value = |lane: usize| unsafe { *origins[lane].offset(offset) };
    match workspace.left.entries.is_spread {
        true => Lanes::splat(workspace.warp, value(0)),
        false => Lanes::from_fn(workspace.warp, value),
    }
}
