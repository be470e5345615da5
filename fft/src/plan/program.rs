//! A multidimensional transform as a series of steps, each along one axis (the row-column
//! algorithm). A line is the one-dimensional signal at one index of all the other axes.

use std::fmt;

use warpmath_runtime::ElementType;

use super::{Family, Problem};
use crate::{Norm, Trig};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Forward,
    Inverse,
}

/// What is done to each line along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum AxisKind {
    Complex,
    /// A transform between a real line and the first half of its spectrum.
    Real,
    /// A cosine or sine transform. If `orthogonal`, its end points are weighted so that its matrix
    /// is orthogonal.
    Trig {
        trig: Trig,
        orthogonal: bool,
    },
}

/// An axis that is transformed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub index: usize,
    /// The length of the signal along this axis.
    pub len: usize,
    pub kind: AxisKind,
    /// The distance between two points of a line in a contiguous spectrum, in elements.
    pub stride: usize,
    /// The number of lines along this axis.
    pub lines: usize,
}

impl Axis {
    /// The length of the real transform behind a line, if there is one.
    pub fn real_len(&self) -> Option<usize> {
        match self.kind {
            AxisKind::Complex => None,
            AxisKind::Real => Some(self.len),
            AxisKind::Trig { trig: Trig::Dct4 | Trig::Dst4, .. } => {
                Some(self.len).filter(|len| len % 2 == 1)
            }
            AxisKind::Trig { trig: Trig::Dct1 | Trig::Dst1, .. } => Some(self.period()),
            AxisKind::Trig { .. } => Some(self.len),
        }
    }

    /// The length of the complex transform behind a line. Even real lines are packed into half.
    pub fn complex_len(&self) -> usize {
        match self.real_len() {
            None if self.kind == AxisKind::Complex => self.len,
            None => self.len / 2,
            Some(len) if len % 2 == 0 => len / 2,
            Some(len) => len,
        }
    }

    /// What a transform and its unscaled inverse multiply a line by.
    fn period(&self) -> usize {
        match self.kind {
            AxisKind::Complex | AxisKind::Real => self.len,
            AxisKind::Trig { trig: Trig::Dct1, .. } => 2 * (self.len - 1),
            AxisKind::Trig { trig: Trig::Dst1, .. } => 2 * (self.len + 1),
            AxisKind::Trig { .. } => 2 * self.len,
        }
    }
}

/// The part that an array plays in a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Input,
    Output,
    /// Holds what lies between two steps, where the output cannot.
    Work,
    /// The spectrum that a convolution multiplies by.
    Weights,
}

/// The transform of every line along one axis, from one array of the call to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Step {
    pub axis: Axis,
    pub direction: Direction,
    pub scale: f64,
    /// True if the step's input is first multiplied by the weights.
    pub weighted: bool,
    pub from: Role,
    pub to: Role,
}

impl Step {
    /// The axes of `steps`, one bit for each.
    pub fn axes(steps: &[Self]) -> u8 {
        steps.iter().fold(0, |axes, step| axes | 1 << step.axis.index)
    }

    /// True if the step is a forward real transform of even length, which makes its outputs from
    /// pairs of points of the complex transform.
    pub fn untangles(&self) -> bool {
        let is_real_inverse = match self.axis.kind {
            AxisKind::Trig { trig, .. } => trig.in_direction(self.direction).number() == 3,
            _ => self.direction == Direction::Inverse,
        };
        self.axis.real_len() == Some(2 * self.axis.complex_len()) && !is_real_inverse
    }

    /// The lengths of an input line and of an output line, in elements.
    pub fn lens(&self) -> [usize; 2] {
        let Axis { len, kind, .. } = self.axis;
        match (kind, self.direction) {
            (AxisKind::Real, Direction::Forward) => [len, len / 2 + 1],
            (AxisKind::Real, Direction::Inverse) => [len / 2 + 1, len],
            _ => [len, len],
        }
    }
}

/// The steps of a plan in one direction.
#[derive(Debug)]
pub(crate) struct Program {
    /// The index of this program among those of its plan.
    pub number: usize,
    pub steps: Vec<Step>,
    /// The element type of each array, indexed by [`Role`].
    pub elements: [ElementType; 4],
    /// The shape of the spectrum.
    pub shape: Vec<usize>,
    /// Roughly how many bytes a call reads and writes.
    pub traffic_bytes: usize,
}

impl Program {
    /// Lists the steps of `problem`. A convolution goes forward and back, whatever the `direction`.
    pub fn new(problem: &Problem, direction: Direction) -> Self {
        let (shape, working) = (problem.spectrum_shape(), problem.working_element());
        let axes = axes(problem, &shape);
        let (signal, spectrum) = (problem.element, problem.spectrum_element());
        let (directions, input, output) = match (problem.family, direction) {
            (Family::Convolution, _) => {
                (&[Direction::Forward, Direction::Inverse][..], signal, signal)
            }
            (_, Direction::Forward) => (&[Direction::Forward][..], signal, spectrum),
            (_, Direction::Inverse) => (&[Direction::Inverse][..], spectrum, signal),
        };
        let between = if output == working { Role::Output } else { Role::Work };

        let mut steps = Vec::new();
        for &direction in directions {
            let mut order = axes.clone();
            // The step that makes a real signal must come last. Other transforms start with the
            // innermost axis, where memory is dense.
            if direction == Direction::Inverse && (directions.len() > 1 || input != output) {
                order.reverse();
            }
            let (from, to) = (between, between);
            let step = |axis| Step { axis, direction, scale: 1.0, weighted: false, from, to };
            steps.extend(order.into_iter().map(step));
        }
        if let Some(first_inverse) = steps.get_mut(axes.len()) {
            first_inverse.weighted = true;
        }
        let points = axes.iter().map(|axis| axis.period() as f64).product();
        let last = steps.len() - 1;
        steps[last].scale = directions.iter().map(|&way| problem.norm.scale(way, points)).product();
        (steps[0].from, steps[last].to) = (Role::Input, Role::Output);
        let traffic_bytes = shape.iter().product::<usize>().saturating_mul(2 * spectrum.size());
        let elements = [input, output, working, working];
        Self { number: direction as usize, steps, elements, shape, traffic_bytes }
    }

    /// True if the batch is empty.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    #[inline(always)]
    pub fn element(&self, role: Role) -> ElementType {
        self.elements[role as usize]
    }

    /// The type of the arithmetic.
    pub fn real(&self) -> ElementType {
        self.element(Role::Work).real()
    }

    /// The size of the workspace for a slab of `points`.
    pub fn work_bytes(&self, points: usize) -> usize {
        let uses_work = self.steps[0].to == Role::Work;
        if uses_work { points.saturating_mul(self.element(Role::Work).size()) } else { 0 }
    }
}

/// The transformed axes in the order of a forward transform: the halved axis, and then from the
/// innermost out. Complex axes of length 1 are left out, unless there is no other.
fn axes(problem: &Problem, spectrum_shape: &[usize]) -> Vec<Axis> {
    let axis = |&index: &usize| Axis {
        index,
        len: problem.shape[index],
        kind: match problem.family {
            Family::Trig(trig) => AxisKind::Trig { trig, orthogonal: problem.norm == Norm::Ortho },
            _ if problem.halved_axis() == Some(index) => AxisKind::Real,
            _ => AxisKind::Complex,
        },
        stride: spectrum_shape[index + 1..].iter().product(),
        lines: spectrum_shape.iter().product::<usize>() / spectrum_shape[index],
    };
    let is_idle = |axis: &Axis| axis.kind == AxisKind::Complex && axis.len == 1;
    let mut axes: Vec<_> = problem.axes.iter().map(axis).collect();
    axes.sort_by_key(|axis| (is_idle(axis), axis.kind != AxisKind::Real, !axis.index));
    axes.truncate(axes.iter().position(is_idle).unwrap_or(axes.len()).max(1));
    axes
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Axis { index, len, kind, .. } = self.axis;
        let weighted = if self.weighted { "multiply, " } else { "" };
        let inverse = if self.direction == Direction::Inverse { "inverse " } else { "" };
        let kind = match kind {
            AxisKind::Complex => "complex".into(),
            AxisKind::Real => "real".into(),
            AxisKind::Trig { trig, .. } => format!("{trig:?}"),
        };
        write!(f, "{weighted}{inverse}{kind} {len} along axis {index}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(family: Family, element: ElementType, axes: &[isize], way: Direction) -> String {
        let problem = Problem::new(family, element, &[4, 1, 6, 8], axes, Norm::Backward).unwrap();
        let step = |step: &Step| format!("{}>{:?} ", step.axis.index, step.to);
        Program::new(&problem, way).steps.iter().map(step).collect()
    }

    #[test]
    fn only_what_the_output_cannot_hold_goes_to_the_workspace() {
        use {Direction::*, ElementType::*, Family::*};
        assert_eq!(outline(Fourier, ComplexF64, &[0, 1, 3], Inverse), "3>Output 0>Output ");
        assert_eq!(outline(Fourier, ComplexF16, &[0, 3], Forward), "3>Work 0>Output ");
        assert_eq!(outline(Fourier, F32, &[3, 2], Forward), "2>Output 3>Output ");
        assert_eq!(outline(Fourier, F32, &[3, 2], Inverse), "3>Work 2>Output ");
        assert_eq!(outline(Convolution, F64, &[2, 3], Forward), "3>Work 2>Work 2>Work 3>Output ");
        assert_eq!(outline(Fourier, ComplexF32, &[1], Forward), "1>Output ");
    }
}
