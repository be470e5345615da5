//! The monoid of a fold: its identity, and a program that combines two of its states.
//!
//! A state is the partial result of a fold, in one word or several.

use std::hash::{Hash, Hasher};
use std::sync::{PoisonError, RwLock};

use warpmath_device::Result;
use warpmath_runtime::ElementType::{self, F32, F64, I32, I64};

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
    /// Its state is a sum, the sum of the squared deviations from the mean, and the count, all as floats.
    Moments,
}

#[derive(Debug)]
pub(crate) struct Monoid {
    /// The operators and the types of a state's words, which decide all the rest.
    key: (ShortVec<ReduceOp>, ShortVec<ElementType>),
    /// Takes the words of one state, and then those of the other. A result may overwrite its word
    /// of the first state: its step reads no other word of a state, and no step reads the result.
    pub combine: Program,
    /// The bits of the state that changes no other.
    pub identity: Vec<u64>,
}

impl Monoid {
    /// The monoid that combines the results of `values`, with one of `ops` for all words or one for each.
    /// There are few, and each is made once.
    pub fn of(routine: &str, ops: &[ReduceOp], values: &Program) -> Result<&'static Self> {
        static KNOWN: RwLock<Vec<&Monoid>> = RwLock::new(Vec::new());
        let key = (ops.into(), values.result_types().collect());
        let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(monoid) = known.iter().find(|monoid| monoid.key == key) {
            return Ok(monoid);
        }
        drop(known);
        let monoid = &*Box::leak(Box::new(Self::new(routine, key.0, key.1)?));
        KNOWN.write().unwrap_or_else(PoisonError::into_inner).push(monoid);
        Ok(monoid)
    }

    fn new(routine: &str, ops: ShortVec<ReduceOp>, types: ShortVec<ElementType>) -> Result<Self> {
        let op = |word: usize| ops[word % ops.len()];
        let identity = |word: usize| match (op(word), bounds(types[word])) {
            (ReduceOp::Sum | ReduceOp::Moments, _) => 0,
            (ReduceOp::ArgMax, [_, last_index]) if word == 0 => last_index,
            (ReduceOp::Min | ReduceOp::ArgMin, [_, highest]) => highest,
            (ReduceOp::Max | ReduceOp::ArgMax, [lowest, _]) => lowest,
        };
        let combine = trace(routine, 0, || {
            let words = types.iter().chain(&types).enumerate();
            let words = Vec::from_iter(words.map(|(i, &ty)| record(Op::State(i), ty, &[])));
            let (a, b) = words.split_at(types.len());
            let combined = |word: usize| match op(word) {
                ReduceOp::Min => a[word].min(b[word]),
                ReduceOp::Max => a[word].max(b[word]),
                _ => a[word] + b[word],
            };
            let takes_first = match ops[0] {
                ReduceOp::ArgMin => wins(a, b, a[1].below(b[1])),
                ReduceOp::ArgMax => wins(a, b, a[1].above(b[1])),
                ReduceOp::Moments => return joined_moments(a, b),
                _ => return (0..types.len()).map(combined).collect(),
            };
            a.iter().zip(b).map(|(&a, &b)| takes_first.select(a, b)).collect()
        })?;
        let identity = (0..types.len()).map(identity).collect();
        Ok(Self { key: (ops, types), combine: combine.program, identity })
    }

    /// True if combining rounds, so that the order of a sum matters.
    pub fn rounds(&self) -> bool {
        matches!(self.combine.result_types().next(), Some(F32 | F64))
    }

    /// True if each word is combined by itself, with its [`op`](Self::op).
    pub fn is_wordwise(&self) -> bool {
        matches!(self.key.0[0], ReduceOp::Sum | ReduceOp::Min | ReduceOp::Max)
    }

    #[inline(always)]
    pub fn op(&self, word: usize) -> Op {
        self.combine.steps[self.combine.results[word]].op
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

/// The update of Chan, Golub and LeVeque (1983), in a form that takes an empty state on either side.
fn joined_moments(a: &[Word], b: &[Word]) -> Vec<Word> {
    // The order of this sum keeps it apart from the result's.
    let count = b[2] + a[2];
    let inverse = count.like(1.0) / count.max(1.0);
    let gap = a[0] * (b[2] * inverse) - b[0] * (a[2] * inverse);
    let added = (gap * (count / (a[2] * b[2]).max(1.0))).fma(gap, b[1]);
    vec![a[0] + b[0], a[1] + added, a[2] + b[2]]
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
