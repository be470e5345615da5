//! How a fold joins two states, as a program of its own.

use warpmath_device::Result;
use warpmath_runtime::ElementType::{self, F32, F64, I32, I64};
use warpmath_runtime::ensure;

use crate::lower::Word;
use crate::program::{Op, Program};
use crate::trace::{record, trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Join {
    Sum,
    Min,
    Max,
    /// The state of these two is a place, and the value there.
    ArgMin,
    ArgMax,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Monoid {
    /// Of the words of one state, and then those of the other. Each result is a step that needs no
    /// other word of a state but its own, and no step needs it; so it may overwrite that word.
    pub combine: Program,
    /// The bits of the state that changes no other.
    pub identity: Vec<u64>,
}

impl Monoid {
    /// For the results of `values`.
    pub fn new(routine: &str, join: Join, values: &Program) -> Result<Self> {
        let types = Vec::from_iter(values.result_types());
        ensure!(
            types.len() == 1 || !matches!(join, Join::Min | Join::Max),
            InvalidArgument,
            "{routine}: `how` is {join:?}, and the values are complex; expected ones that have an \
             order (`norm` gives the absolute value)"
        );
        let [lowest, highest] = bounds(types[types.len() - 1]);
        let identity = match join {
            Join::Sum => vec![0; types.len()],
            Join::Min => vec![highest],
            Join::Max => vec![lowest],
            Join::ArgMin => vec![bounds(I64)[1], highest],
            Join::ArgMax => vec![bounds(I64)[1], lowest],
        };
        let combine = trace(routine, 0, || {
            let words = types.iter().chain(&types).enumerate();
            let words = Vec::from_iter(words.map(|(i, &ty)| record(Op::State(i), ty, &[])));
            let (a, b) = words.split_at(types.len());
            let pairs = a.iter().copied().zip(b.iter().copied());
            let takes_first = match join {
                Join::Sum => return pairs.map(|(a, b)| a + b).collect(),
                Join::Min => return vec![a[0].min(b[0])],
                Join::Max => return vec![a[0].max(b[0])],
                Join::ArgMin => wins(a, b, a[1].below(b[1])),
                Join::ArgMax => wins(a, b, a[1].above(b[1])),
            };
            pairs.map(|(a, b)| takes_first.select(a, b)).collect()
        })?;
        Ok(Self { combine: combine.program, identity })
    }

    /// True if joining rounds, so that the order of a sum matters.
    pub fn rounds(&self) -> bool {
        matches!(self.combine.result_types().next(), Some(F32 | F64))
    }

    /// The step that joins each word by itself, if that is all it takes.
    pub fn op(&self) -> Option<Op> {
        let op = self.combine.steps[self.combine.results[0]].op;
        matches!(op, Op::Add | Op::Minimum | Op::Maximum).then_some(op)
    }
}

fn wins(a: &[Word], b: &[Word], is_better: Word) -> Word {
    let (ties, is_earlier) = (a[1].equals(b[1]), a[0].below(b[0]).cast(is_better.ty));
    let by_number = is_better | ties & is_earlier;
    if !a[1].is_float() {
        return by_number;
    }
    by_number | a[1].is_nan() & (b[1].equals(b[1]) | is_earlier)
}

/// The bits of the lowest and the highest word.
fn bounds(ty: ElementType) -> [u64; 2] {
    let all = u64::MAX >> (64 - 8 * ty.size());
    match ty {
        F32 => [f32::NEG_INFINITY, f32::INFINITY].map(|bound| bound.to_bits().into()),
        F64 => [f64::NEG_INFINITY, f64::INFINITY].map(f64::to_bits),
        I32 | I64 => [all / 2 + 1, all / 2],
        _ => [0, all],
    }
}
