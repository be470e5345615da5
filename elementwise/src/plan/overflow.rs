//! Finds the integer sums that their type cannot hold.
//!
//! The sums themselves wrap, which leaves right every one that fits. A cumulative sum is wrong from
//! the first addition that wraps, which each point can see from its own sum and value. A total may
//! wrap and come back, so it gets a witness: a second sum, wide enough to tell how often it wrapped.

use warpmath_device::{AsViewMut, Result};
use warpmath_runtime::ElementType::{self, F32, F64, I32, I64, U32, U64};
use warpmath_runtime::{Backend, Purpose, RawArray, RawViewMut, ensure};

use crate::lower::Word;
use crate::program::{Op, Program, Step, StepId};
use crate::trace::{record, trace};

/// Up to this many values, an integer witness cannot wrap, and misses less than 2^63.
const MAX_INTEGER_WITNESS_LEN: usize = 1 << 31;

/// A test of each sum that a fold stores.
#[derive(Clone, Copy)]
pub(crate) struct Check<'a> {
    /// Of the words of the sum, and in a scan then the point's value. Its one result has the top
    /// bit set if the sum does not fit.
    pub program: &'a Program,
    /// A `u32`, which is then set to 1.
    pub flag: &'a RawViewMut<'a>,
}

/// The guard of sums that might not fit `element`.
pub(crate) struct Overflow {
    element: ElementType,
    /// As [`Check::program`].
    pub test: Program,
}

impl Overflow {
    /// For the totals of `len` results of `values`, to which it adds the witness.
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
        let witness = if len > MAX_INTEGER_WITNESS_LEN {
            push(Op::Cast, F64, &[value])
        } else if ty.size() == 4 {
            push(Op::Cast, I64, &[value])
        } else {
            let half = push(Op::Literal(32), ty, &[]);
            push(Op::ShiftRight, ty, &[value, half])
        };
        values.results.push(witness.into());
        let types = [ty, values.steps[usize::from(witness)].ty];
        Self::new(routine, element, types, |sum, witness| total_misfits(element, sum, witness))
    }

    /// For the running sums of `len` results of `values`.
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
        misfits: impl FnOnce(Word, Word) -> Word,
    ) -> Result<Option<Self>> {
        let state = |word: usize| record(Op::State(word), types[word], &[]);
        let test = trace(routine, 0, || vec![misfits(state(0), state(1))])?.program;
        Ok(Some(Self { element, test }))
    }

    /// Runs `fold`, and waits for the device to learn whether every sum fits.
    pub fn guard(
        &self,
        routine: &str,
        backend: Backend,
        fold: impl FnOnce(Check) -> Result<()>,
    ) -> Result<()> {
        let (mut flag, mut on_host) =
            (RawArray::new(routine, backend, U32, &[], Purpose::Zeros)?, [0u32]);
        fold(Check { program: &self.test, flag: &flag.view_mut() })?;
        backend.copy(routine, &flag.view(), &mut RawViewMut::of(&mut on_host.as_view_mut()))?;
        let (element, [lowest, highest]) = (self.element, range(self.element));
        ensure!(
            on_host == [0],
            InvalidArgument,
            "{routine}: a sum of `f` does not fit {element}; expected {lowest} to {highest} (`cast` \
             the values to a wider type or to a float)"
        );
        Ok(())
    }
}

/// Of an integer type.
fn range(integer: ElementType) -> [i128; 2] {
    use ElementType::{I8, I16};

    let count = 1 << (8 * integer.size());
    let lowest = if matches!(integer, I8 | I16 | I32 | I64) { -count / 2 } else { 0 };
    [lowest, lowest + count - 1]
}

/// False for floats, and where the values come from so narrow a type that `len` of them must fit.
fn may_overflow(values: &Program, element: ElementType, len: usize) -> bool {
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

/// Negative where the wider `sum` is no value of `element`.
fn is_outside(element: ElementType, sum: Word) -> Word {
    let [lowest, highest] = range(element).map(|bound| bound as u64);
    (sum - lowest) | (sum.like(highest) - sum)
}

/// Negative where the true total is not the wrapped `sum`.
fn total_misfits(element: ElementType, sum: Word, witness: Word) -> Word {
    if sum.ty.size() == 4 && witness.is_float() {
        // The witness is rounded, but each wrap moves it by 2^32.
        let sum = sum.cast(I64);
        return is_outside(I32, witness.cast(I64) - sum) | is_outside(element, sum);
    }
    if sum.ty.size() == 4 {
        return is_outside(element, witness);
    }
    // A total that fits is less than 2^31 units of 2^32 from its witness. Each wrap moves it by
    // 2^32 of them.
    let high = if witness.is_float() { (witness * 2f64.powi(-32)).cast(I64) } else { witness };
    let apart = (sum >> 32u64).reinterpret(U64) - high.reinterpret(U64);
    (apart + ((1u64 << 31) - 1)).above(u64::from(u32::MAX))
}

#[cfg(test)]
mod tests {
    use ElementType::{I8, U8};
    use warpmath_device::{AsView, Cpu, Element};
    use warpmath_runtime::RawView;

    use super::*;
    use crate::lower::Value;
    use crate::plan::{Join, Memory, Monoid, Operand, Pass, Space, Store};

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

    /// No test can afford the values, so this one sums a few with the witness of very many.
    #[test]
    fn a_float_witness_tells_each_side_of_the_bounds() -> Result<()> {
        fn fits<T: Element>(values: [T; 3]) -> Result<bool> {
            let (cpu, element, mut total) = (Cpu::new(), ElementType::of::<T>(), [T::default()]);
            let (routine, backend, mut program) =
                ("test", Backend::of(&cpu), cast(element, element));
            let overflow = Overflow::of_totals(routine, &mut program, element, 1 << 40)?.unwrap();
            let monoid = Monoid::new(routine, Join::Sum, &program)?;
            let (input, mut output) = (values.as_view(), total.as_view_mut());
            let (input, output) = (RawView::of(&input), RawViewMut::of(&mut output));
            let pass = Pass {
                routine,
                backend,
                program: &program,
                scalars: &[],
                operands: vec![
                    Operand::new(Memory::Input(input), [(0, 1)]),
                    Operand::new(Memory::Output(&output), []),
                ],
                stores: vec![Store { operand: 1, element, word: 0 }],
                space: Space::new(&[3], &[0], None),
            };
            Ok(overflow.guard(routine, backend, |check| pass.reduce(&monoid, Some(check))).is_ok())
        }
        assert!(fits([i64::MAX, 5, -5])? && !fits([i64::MAX, 5, -4])?);
        assert!(fits([i64::MIN, -5, 5])? && !fits([i64::MIN, -5, 4])?);
        assert!(fits([u64::MAX - 2, 1, 1])? && !fits([u64::MAX - 2, 1, 2])?);
        assert!(fits([i32::MIN, -5, 5])? && !fits([i32::MIN, -5, 4])? && !fits([255u8, 1, 0])?);
        Ok(())
    }
}
