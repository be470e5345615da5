//! Linear-scan register allocation: gives each step of a program a virtual register.

use super::{UNIFORM_BYTES, WORD_BYTES};
use crate::program::{Op, Program};

/// Which register each step writes. A register is free again after its value's last use.
pub(crate) struct RegisterAllocation<'a> {
    pub program: &'a Program,
    /// The register of each step that writes one.
    pub assigned: Vec<Option<usize>>,
    /// The number of registers.
    pub registers: usize,
    /// The number of scalars and literals, each of which has a uniform register.
    uniforms: usize,
}

impl<'a> RegisterAllocation<'a> {
    pub fn new(program: &'a Program) -> Self {
        let steps = &program.steps;
        // A reinterpretation shares the register of its argument.
        let value_of = |mut id: usize| {
            while let (Op::Reinterpret, Some(source)) = (steps[id].op, steps[id].arguments().next())
            {
                id = source;
            }
            id
        };
        let mut last_uses = vec![0; steps.len()];
        for (id, step) in steps.iter().enumerate() {
            step.arguments().for_each(|argument| last_uses[value_of(argument)] = id);
        }
        program.results.iter().for_each(|&result| last_uses[value_of(result)] = usize::MAX);

        let mut all =
            Self { program, assigned: vec![None; steps.len()], registers: 0, uniforms: 0 };
        let mut free = Vec::new();
        for (id, step) in steps.iter().enumerate() {
            match step.op {
                Op::Scalar(_) | Op::Literal(_) => all.uniforms += 1,
                Op::Reinterpret | Op::State(_) => {}
                Op::Load(part) if part.element == step.ty => {}
                _ => {
                    let register = free.pop().unwrap_or(all.registers);
                    (all.assigned[id], all.registers) =
                        (Some(register), all.registers.max(register + 1));
                }
            }
            for value in step.arguments().map(value_of) {
                if last_uses[value] == id {
                    last_uses[value] = usize::MAX;
                    free.extend(all.assigned[value]);
                }
            }
        }
        all
    }

    pub fn has_register(&self, step: usize) -> bool {
        self.assigned[step].is_some()
    }

    /// How many steps have work to do for each tile.
    pub fn instructions(&self) -> usize {
        self.assigned.len() - self.uniforms
    }

    pub fn scratch_bytes(&self, lanes: usize) -> usize {
        self.registers * lanes * WORD_BYTES + self.uniforms * UNIFORM_BYTES
    }
}
