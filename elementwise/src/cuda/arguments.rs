//! What changes from call to call, as a list of words: the Rust side of `arguments.cuh`.

use bytemuck::{Pod, Zeroable};
use warpmath_device::{AsView, Result};
use warpmath_runtime::cuda::{Kernel, Parameters, Stream, cuda_struct};
use warpmath_runtime::{Purpose, RawArray, RawView};

use super::tuning::INLINE_WORDS;
use crate::ShortVec;
use crate::plan::{Fold, IterationSpace, Memory, Pass};

/// The words before an operand's strides: its address, its stride between chunks or in its table,
/// and that table's last index.
const HEAD_WORDS: usize = 3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Arguments {
    header: Header,
    /// A kernel takes only those that it uses.
    words: [u64; INLINE_WORDS],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Header {
    lines: usize,
    len: usize,
    chunk: usize,
    chunks: usize,
    /// The base-2 logarithm of the lanes that share a chunk.
    group_bits: usize,
    /// The address of the words, if they are too many for `words`.
    spilled: u64,
    /// The addresses of the scratch in which the blocks join a grand total.
    pub counter: u64,
    pub partials: u64,
}
cuda_struct!(Header { lines, len, chunk, chunks, group_bits, spilled, counter, partials });

impl Header {
    pub fn new(space: &IterationSpace, fold: Option<&Fold>) -> Self {
        let [chunk, chunks, lanes] =
            fold.map_or([1; 3], |fold| [fold.chunking.chunk, fold.chunks, fold.chunking.lanes]);
        let group_bits = lanes.ilog2() as usize;
        Self { lines: space.lines(), len: space.len(), chunk, chunks, group_bits, ..Self::zeroed() }
    }
}

/// The list has the scalars, the length of each loop, and then each operand's head and strides.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ArgumentLayout {
    pub scalars: usize,
    pub operands: usize,
    /// The numbers of loops along a line, which come first, and of those over the lines.
    pub depths: [usize; 2],
}

impl ArgumentLayout {
    fn words(self) -> usize {
        let loops = self.depths[0] + self.depths[1];
        self.scalars + loops + self.operands * (HEAD_WORDS + loops)
    }

    fn spills(self) -> bool {
        self.words() > INLINE_WORDS
    }

    /// The words in a kernel's arguments. C++ has no empty arrays.
    fn inline_words(self) -> usize {
        if self.spills() { 1 } else { self.words() }
    }

    pub fn argument_bytes(self) -> usize {
        size_of::<Header>() + self.inline_words() * size_of::<u64>()
    }

    pub fn parameters(self) -> Parameters {
        Parameters::new()
            .int("SCALARS", self.scalars)
            .int("LINE_LOOPS", self.depths[0])
            .int("BATCH_LOOPS", self.depths[1])
            .int("HEAD_WORDS", HEAD_WORDS)
            .layout::<Header>("Header")
            .int("INLINE_WORDS", self.inline_words())
            .flag("SPILLS", self.spills())
    }
}

/// The list of words for one pass.
pub(super) struct ArgumentList<'a> {
    pass: &'a Pass<'a>,
    pub layout: ArgumentLayout,
    words: ShortVec<u64, 24>,
}

/// A loop has the strides of its fastest axis.
struct Loop {
    len: usize,
    axis: Option<usize>,
}

/// The loops over `axes`: at least one, with the fastest first, and with axes merged where all
/// operands allow it.
fn loops(pass: &Pass, axes: &[usize]) -> ShortVec<Loop> {
    let mut loops = ShortVec::new();
    for &axis in axes.iter().rev() {
        let continues = |inner: usize, len: usize| {
            let mut strides = pass.operands().iter().map(|operand| operand.strides);
            strides.all(|strides| strides[inner].wrapping_mul(len as isize) == strides[axis])
        };
        match loops.last_mut() {
            Some(Loop { len, axis: Some(inner) }) if continues(*inner, *len) => {
                *len *= pass.space().shape[axis]
            }
            _ => loops.push(Loop { len: pass.space().shape[axis], axis: Some(axis) }),
        }
    }
    loops.resize_with(loops.len().max(1), || Loop { len: 1, axis: None });
    loops
}

impl<'a> ArgumentList<'a> {
    pub fn new(pass: &'a Pass<'a>) -> Self {
        let [line_axes, batch_axes] =
            [&pass.space().line_axes, &pass.space().batch_axes].map(|axes| loops(pass, axes));
        let loops = || line_axes.iter().chain(&batch_axes);
        let mut words = ShortVec::new();
        words.extend_from_slice(pass.scalars());
        words.extend(loops().map(|each| each.len as u64));
        for operand in pass.operands() {
            let (last, stride) = operand.table().unwrap_or((0, operand.chunk_stride));
            words.extend([operand.view().map_or(0, RawView::address), stride as u64, last as u64]);
            words.extend(
                loops().map(|each| each.axis.map_or(0, |axis| operand.strides[axis] as u64)),
            );
        }
        let depths = [line_axes.len(), batch_axes.len()];
        let layout = ArgumentLayout {
            scalars: pass.scalars().len(),
            operands: pass.operands().len(),
            depths,
        };
        Self { pass, layout, words }
    }

    /// # Safety
    /// `kernel` must have been made from this pass and its layout. With `blocks` and `header` it
    /// must reach only elements of the pass's operands, and store only to its outputs.
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        kernel: &impl Kernel<Arguments = Arguments>,
        blocks: usize,
        header: Header,
    ) -> Result<()> {
        let mut arguments = Arguments { header, words: [0; INLINE_WORDS] };
        let (routine, backend, operands) =
            (self.pass.routine(), self.pass.backend(), self.pass.operands());
        let (array, spilled);
        let (mut inputs, mut outputs) = (ShortVec::<_>::new(), ShortVec::<_>::new());
        if self.layout.spills() {
            let on_host = self.words[..].as_view();
            array = RawArray::copy_of(routine, backend, RawView::of(&on_host), Purpose::Workspace)?;
            spilled = array.view();
            arguments.header.spilled = spilled.address();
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
        // SAFETY: the kernel reaches only the pass's operands and the spilled words, all listed
        // here.
        unsafe { stream.launch(kernel, blocks, &arguments, &inputs, &outputs) }
    }
}
