//! Generates a kernel's code: a program as calls of the macros in `program.cuh`. Each call names
//! its types, and then its numbers.

use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::Call as MacroCall;

use crate::plan::Store;
use crate::program::{ElementPart, Op, Program, Step};

fn call(
    callee: &'static str,
    names: &[&'static str],
    numbers: impl IntoIterator<Item = usize>,
) -> MacroCall {
    MacroCall {
        callee,
        names: names.to_vec(),
        numbers: numbers.into_iter().map(|n| n as u64).collect(),
    }
}

pub(super) fn steps(program: &Program) -> impl Iterator<Item = MacroCall> {
    let results =
        program.results.iter().enumerate().map(|(word, &id)| call("RESULT", &[], [word, id]));
    program.steps.iter().enumerate().map(|(id, each)| step(id, each)).chain(results)
}

pub(super) fn each_of(items: usize) -> MacroCall {
    call(if items == 1 { "ONE_ITEM" } else { "ALL_ITEMS" }, &[], [])
}

pub(super) fn store(&Store { operand, element, word }: &Store) -> MacroCall {
    call("STORE", &[element.real().name()], [element.parts(), operand, word])
}

fn step(id: usize, step: &Step) -> MacroCall {
    let (ty, numbers) = (step.ty.name(), [id].into_iter().chain(step.arguments()));
    let reading = |callee, ElementPart { operand, element, index }| {
        let numbers = [id].into_iter().chain(step.arguments());
        call(callee, &[ty, element.real().name()], numbers.chain([element.parts(), operand, index]))
    };
    let with_bits = |mut call: MacroCall, bits: &[u64]| {
        call.numbers.extend(bits);
        call
    };
    let function = match step.op {
        Op::Load(part) => return reading("LOAD", part),
        Op::Lookup(part) => return reading("LOOKUP", part),
        Op::Offset(operand) => return call("OFFSET", &[], [id, operand]),
        Op::Scalar(index) => return call("SCALAR", &[ty], [id, index]),
        Op::State(word) => return call("STATE", &[ty], [id, word]),
        Op::Literal(bits) => return with_bits(call("LITERAL", &[ty], [id]), &[bits]),
        Op::Narrow(real) => return call("NARROW", &[ty, real.name()], numbers),
        Op::Polynomial(series) => {
            let bits = |&term: &f64| match step.ty {
                ElementType::F32 => (term as f32).to_bits().into(),
                _ => term.to_bits(),
            };
            let terms = Vec::from_iter(series.terms(step.ty).iter().map(bits));
            return with_bits(call("SERIES", &[ty], numbers), &terms);
        }
        Op::Reinterpret => "reinterpret",
        Op::Cast => "cast",
        Op::Add => "add",
        Op::Subtract => "subtract",
        Op::Multiply => "multiply",
        Op::Divide => "divide",
        Op::MultiplyAdd => "multiply_add",
        Op::Remainder => "remainder",
        Op::Minimum => "minimum",
        Op::Maximum => "maximum",
        Op::Less => "less",
        Op::LessOrEqual => "less_or_equal",
        Op::Equal => "equal",
        Op::Select => "select",
        Op::And => "bit_and",
        Op::Or => "bit_or",
        Op::Xor => "bit_xor",
        Op::ShiftLeft => "shift_left",
        Op::ShiftRight => "shift_right",
        Op::ReverseBits => "reverse_bits",
        Op::SwapBytes => "swap_bytes",
        Op::Floor => "floor",
        Op::Sqrt => "sqrt",
        Op::Exp => "exp",
        Op::Ln => "ln",
        Op::Sin => "sin",
        Op::Cos => "cos",
    };
    call(["UNARY", "BINARY", "TERNARY"][step.arguments().count() - 1], &[function, ty], numbers)
}
