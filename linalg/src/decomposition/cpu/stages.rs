//! Takes the blocks of a thread through the stages of a decomposition, each of which is a codelet.
//!
//! A tiny matrix would spend most of its time on loops and bounds. So each stage lays out its own
//! workspace, whose sizes are constants to it if the order is fixed. That changes no result.

use std::cell::Cell;
use std::ops::Range;

use warpmath_simt::{Float, Lanes, Warp};

use super::transfer::{Failures, Transfer};
use super::workspace::{Geometry, Workspace};
use super::{Plan, definite, householder, qr_iteration, results, scaling};
use crate::decomposition::problem::{A, B, Problem, Shape};
use crate::decomposition::tuning::{Limits, MAX_GROUPS};

/// The `ORDER` of the stages that take their sizes from the plan.
pub(super) const ANY_ORDER: usize = 0;

pub(super) struct Stages<'a, T, W, const COMPLEX: bool, const ORDER: usize> {
    pub warp: W,
    pub problem: &'a Problem<'a>,
    pub plan: Plan,
    pub limits: &'a Limits,
    /// The workspaces of a block's groups.
    pub memory: &'a [Cell<T>],
}

/// What a group's results need to know of its reduction.
#[derive(Clone, Copy)]
struct State<T: Float, W: Warp> {
    /// The scale of the matrix that was reduced.
    scale: Lanes<T, W>,
    /// The scales of `A` and `B`, if there is a pair.
    pair_scales: [Lanes<T, W>; 2],
    failures: Failures,
}

impl<'a, T: Float, W: Warp, const COMPLEX: bool, const ORDER: usize>
    Stages<'a, T, W, COMPLEX, ORDER>
{
    #[inline(always)]
    pub fn of_order<const FIXED: usize>(self) -> Stages<'a, T, W, COMPLEX, FIXED> {
        let Self { warp, problem, plan, limits, memory } = self;
        Stages { warp, problem, plan, limits, memory }
    }

    #[inline(always)]
    pub fn run(&self, blocks: Range<usize>) {
        let (count, matrices) = (self.problem.batch.count(), self.geometry().matrices());
        let zero = Lanes::zero(self.warp);
        let mut states =
            [State { scale: zero, pair_scales: [zero; 2], failures: Failures::default() };
                MAX_GROUPS];
        for block in blocks {
            let first = block * self.plan.groups * matrices;
            let states = &mut states[..self.plan.groups.min((count - first).div_ceil(matrices))];
            let transfer = |group: usize| Transfer::new(self.problem, first + group * matrices);
            for (group, state) in states.iter_mut().enumerate() {
                self.read(group, &transfer(group), state);
            }
            for group in 0..states.len() {
                self.reduce(group);
            }
            self.diagonalize(states);
            for (group, state) in states.iter().enumerate() {
                self.finish(group, state);
            }
            for (group, state) in states.iter().enumerate() {
                // SAFETY: no other block has these matrices, and `finish` has set their places.
                unsafe { self.write(group, &transfer(group), state.failures) };
            }
        }
    }

    #[inline(always)]
    fn geometry(&self) -> Geometry {
        let (planned, lanes) = (self.plan.geometry, Lanes::<T, W>::COUNT);
        let any = Geometry { lanes, parts: 1 + usize::from(COMPLEX), ..planned };
        let shape = Shape { rows: ORDER, columns: ORDER, has_b: false, ..planned.shape };
        if ORDER == ANY_ORDER { any } else { Geometry { shape, is_spread: false, ..any } }
    }

    #[inline(always)]
    fn workspace(&self, group: usize) -> Workspace<'a, T, W, COMPLEX> {
        let geometry = self.geometry();
        let len = geometry.registers() * geometry.lanes;
        Workspace::new(self.warp, geometry, &self.memory[group * len..][..len])
    }

    #[inline(always)]
    fn stage(&self, group: usize, body: impl FnOnce(&Workspace<T, W, COMPLEX>)) {
        self.warp.codelet(
            #[inline(always)]
            || body(&self.workspace(group)),
        );
    }

    /// Leaves the scaled matrices of a standard problem.
    #[inline(always)]
    fn read(&self, group: usize, transfer: &Transfer, state: &mut State<T, W>) {
        self.stage(
            group,
            #[inline(always)]
            |workspace| {
                let (n, limits) = (workspace.shape.columns, self.limits);
                let mut finite = u32::MAX;
                for operand in A..=if workspace.shape.has_b { B } else { A } {
                    transfer.read(operand, workspace);
                    let scale = scaling::scale(&workspace.input(operand), n, limits);
                    finite &= scale.equals(scale).votes();
                    state.pair_scales[operand] = scale;
                }
                state.scale = state.pair_scales[A];
                state.failures = Failures { not_finite: !finite, ..Failures::default() };
                if workspace.shape.has_b {
                    let not_definite = definite::standardize(workspace, limits);
                    let scale = scaling::scale(&workspace.left, n, limits);
                    // Only a `B` that is as good as singular makes the transformed matrix overflow.
                    state.failures.not_definite = not_definite | !scale.equals(scale).votes();
                    state.scale = scale;
                }
            },
        );
    }

    #[inline(always)]
    fn reduce(&self, group: usize) {
        self.stage(
            group,
            #[inline(always)]
            |workspace| householder::reduce(workspace, self.limits),
        );
    }

    #[inline(always)]
    fn diagonalize(&self, states: &mut [State<T, W>]) {
        self.warp.codelet(
            #[inline(always)]
            || {
                // An array saves time in each step, but would hide the sizes of a fixed order.
                let mut laid_out = [self.workspace(0).condensed(); MAX_GROUPS];
                for group in (1..states.len()).filter(|_| ORDER == ANY_ORDER) {
                    laid_out[group] = self.workspace(group).condensed();
                }
                let stalled = qr_iteration::diagonalize(
                    states.len(),
                    #[inline(always)]
                    |group| match ORDER {
                        ANY_ORDER => laid_out[group],
                        _ => self.workspace(group).condensed(),
                    },
                    self.geometry().shape,
                    self.limits,
                );
                for (state, stalled) in states.iter_mut().zip(stalled) {
                    state.failures.not_converged = stalled;
                }
            },
        );
    }

    #[inline(always)]
    fn finish(&self, group: usize, state: &State<T, W>) {
        self.stage(
            group,
            #[inline(always)]
            |workspace| {
                let shape = workspace.shape;
                if shape.has_b && shape.goal.needs_vectors() {
                    definite::substitute(workspace);
                }
                results::finish(workspace, self.problem, state.scale);
                if shape.has_b {
                    definite::unscale(workspace, state.pair_scales, self.limits);
                }
            },
        );
    }

    /// # Safety
    /// It needs what [`Transfer::write`] does.
    #[inline(always)]
    unsafe fn write(&self, group: usize, transfer: &Transfer, failures: Failures) {
        self.stage(
            group,
            #[inline(always)]
            // SAFETY: the caller vouches for the matrices and their places.
            |workspace| unsafe { transfer.write(workspace, failures) },
        );
    }
}
