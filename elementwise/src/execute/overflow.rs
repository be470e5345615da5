//! Turns an integer sum that overflows into an error. `plan/overflow.rs` has the tests that find
//! one.

use warpmath_device::{AsViewMut, Result};
use warpmath_runtime::ElementType::U32;
use warpmath_runtime::{Backend, Purpose, RawArray, RawViewMut, ensure};

use crate::plan::{OverflowCheck, OverflowTest};

/// Runs `fold`. If its sums could `overflow`, waits for the device to learn whether they all fit.
pub(super) fn guard(
    routine: &str,
    backend: Backend,
    overflow: Option<OverflowTest>,
    fold: impl FnOnce(Option<OverflowCheck>) -> Result<()>,
) -> Result<()> {
    let Some(overflow) = overflow else { return fold(None) };
    let (mut flag, mut on_host) =
        (RawArray::new(routine, backend, U32, &[], Purpose::Zeros)?, [0u32]);
    fold(Some(OverflowCheck { program: &overflow.test, flag: &flag.view_mut() }))?;
    backend.copy(routine, &flag.view(), &mut RawViewMut::of(&mut on_host.as_view_mut()))?;
    let (element, [lowest, highest]) = (overflow.element, overflow.range());
    ensure!(
        on_host == [0],
        InvalidArgument,
        "{routine}: a sum of `f` does not fit {element}; expected {lowest} to {highest} (`cast` \
         the values to a wider type or to a float)"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpmath_device::{AsView, Cpu, Element};
    use warpmath_runtime::{ElementType, RawView};

    use super::*;
    use crate::execute::fold::reduce;
    use crate::lower::Value;
    use crate::plan::{IterationSpace, Memory, Monoid, Operand, Pass, ReduceOp, Store};
    use crate::program::trace::trace;

    /// No test can afford 2^40 values, so this one sums a few with the shadow sum of that many.
    #[test]
    fn a_float_shadow_tells_each_side_of_the_bounds() -> Result<()> {
        fn fits<T: Element>(values: [T; 3]) -> Result<bool> {
            let (cpu, element, mut total) = (Cpu::new(), ElementType::of::<T>(), [T::default()]);
            let (routine, backend) = ("test", Backend::of(&cpu));
            let mut program = trace(routine, 1, || vec![Value::load(0, element).re])?.program;
            let overflow = OverflowTest::of_totals(routine, &mut program, element, 1 << 40)?;
            let monoid = Monoid::of(routine, &[ReduceOp::Sum], &program)?;
            let (input, mut output) = (values.as_view(), total.as_view_mut());
            let (input, output) = (RawView::of(&input), RawViewMut::of(&mut output));
            let operands = vec![
                Operand::new(Memory::Input(input), [(0, 1)]),
                Operand::new(Memory::Output(&output), []),
            ];
            let (stores, space) = (
                [Store { operand: 1, element, word: 0 }][..].into(),
                IterationSpace::new(&[3], &[0], None),
            );
            // SAFETY: the one line has the three values, and its total goes to `total`.
            let outcome = guard(routine, backend, overflow, |check| unsafe {
                let pass = Pass::new(routine, backend, &program, &[], operands, stores, space);
                reduce(&pass, monoid, check)
            });
            Ok(outcome.is_ok())
        }
        assert!(fits([i64::MAX, 5, -5])? && !fits([i64::MAX, 5, -4])?);
        assert!(fits([i64::MIN, -5, 5])? && !fits([i64::MIN, -5, 4])?);
        assert!(fits([u64::MAX - 2, 1, 1])? && !fits([u64::MAX - 2, 1, 2])?);
        assert!(fits([i32::MIN, -5, 5])? && !fits([i32::MIN, -5, 4])? && !fits([255u8, 1, 0])?);
        Ok(())
    }
}
