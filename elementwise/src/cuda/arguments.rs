//! What changes from call to call, as a list of words: the Rust side of `arguments.cuh`.

use bytemuck::{Pod, Zeroable};
use warpmath_device::{AsView, Result};
use warpmath_runtime::cuda::{Kernel, Parameters, Stream};
use warpmath_runtime::{Purpose, RawArray, RawView};

use crate::plan::{Fold, Memory, Pass, Space};

/// A longer list goes through memory, since every launch pays for the size of its arguments.
const INLINE_WORDS: usize = 96;
/// An operand's address, its stride between chunks or in its table, and that table's last place.
const HEAD_WORDS: usize = 3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Arguments {
    lines: usize,
    len: usize,
    chunk: usize,
    chunks: usize,
    team_bits: usize,
    spilled: u64,
    words: [u64; INLINE_WORDS],
}

impl Arguments {
    pub fn new(space: &Space, fold: Option<&Fold>) -> Self {
        let [chunk, chunks, team] =
            fold.map_or([1; 3], |fold| [fold.cut.chunk, fold.chunks, fold.cut.team]);
        let team_bits = team.ilog2() as usize;
        Self { lines: space.lines(), len: space.len(), chunk, chunks, team_bits, ..Self::zeroed() }
    }
}

/// The list has the scalars, the length of each loop, and then each operand's head and strides.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Packing {
    pub scalars: usize,
    pub operands: usize,
    /// The loops along a line, which come first, and those over the lines.
    pub depths: [usize; 2],
}

impl Packing {
    fn spills(self) -> bool {
        let loops = self.depths[0] + self.depths[1];
        self.scalars + loops + self.operands * (HEAD_WORDS + loops) > INLINE_WORDS
    }

    pub fn parameters(self) -> Parameters {
        Parameters::new()
            .int("SCALARS", self.scalars)
            .int("SWEPT_LOOPS", self.depths[0])
            .int("KEPT_LOOPS", self.depths[1])
            .int("INLINE_WORDS", INLINE_WORDS)
            .flag("SPILLS", self.spills())
    }
}

pub(super) struct Words<'a> {
    pass: &'a Pass<'a>,
    pub packing: Packing,
    words: Vec<u64>,
}

/// A loop has the strides of its fastest axis.
struct Loop {
    len: usize,
    axis: Option<usize>,
}

/// At least one loop, with the fastest first, and with axes merged where all operands allow it.
fn loops(pass: &Pass, axes: &[usize]) -> Vec<Loop> {
    let mut loops: Vec<Loop> = Vec::new();
    for &axis in axes.iter().rev() {
        let continues = |inner: usize, len: usize| {
            let mut strides = pass.operands.iter().map(|operand| operand.strides);
            strides.all(|strides| strides[inner].wrapping_mul(len as isize) == strides[axis])
        };
        match loops.last_mut() {
            Some(Loop { len, axis: Some(inner) }) if continues(*inner, *len) => {
                *len *= pass.space.shape[axis]
            }
            _ => loops.push(Loop { len: pass.space.shape[axis], axis: Some(axis) }),
        }
    }
    loops.resize_with(loops.len().max(1), || Loop { len: 1, axis: None });
    loops
}

impl<'a> Words<'a> {
    pub fn new(pass: &'a Pass<'a>) -> Self {
        let [swept, kept] = [&pass.space.swept, &pass.space.kept].map(|axes| loops(pass, axes));
        let loops = || swept.iter().chain(&kept);
        let mut words = pass.scalars.to_vec();
        words.extend(loops().map(|each| each.len as u64));
        for operand in &pass.operands {
            let (last, stride) = operand.table().unwrap_or((0, operand.chunk_stride));
            words.extend([operand.view().map_or(0, RawView::address), stride as u64, last as u64]);
            words.extend(
                loops().map(|each| each.axis.map_or(0, |axis| operand.strides[axis] as u64)),
            );
        }
        let depths = [swept.len(), kept.len()];
        let packing =
            Packing { scalars: pass.scalars.len(), operands: pass.operands.len(), depths };
        Self { pass, packing, words }
    }

    pub fn launch(
        &self,
        stream: &Stream,
        kernel: &impl Kernel<Arguments = Arguments>,
        blocks: usize,
        mut arguments: Arguments,
    ) -> Result<()> {
        let Pass { routine, backend, ref operands, .. } = *self.pass;
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        let (array, spilled);
        if self.packing.spills() {
            let on_host = self.words.as_view();
            array = RawArray::copy_of(routine, backend, RawView::of(&on_host), Purpose::Workspace)?;
            spilled = array.view();
            arguments.spilled = spilled.address();
            inputs.push(&spilled);
        } else {
            arguments.words[..self.words.len()].copy_from_slice(&self.words);
        }
        for operand in operands {
            match operand.memory {
                Memory::Input(view) | Memory::Table(view) => inputs.push(view),
                Memory::Output(view) => outputs.push(view),
                Memory::None => {}
            }
        }
        // SAFETY: the kernel reaches only the points of the pass, and stores only to outputs.
        unsafe { stream.launch(kernel, blocks, &arguments, &inputs, &outputs) }
    }
}
