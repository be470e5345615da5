//! The intermediate representation that both backends run: straight-line steps on words of 32 or 64
//! bits, in static single assignment form.
//!
//! A word is an `i32`, `u32`, `i64`, `u64`, `f32` or `f64`. A mask is a signed word with all bits
//! set or none. Each step has one result for its arguments, whatever the device.

mod coefficients;
pub(crate) mod trace;

use std::hash::{Hash, Hasher};

use warpmath_runtime::ElementType;
use warpmath_simt::math;

use crate::ShortVec;

/// The number of a step, which also names its result.
pub(crate) type StepId = u16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// A part of an operand's element, widened to a word.
    Load(ElementPart),
    /// A part of a table's entry, widened to a word. The `u64` index is clamped to the last entry.
    Lookup(ElementPart),
    /// The offset of an operand that has strides but no memory.
    Offset(usize),
    /// One of the values that come with a call.
    Scalar(usize),
    /// The bits of a constant.
    Literal(u64),
    /// A word of the two states that a fold combines.
    State(usize),
    /// The argument's bits as another type.
    Reinterpret,
    /// A conversion by the rules of Rust's `as`.
    Cast,
    /// A round trip through this type of 8 or 16 bits.
    Narrow(ElementType),
    // Integers wrap, and their quotient by zero is zero.
    Add,
    Subtract,
    Multiply,
    Divide,
    MultiplyAdd,
    /// The exact remainder of floats, with the sign of the dividend.
    Remainder,
    // NaN wins, and -0 is below 0.
    Minimum,
    Maximum,
    Less,
    LessOrEqual,
    Equal,
    /// Chooses between two words by a mask of their width.
    Select,
    And,
    Or,
    Xor,
    // The count wraps at the width.
    ShiftLeft,
    ShiftRight,
    ReverseBits,
    SwapBytes,
    Floor,
    Sqrt,
    Exp,
    Ln,
    Sin,
    Cos,
    Polynomial(Series),
}

impl Op {
    /// Roughly its number of instructions on a GPU, which decides the time to compile it.
    pub fn cost(self) -> usize {
        match self {
            Self::Sin | Self::Cos | Self::Remainder => 100,
            Self::Exp | Self::Ln | Self::Polynomial(_) | Self::Divide | Self::Sqrt => 20,
            Self::Load(_) | Self::Lookup(_) | Self::Offset(_) | Self::Scalar(_) => 5,
            _ => 1,
        }
    }
}

/// The real or the imaginary part of an operand's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ElementPart {
    pub operand: usize,
    pub element: ElementType,
    pub index: usize,
}

/// A polynomial that stands for a function. `s` is `x²`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Series {
    /// `(tanh(x) - x) / x³` in `s`, for `x` up to 5/8.
    Tanh,
    /// `(atan(x) - x) / x³` in `s`, for `x` up to 1.
    Atan,
    /// `(erf(x) - x) / x` in `s`, for `x` up to 1.
    Erf,
    /// `ln(erfc(x))` in `x - 1`, as closely as `erf` needs it until that rounds to 1.
    LnErfc,
    /// `2 (atanh(x) - x - x³/3) / x⁵` in `s`, for `x` up to 3 - √8.
    Atanh,
    /// `(exp(x) - 1 - x) / x²` in `x`, for `|x|` up to ln(2)/2.
    Exp,
    /// `(exp(x) - 1 - x) / x²` on the range of `Exp`, but closely enough for `exp(x) - 1`.
    ExpM1,
    /// `(sinh(x) - x) / x³` in `s`, for `x` up to 1.
    Sinh,
    /// `(asin(x) - x) / x³` in `s`, for `x` up to 1/2.
    Asin,
    /// `(1 + 2x) exp(x²) erfc(x) - 1` in `(x - 4) / (x + 4)`, from 5/8 until `erfc` underflows.
    ScaledErfc,
    /// `(ln Γ(2 + x) - (1 - γ) x) / x²` in `x`, for `|x|` up to 1/2.
    LnGamma,
    /// `x` times the rest of Stirling's series, in `1 / s`, for `x` from 7.5 on.
    Stirling,
}

impl Series {
    /// The coefficients, with the constant term first.
    pub fn terms(self, float: ElementType) -> &'static [f64] {
        let precisions = match self {
            Self::Tanh => coefficients::TANH,
            Self::Atan => coefficients::ATAN,
            Self::Erf => coefficients::ERF,
            Self::LnErfc => coefficients::LN_ERFC,
            Self::Atanh => coefficients::ATANH,
            Self::Exp => [math::SINGLE.exp, math::DOUBLE.exp],
            Self::ExpM1 => coefficients::EXP_M1,
            Self::Sinh => coefficients::SINH,
            Self::Asin => coefficients::ASIN,
            Self::ScaledErfc => coefficients::SCALED_ERFC,
            Self::LnGamma => coefficients::LN_GAMMA,
            Self::Stirling => coefficients::STIRLING,
        };
        precisions[usize::from(float == ElementType::F64)]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub op: Op,
    /// The type of the result.
    pub ty: ElementType,
    arguments: [StepId; 3],
    arity: u8,
}

/// Every call hashes each of its steps twice, so the small fields go as one word.
impl Hash for Step {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.op.hash(state);
        let pack = |word: u64, &argument: &StepId| word << StepId::BITS | u64::from(argument);
        state.write_u64(self.arguments.iter().fold(self.ty as u64, pack));
    }
}

impl Step {
    pub fn new(op: Op, ty: ElementType, arguments: impl IntoIterator<Item = StepId>) -> Self {
        let mut step = Self { op, ty, arguments: [0; 3], arity: 0 };
        for argument in arguments {
            step.arguments[usize::from(step.arity)] = argument;
            step.arity += 1;
        }
        step
    }

    /// The numbers of the arguments, which are all earlier steps.
    #[inline]
    pub fn arguments(&self) -> impl Iterator<Item = usize> {
        self.arguments.into_iter().take(self.arity.into()).map(usize::from)
    }
}

/// The structure of an expression, without the values of its scalars.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Program {
    pub steps: Vec<Step>,
    pub results: ShortVec<usize>,
}

impl Program {
    /// Eliminates dead code: keeps only the steps that the results need.
    pub fn new(mut steps: Vec<Step>, mut results: ShortVec<usize>) -> Self {
        let mut is_needed = ShortVec::<_, 32>::from_elem(false, steps.len());
        results.iter().for_each(|&result| is_needed[result] = true);
        for (id, step) in steps.iter().enumerate().rev() {
            if is_needed[id] {
                step.arguments().for_each(|argument| is_needed[argument] = true);
            }
        }
        let (mut new_ids, mut kept) = (ShortVec::<_, 32>::from_elem(0, steps.len()), 0);
        for id in (0..steps.len()).filter(|&id| is_needed[id]) {
            let old = steps[id];
            steps[kept] = Step::new(old.op, old.ty, old.arguments().map(|id| new_ids[id]));
            new_ids[id] = kept as StepId;
            kept += 1;
        }
        steps.truncate(kept);
        results.iter_mut().for_each(|result| *result = new_ids[*result].into());
        Self { steps, results }
    }

    pub fn cost(&self) -> usize {
        self.steps.iter().map(|step| step.op.cost()).sum()
    }

    pub fn result_types(&self) -> impl Iterator<Item = ElementType> {
        self.results.iter().map(|&result| self.steps[result].ty)
    }

    /// The operands that it loads at every point, each once, with their types.
    pub fn loads(&self) -> ShortVec<(usize, ElementType)> {
        let mut loads = ShortVec::from_iter(self.steps.iter().filter_map(|step| match step.op {
            Op::Load(part) => Some((part.operand, part.element)),
            _ => None,
        }));
        loads.dedup();
        loads
    }
}
