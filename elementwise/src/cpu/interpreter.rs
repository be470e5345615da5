//! The interpreter, which runs each step of a program for all lanes of a tile.

mod allocation;
mod arithmetic;
mod formats;
mod register;

use std::ops::Range;

use bytemuck::Pod;
use warpmath_runtime::ElementType;
use warpmath_simt::Warp;

use super::cursor::OperandCursor;
use super::prefetcher::Prefetcher;
use super::scratch::Scratch;
use crate::program::{ElementPart, Op};
pub(super) use allocation::RegisterAllocation;
pub(super) use arithmetic::{partial_reduce, with_type};
pub(super) use formats::Converter;
use register::UNIFORM_BYTES;
pub(super) use register::{LANE_MULTIPLE, LaneLoop, PARTIAL_REDUCTION, VirtualRegister};

/// The size of the widest word, for which every virtual register has room.
pub(super) const WORD_BYTES: usize = 8;

/// A step that has work to do for each tile.
#[derive(Clone, Copy)]
struct Instruction {
    id: usize,
    op: Op,
    /// The types of the last argument and of the result.
    types: [ElementType; 2],
    arguments: [usize; 3],
}

/// The inputs of one tile.
pub(super) struct TileInputs<'a, W> {
    pub converter: Converter<W>,
    pub points: Range<usize>,
    pub cursors: &'a [OperandCursor],
    /// The packed elements of each operand that is loaded, or the words of two states.
    pub inputs: &'a [VirtualRegister],
}

pub(super) struct Interpreter {
    instructions: Vec<Instruction>,
    /// Where each step writes.
    destinations: Vec<*mut u8>,
    /// Where the result of each step is. A step that changes nothing leaves it at its argument.
    values: Vec<VirtualRegister>,
}

impl Interpreter {
    /// Takes its registers from `scratch`, and fills the uniform ones.
    pub fn new(
        allocation: &RegisterAllocation,
        scalars: &[u64],
        lanes: usize,
        scratch: &mut Scratch,
    ) -> Self {
        let steps = &allocation.program.steps;
        let registers = scratch.take(allocation.registers * lanes * WORD_BYTES);
        let destination = |destination: &Option<usize>| {
            registers.wrapping_add(destination.unwrap_or(0) * lanes * WORD_BYTES)
        };
        let destinations = allocation.assigned.iter().map(destination).collect();
        let (mut instructions, mut values) = (Vec::new(), vec![VirtualRegister::NONE; steps.len()]);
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
            values[id] = VirtualRegister::uniform(scratch.take(UNIFORM_BYTES));
            // SAFETY: the lanes fill exactly the bytes just taken from the scratch.
            unsafe { fill(values[id].start, step.ty, 0..UNIFORM_BYTES / step.ty.size(), bits) };
        }
        Self { instructions, destinations, values }
    }

    #[inline(always)]
    pub fn value(&self, step: usize) -> VirtualRegister {
        self.values[step]
    }

    /// Makes `step` write at `to`, and returns where it wrote before.
    #[inline(always)]
    pub fn redirect(&mut self, step: usize, to: *mut u8) -> *mut u8 {
        std::mem::replace(&mut self.destinations[step], to)
    }

    /// Runs every step for the tile, and advances `prefetcher` before each.
    ///
    /// # Safety
    /// The scratch must still exist. The tile's lanes must fit the registers, and be readable in
    /// its inputs. They must be a multiple of [`LANE_MULTIPLE`], or whole groups if the program
    /// only combines states.
    pub unsafe fn run<W: Warp>(&mut self, tile: &TileInputs<W>, prefetcher: &mut Prefetcher) {
        let Converter { warp, lanes, spare } = tile.converter;
        warp.codelet(
            #[inline(always)]
            || {
                for &Instruction { id, op, types, arguments: [a, b, c] } in &self.instructions {
                    prefetcher.advance();
                    let (to, from) =
                        (self.destinations[id], [self.values[a], self.values[b], self.values[c]]);
                    // SAFETY: the caller has promised the lanes of the inputs and of the registers,
                    // and the allocation gives no step the register of one of its arguments.
                    self.values[id] = unsafe {
                        match op {
                            Op::Reinterpret => from[0],
                            Op::State(word) => tile.inputs[word],
                            Op::Load(ElementPart { operand, element, index }) => {
                                tile.converter.unpack(element, index, tile.inputs[operand], to)
                            }
                            Op::Lookup(part) => look_up(tile, part, from[0], to),
                            Op::Narrow(real) => {
                                let packed = tile.converter.pack(real, [from[0]; 2], spare);
                                tile.converter.unpack(real, 0, VirtualRegister::new(packed), to)
                            }
                            Op::Offset(operand) => {
                                let words = std::slice::from_raw_parts_mut(to.cast(), lanes);
                                tile.cursors[operand].offsets(tile.points.clone(), words);
                                VirtualRegister::new(to)
                            }
                            _ => {
                                arithmetic::run(warp, op, types, LaneLoop::new(to, from, lanes));
                                VirtualRegister::new(to)
                            }
                        }
                    };
                }
            },
        );
    }
}

/// Gives the `lanes` at `start` a word with these `bits`.
///
/// # Safety
/// The `lanes` must be writable as words of type `ty`.
pub(super) unsafe fn fill(start: *mut u8, ty: ElementType, lanes: Range<usize>, bits: u64) {
    // SAFETY: each arm writes only those lanes, with the width of `ty`.
    unsafe {
        match ty.size() {
            4 => lanes.for_each(|lane| *start.cast::<u32>().add(lane) = bits as u32),
            _ => lanes.for_each(|lane| *start.cast::<u64>().add(lane) = bits),
        }
    }
}

/// Runs [`Op::Lookup`].
///
/// # Safety
/// The tile's lanes must be readable in `indices`, and writable at `to` and in its spare scratch.
/// The operand must be a table of the part's type.
#[inline(always)]
unsafe fn look_up<W: Warp>(
    tile: &TileInputs<W>,
    part: ElementPart,
    indices: VirtualRegister,
    to: *mut u8,
) -> VirtualRegister {
    /// # Safety
    /// `T` must have the size of one part of the table's entries.
    #[inline(always)]
    unsafe fn gather<T: Pod>(table: &OperandCursor, part: usize, lane_loop: LaneLoop) {
        let (last, stride) = table.table.expect("an empty table is never looked in");
        let (first, step) =
            (table.address(0).cast::<T>().wrapping_add(part), stride * table.size as isize);
        // SAFETY: the index is clamped to the table's last entry.
        lane_loop.each(|[index]: [u64; 1]| unsafe {
            *first.byte_offset(index.min(last as u64) as isize * step)
        });
    }
    let (real, table) = (part.element.real(), &tile.cursors[part.operand]);
    let packed = if real.size() < 4 { tile.converter.spare } else { to };
    // SAFETY: each arm gathers parts of the table's own size, into a register or the spare scratch.
    unsafe {
        let lane_loop = LaneLoop::new(packed, [indices], tile.converter.lanes);
        match real.size() {
            1 => gather::<u8>(table, part.index, lane_loop),
            2 => gather::<u16>(table, part.index, lane_loop),
            4 => gather::<u32>(table, part.index, lane_loop),
            _ => gather::<u64>(table, part.index, lane_loop),
        }
        tile.converter.unpack(real, 0, VirtualRegister::new(packed), to)
    }
}
