//! The monoid of a fold: its identity, and a program that combines two of its states.
//!
//! A state is the partial result of a fold, in one word or two.

use std::hash::{Hash, Hasher};
use std::sync::{PoisonError, RwLock};

use warpmath_device::Result;
use warpmath_runtime::ElementType::{self, F32, F64, I32, I64};
use warpmath_runtime::ensure;

use crate::ShortVec;
use crate::lower::Word;
use crate::program::trace::{record, trace};
use crate::program::{Op, Program};

/// The operator of a fold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ReduceOp {
    Sum,
    Min,
    Max,
    /// The index of the minimum, whose state is an index and the value there.
    ArgMin,
    /// The index of the maximum, whose state is an index and the value there.
    ArgMax,
}

#[derive(Debug)]
pub(crate) struct Monoid {
    /// The operator and the types of a state's words, which decide all the rest.
    key: (ReduceOp, ShortVec<ElementType>),
    /// Takes the words of one state, and then those of the other. A result may overwrite its word
    /// of the first state: its step reads no other word of a state, and no step reads the result.
    pub combine: Program,
    /// The bits of the state that changes no other.
    pub identity: Vec<u64>,
}

impl Monoid {
    /// The monoid that combines the results of `values`. There are few, and each is made once.
    pub fn of(routine: &str, op: ReduceOp, values: &Program) -> Result<&'static Self> {
        static KNOWN: RwLock<Vec<&Monoid>> = RwLock::new(Vec::new());
        let key = (op, values.result_types().collect());
        let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(monoid) = known.iter().find(|monoid| monoid.key == key) {
            return Ok(monoid);
        }
        drop(known);
        let monoid = &*Box::leak(Box::new(Self::new(routine, op, key.1)?));
        KNOWN.write().unwrap_or_else(PoisonError::into_inner).push(monoid);
        Ok(monoid)
    }

    fn new(routine: &str, op: ReduceOp, types: ShortVec<ElementType>) -> Result<Self> {
        ensure!(
            types.len() == 1 || !matches!(op, ReduceOp::Min | ReduceOp::Max),
            InvalidArgument,
            "{routine}: `how` is {op:?}, and the values are complex; expected ones that have an \
             order (`norm` gives the absolute value)"
        );
        let [lowest, highest] = bounds(types[types.len() - 1]);
        let identity = match op {
            ReduceOp::Sum => vec![0; types.len()],
            ReduceOp::Min => vec![highest],
            ReduceOp::Max => vec![lowest],
            ReduceOp::ArgMin => vec![bounds(I64)[1], highest],
            ReduceOp::ArgMax => vec![bounds(I64)[1], lowest],
        };
        let combine = trace(routine, 0, || {
            let words = types.iter().chain(&types).enumerate();
            let words = Vec::from_iter(words.map(|(i, &ty)| record(Op::State(i), ty, &[])));
            let (a, b) = words.split_at(types.len());
            let pairs = a.iter().copied().zip(b.iter().copied());
            let takes_first = match op {
                ReduceOp::Sum => return pairs.map(|(a, b)| a + b).collect(),
                ReduceOp::Min => return vec![a[0].min(b[0])],
                ReduceOp::Max => return vec![a[0].max(b[0])],
                ReduceOp::ArgMin => wins(a, b, a[1].below(b[1])),
                ReduceOp::ArgMax => wins(a, b, a[1].above(b[1])),
            };
            pairs.map(|(a, b)| takes_first.select(a, b)).collect()
        })?;
        Ok(Self { key: (op, types), combine: combine.program, identity })
    }

    /// True if combining rounds, so that the order of a sum matters.
    pub fn rounds(&self) -> bool {
        matches!(self.combine.result_types().next(), Some(F32 | F64))
    }

    /// The one operation that combines each word by itself, if there is one.
    pub fn op(&self) -> Option<Op> {
        let op = self.combine.steps[self.combine.results[0]].op;
        matches!(op, Op::Add | Op::Minimum | Op::Maximum).then_some(op)
    }
}

impl PartialEq for Monoid {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Monoid {}

impl Hash for Monoid {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

/// A mask of where state `a` beats state `b`: NaN wins, and a tie goes to the lower index.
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
