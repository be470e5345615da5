//! Arrays of indices, of any integer type.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::ElementType::{I8, I16, I32, I64, U8, U16, U32, U64};
use warpmath_runtime::cuda::{Kernel, Parameters, REDUCE, Source, cuda_struct, source};
use warpmath_runtime::{Backend, ElementType, LoopNest, Loops, RawView, host_vec};

use crate::call::{Call, Nesting};

pub(crate) const INDICES: Source = source!("indices.cuh");
/// The indices that the CPU converts at a time.
pub(crate) const TILE_LEN: usize = 512;

/// Reads indices that are `stride` apart. One of `u64` that is too large becomes `i64::MAX`.
///
/// # Safety
/// `indices` must be in host memory, and have as many as `to` from `offset` on.
#[inline(always)]
pub(crate) unsafe fn read(indices: &RawView, offset: isize, stride: isize, to: &mut [i64]) {
    macro_rules! each {
        ($($variant:ident $index:ty),*) => {
            match indices.element() {
                $($variant => {
                    let first = indices.origin::<$index>().offset(offset);
                    for (number, to) in to.iter_mut().enumerate() {
                        // SAFETY: the caller vouches for the index.
                        let index = unsafe { *first.offset(number as isize * stride) };
                        *to = i128::from(index).min(i64::MAX.into()) as i64;
                    }
                })*
                other => unreachable!("{other} is no integer"),
            }
        };
    }
    each!(I8 i8, U8 u8, I16 i16, U16 u16, I32 i32, U32 u32, I64 i64, U64 u64)
}

/// The place of `index` in an axis of `len`, or `len` if it has none. A negative one counts from the end if it `wraps`.
#[inline(always)]
pub(crate) fn place_of(index: i64, len: usize, wraps: bool) -> usize {
    let place = if index < 0 && wraps { index + len as i64 } else { index };
    place.cast_unsigned().min(len as u64) as usize
}

/// The least and the greatest of some acquired indices, if there are any. It waits for the device.
pub(crate) fn range(call: Call, indices: &RawView) -> Result<Option<[i64; 2]>> {
    let nest = LoopNest::elementwise([indices.layout()]);
    let stream = match call.backend {
        _ if nest.count() == 0 => return Ok(None),
        Backend::Cpu(_) => return Ok(Some(range_on_cpu(indices, &nest))),
        Backend::Cuda(stream) => stream,
    };
    let mut ends = call.zeros(U64, &[2])?;
    let (kernel, to) =
        (Range { index: indices.element(), nesting: Nesting::of(&nest) }, ends.view_mut());
    let blocks =
        nest.count().div_ceil(8 * kernel.threads()).min(8 * stream.properties().multiprocessors);
    let arguments = &Arguments {
        indices: indices.address(),
        ends: to.address(),
        count: nest.count(),
        blocks,
        nest: nest.loops(),
    };
    // SAFETY: the kernel reads the indices, and writes the two words.
    unsafe { stream.launch(&kernel, blocks, arguments, &[indices], &[&to]) }?;
    let words: Vec<u64> =
        host_vec(call.routine, &[2], |host| call.backend.copy(call.routine, to.view(), host))?;
    Ok(Some([!words[0], words[1]].map(|word| word.cast_signed() ^ i64::MIN)))
}

fn range_on_cpu(indices: &RawView, nest: &LoopNest<1>) -> [i64; 2] {
    let (mut ends, mut tile) = ([i64::MAX, i64::MIN], [0; TILE_LEN]);
    for first in (0..nest.count()).step_by(TILE_LEN) {
        for run in nest.runs(first..nest.count().min(first + TILE_LEN)) {
            // SAFETY: the nest was made from the indices.
            unsafe { read(indices, run.offsets[0], nest.inner().strides[0], &mut tile[..run.len]) };
            ends = tile[..run.len]
                .iter()
                .fold(ends, |[least, greatest], &own| [least.min(own), greatest.max(own)]);
        }
    }
    ends
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    indices: u64,
    ends: u64,
    count: usize,
    blocks: usize,
    nest: Loops<1>,
}
cuda_struct!(Arguments { indices, ends, count, blocks, nest });

#[derive(Clone, PartialEq, Eq, Hash)]
struct Range {
    index: ElementType,
    nesting: Nesting,
}

impl Kernel for Range {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[REDUCE, INDICES, source!("indices.cu")];

    fn name(&self) -> String {
        "range_of_indices".into()
    }

    fn parameters(&self) -> Parameters {
        self.nesting.parameters().element("Stored", self.index).layout::<Arguments>("Arguments")
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() -> Result<()> {
    warpmath_runtime::cuda::compile_for_every_architecture(&Range {
        index: U64,
        nesting: Nesting::EXAMPLE,
    })
}
