//! Gives each step of a program a register, which is a strip of scratch, and runs the steps.

use std::ops::Range;

use bytemuck::Pod;
use warpmath_runtime::ElementType;
use warpmath_simt::Warp;

use super::arithmetic;
use super::formats::Formats;
use super::port::Port;
use super::prefetcher::Prefetcher;
use super::scratch::Scratch;
use super::strip::{Strip, Sweep, UNIFORM_BYTES};
use crate::program::{Op, Part, Program};

pub(super) const WORD_BYTES: usize = 8;

/// Which register each step writes. A register is free again after its value's last use.
pub(super) struct Allocation<'a> {
    pub program: &'a Program,
    homes: Vec<Option<usize>>,
    pub registers: usize,
    uniforms: usize,
}

impl<'a> Allocation<'a> {
    pub fn new(program: &'a Program) -> Self {
        let steps = &program.steps;
        // Another type for the same bits is the same value.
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

        let mut all = Self { program, homes: vec![None; steps.len()], registers: 0, uniforms: 0 };
        let mut free = Vec::new();
        for (id, step) in steps.iter().enumerate() {
            match step.op {
                Op::Scalar(_) | Op::Literal(_) => all.uniforms += 1,
                Op::Reinterpret | Op::State(_) => {}
                Op::Load(part) if part.element == step.ty => {}
                _ => {
                    let register = free.pop().unwrap_or(all.registers);
                    (all.homes[id], all.registers) =
                        (Some(register), all.registers.max(register + 1));
                }
            }
            for value in step.arguments().map(value_of) {
                if last_uses[value] == id {
                    last_uses[value] = usize::MAX;
                    free.extend(all.homes[value]);
                }
            }
        }
        all
    }

    pub fn has_register(&self, step: usize) -> bool {
        self.homes[step].is_some()
    }

    /// How many steps have work to do for each tile.
    pub fn instructions(&self) -> usize {
        self.homes.len() - self.uniforms
    }

    pub fn scratch_bytes(&self, lanes: usize) -> usize {
        self.registers * lanes * WORD_BYTES + self.uniforms * UNIFORM_BYTES
    }
}

/// A step that has work to do for each tile.
#[derive(Clone, Copy)]
struct Instruction {
    id: usize,
    op: Op,
    /// Of the last argument and of the result.
    types: [ElementType; 2],
    arguments: [usize; 3],
}

/// What the steps that read memory need.
pub(super) struct Tile<'a, W> {
    pub formats: Formats<W>,
    pub points: Range<usize>,
    pub ports: &'a [Port],
    /// The packed elements of each operand that is loaded, or the words of two states.
    pub inputs: &'a [Strip],
}

pub(super) struct Machine {
    instructions: Vec<Instruction>,
    /// Where each step writes, and where its result then is.
    homes: Vec<*mut u8>,
    strips: Vec<Strip>,
}

impl Machine {
    pub fn new(
        allocation: &Allocation,
        scalars: &[u64],
        lanes: usize,
        scratch: &mut Scratch,
    ) -> Self {
        let steps = &allocation.program.steps;
        let registers = scratch.take(allocation.registers * lanes * WORD_BYTES);
        let home =
            |home: &Option<usize>| registers.wrapping_add(home.unwrap_or(0) * lanes * WORD_BYTES);
        let homes = allocation.homes.iter().map(home).collect();
        let (mut instructions, mut strips) = (Vec::new(), vec![Strip::NONE; steps.len()]);
        for (id, step) in steps.iter().enumerate() {
            let bits = match step.op {
                Op::Scalar(index) => scalars[index],
                Op::Literal(bits) => bits,
                op => {
                    let mut instruction =
                        Instruction { id, op, types: [step.ty; 2], arguments: [id; 3] };
                    for (slot, argument) in instruction.arguments.iter_mut().zip(step.arguments()) {
                        (*slot, instruction.types[0]) = (argument, steps[argument].ty);
                    }
                    instructions.push(instruction);
                    continue;
                }
            };
            strips[id] = Strip::uniform(scratch.take(UNIFORM_BYTES));
            // SAFETY: those are the bytes just taken.
            unsafe { fill(strips[id].start, step.ty, 0..UNIFORM_BYTES / step.ty.size(), bits) };
        }
        Self { instructions, homes, strips }
    }

    #[inline(always)]
    pub fn strip(&self, step: usize) -> Strip {
        self.strips[step]
    }

    /// Makes `step` write at `to`, and returns where it wrote before.
    #[inline(always)]
    pub fn redirect(&mut self, step: usize, to: *mut u8) -> *mut u8 {
        std::mem::replace(&mut self.homes[step], to)
    }

    /// Advances `prefetcher` before each step.
    ///
    /// # Safety
    /// The tile's lanes must fit the registers, and be readable in its inputs. They must be whole
    /// rounds, or whole groups if the program only combines states.
    pub unsafe fn run<W: Warp>(&mut self, tile: &Tile<W>, prefetcher: &mut Prefetcher) {
        let Formats { warp, lanes, spare } = tile.formats;
        warp.codelet(
            #[inline(always)]
            || {
                for &Instruction { id, op, types, arguments: [a, b, c] } in &self.instructions {
                    prefetcher.advance();
                    let (to, from) =
                        (self.homes[id], [self.strips[a], self.strips[b], self.strips[c]]);
                    // SAFETY: passed on to the caller. A step's register is none of its arguments'.
                    self.strips[id] = unsafe {
                        match op {
                            Op::Reinterpret => from[0],
                            Op::State(word) => tile.inputs[word],
                            Op::Load(Part { operand, element, index }) => {
                                tile.formats.unpack(element, index, tile.inputs[operand], to)
                            }
                            Op::Lookup(part) => look_up(tile, part, from[0], to),
                            Op::Narrow(real) => {
                                let packed = tile.formats.pack(real, [from[0]; 2], spare);
                                tile.formats.unpack(real, 0, Strip::new(packed), to)
                            }
                            Op::Offset(operand) => {
                                let words = std::slice::from_raw_parts_mut(to.cast(), lanes);
                                tile.ports[operand].offsets(tile.points.clone(), words);
                                Strip::new(to)
                            }
                            _ => {
                                arithmetic::run(warp, op, types, Sweep::new(to, from, lanes));
                                Strip::new(to)
                            }
                        }
                    };
                }
            },
        );
    }
}

/// # Safety
/// Those `lanes` must be writable.
pub(super) unsafe fn fill(start: *mut u8, ty: ElementType, lanes: Range<usize>, bits: u64) {
    // SAFETY: passed on to the caller.
    unsafe {
        match ty.size() {
            4 => lanes.for_each(|lane| *start.cast::<u32>().add(lane) = bits as u32),
            _ => lanes.for_each(|lane| *start.cast::<u64>().add(lane) = bits),
        }
    }
}

/// # Safety
/// As [`Machine::run`], for the words at `places` and `to`.
#[inline(always)]
unsafe fn look_up<W: Warp>(tile: &Tile<W>, part: Part, places: Strip, to: *mut u8) -> Strip {
    #[inline(always)]
    unsafe fn gather<T: Pod>(table: &Port, part: usize, sweep: Sweep) {
        let (last, stride) = table.table.expect("an empty table is never looked in");
        let (first, step) =
            (table.address(0).cast::<T>().wrapping_add(part), stride * table.size as isize);
        // SAFETY: no place is beyond the last.
        sweep.each(|[place]: [u64; 1]| unsafe {
            *first.byte_offset(place.min(last as u64) as isize * step)
        });
    }
    let (real, table) = (part.element.real(), &tile.ports[part.operand]);
    let packed = if real.size() < 4 { tile.formats.spare } else { to };
    // SAFETY: passed on to the caller.
    unsafe {
        let sweep = Sweep::new(packed, [places], tile.formats.lanes);
        match real.size() {
            1 => gather::<u8>(table, part.index, sweep),
            2 => gather::<u16>(table, part.index, sweep),
            4 => gather::<u32>(table, part.index, sweep),
            _ => gather::<u64>(table, part.index, sweep),
        }
        tile.formats.unpack(real, 0, Strip::new(packed), to)
    }
}
