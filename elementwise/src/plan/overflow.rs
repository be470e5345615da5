//! Programs that find the integer sums that their type cannot hold.
//!
//! The sums themselves wrap, which leaves right every one that fits. A cumulative sum is wrong from
//! the first addition that wraps, which each point can see from its own sum and value. A total may
//! wrap and come back, so it gets a shadow: a second sum, wide enough to tell how often it wrapped.

use warpmath_device::Result;
use warpmath_runtime::ElementType::{self, F32, F64, I32, I64, U64};
use warpmath_runtime::RawViewMut;

use crate::lower::Word;
use crate::program::trace::{record, trace};
use crate::program::{Op, Program, Step, StepId};

/// The most values for which an integer shadow cannot wrap, and leaves out less than 2^63.
const MAX_INTEGER_SHADOW_LEN: usize = 1 << 31;

/// A test of each sum that a fold stores.
#[derive(Clone, Copy)]
pub(crate) struct OverflowCheck<'a> {
    /// Takes a total and its shadow, or a running sum and the point's value. Its one result has the
    /// top bit set if the sum does not fit.
    pub program: &'a Program,
    /// A `u32` that is set to 1 if any sum does not fit.
    pub flag: &'a RawViewMut<'a>,
}

/// The test for sums that might not fit `element`.
pub(crate) struct OverflowTest {
    pub element: ElementType,
    /// The program of a [`OverflowCheck`].
    pub test: Program,
}

impl OverflowTest {
    /// The test for the totals of `len` results of `values`, or `None` if they must fit. Adds the
    /// shadow to the results of `values`.
    pub fn of_totals(
        routine: &str,
        values: &mut Program,
        element: ElementType,
        len: usize,
    ) -> Result<Option<Self>> {
        if !may_overflow(values, element, len) {
            return Ok(None);
        }
        let (value, ty) = (values.results[0] as StepId, values.steps[values.results[0]].ty);
        let mut push = |op, ty, arguments: &[StepId]| {
            values.steps.push(Step::new(op, ty, arguments.iter().copied()));
            (values.steps.len() - 1) as StepId
        };
        let shadow = if len > MAX_INTEGER_SHADOW_LEN {
            push(Op::Cast, F64, &[value])
        } else if ty.size() == 4 {
            push(Op::Cast, I64, &[value])
        } else {
            let half = push(Op::Literal(32), ty, &[]);
            push(Op::ShiftRight, ty, &[value, half])
        };
        values.results.push(shadow.into());
        let types = [ty, values.steps[usize::from(shadow)].ty];
        Self::new(routine, element, types, |sum, shadow| total_overflows(element, sum, shadow))
    }

    /// The test for the running sums of `len` results of `values`, or `None` if they must fit.
    pub fn of_prefixes(
        routine: &str,
        values: &Program,
        element: ElementType,
        len: usize,
    ) -> Result<Option<Self>> {
        if !may_overflow(values, element, len) {
            return Ok(None);
        }
        let ty = values.steps[values.results[0]].ty;
        Self::new(routine, element, [ty; 2], |sum, value| match ty {
            _ if element.size() < 4 => is_outside(element, sum),
            I32 | I64 => sum.below(sum - value) ^ value,
            _ => sum.below(value),
        })
    }

    fn new(
        routine: &str,
        element: ElementType,
        types: [ElementType; 2],
        overflows: impl FnOnce(Word, Word) -> Word,
    ) -> Result<Option<Self>> {
        let state = |word: usize| record(Op::State(word), types[word], &[]);
        let test = trace(routine, 0, || vec![overflows(state(0), state(1))])?.program;
        Ok(Some(Self { element, test }))
    }

    /// The lowest and the highest sum that fit.
    pub fn range(&self) -> [i128; 2] {
        range(self.element)
    }
}

/// The lowest and the highest value of an integer type.
fn range(integer: ElementType) -> [i128; 2] {
    use ElementType::{I8, I16};

    let count = 1 << (8 * integer.size());
    let lowest = if matches!(integer, I8 | I16 | I32 | I64) { -count / 2 } else { 0 };
    [lowest, lowest + count - 1]
}

/// False for floats, and where the values come from so narrow a type that `len` of them must fit.
pub(crate) fn may_overflow(values: &Program, element: ElementType, len: usize) -> bool {
    let is_float = |step: usize| matches!(values.steps[step].ty, F32 | F64);
    if is_float(values.results[0]) {
        return false;
    }
    let within = |inner: [i128; 2], outer: [i128; 2]| outer[0] <= inner[0] && inner[1] <= outer[1];
    let own_range = |step: usize| match values.steps[step] {
        Step { op: Op::Load(part) | Op::Lookup(part), .. } => range(part.element),
        Step { op: Op::Narrow(narrow), .. } => range(narrow),
        Step { ty, .. } => range(ty),
    };
    // A cast that changes no value leaves the range of its argument.
    let mut step = values.results[0];
    while let (Op::Cast, Some(from)) =
        (values.steps[step].op, values.steps[step].arguments().next())
        && !is_float(from)
        && within(own_range(from), own_range(step))
    {
        step = from;
    }
    let sums = own_range(step).map(|bound| bound.saturating_mul(len as i128));
    len > 1 && !within(sums, range(element))
}

/// A word that is negative where the wider `sum` is no value of `element`.
fn is_outside(element: ElementType, sum: Word) -> Word {
    let [lowest, highest] = range(element).map(|bound| bound as u64);
    (sum - lowest) | (sum.like(highest) - sum)
}

/// A word that is negative where the true total is not the wrapped `sum`.
fn total_overflows(element: ElementType, sum: Word, shadow: Word) -> Word {
    if sum.ty.size() == 4 && shadow.is_float() {
        // The shadow is rounded, but each wrap moves it by 2^32.
        let sum = sum.cast(I64);
        return is_outside(I32, shadow.cast(I64) - sum) | is_outside(element, sum);
    }
    if sum.ty.size() == 4 {
        return is_outside(element, shadow);
    }
    // A total that fits is less than 2^31 units of 2^32 from its shadow. Each wrap moves it by
    // 2^32 of them.
    let high = if shadow.is_float() { (shadow * 2f64.powi(-32)).cast(I64) } else { shadow };
    let apart = (sum >> 32u64).reinterpret(U64) - high.reinterpret(U64);
    (apart + ((1u64 << 31) - 1)).above(u64::from(u32::MAX))
}

#[cfg(test)]
mod tests {
    use ElementType::{I8, U8, U32};

    use super::*;
    use crate::lower::Value;

    fn cast(from: ElementType, to: ElementType) -> Program {
        trace("test", 1, || vec![Value::load(0, from).cast(to).re]).unwrap().program
    }

    #[test]
    fn widened_values_need_no_check_until_enough_could_overflow() {
        assert!(!may_overflow(&cast(U8, U32), U32, 16_843_009));
        assert!(may_overflow(&cast(U8, U32), U32, 16_843_010));
        assert!(!may_overflow(&cast(I32, I64), I64, 1 << 32));
        assert!(may_overflow(&cast(I8, U64), U64, 2));
        assert!(may_overflow(&cast(F32, I64), I64, 2));
    }
}
