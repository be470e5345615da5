//! Compaction by a mask: the places where it is not zero are listed, and then taken.

use bytemuck::{Pod, Zeroable};
use warpmath_device::{Array, AsView, AsViewMut, Device, Element, Result};
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, Source, Stream, TASK_GRAPH, WARP, cuda_struct, source,
};
use warpmath_runtime::{
    Backend, ElementType, IntoTyped, LoopNest, Loops, Purpose, RawArray, RawView, RawViewMut,
    memory,
};
use warpmath_simt::{Global, Grid, ThreadPool};

use crate::call::{Call, Nesting, for_size};
use crate::order::{ORDER, Order};
use crate::take::Take;

/// Returns the row-major indices at which `mask` is not zero. It waits for the device.
#[doc(alias = "nonzero")]
pub fn flatnonzero<M: Element + PartialOrd>(
    dev: &impl Device,
    mask: &(impl AsView<Elem = M> + ?Sized),
) -> Result<Array<i64>> {
    let call = Call::new("flatnonzero", dev);
    let (places, count) = list(call, RawView::of(&mask.as_view()))?;
    let found = &places.reinterpret(0, ElementType::I64, count);
    RawArray::copy_of(call.routine, call.backend, found, Purpose::Output).map(RawArray::into_typed)
}

/// Returns the parts of `a` along `axis` at which `mask` is not zero. It waits for the device.
///
/// The mask is a vector as long as that axis.
#[doc(alias = "copy_if")]
pub fn compress<M: Element + PartialOrd, T: Element>(
    dev: &impl Device,
    mask: &(impl AsView<Elem = M> + ?Sized),
    a: &(impl AsView<Elem = T> + ?Sized),
    axis: isize,
) -> Result<Array<T>> {
    let (call, mask, a) = (Call::new("compress", dev), mask.as_view(), a.as_view());
    let (mask, a) = (RawView::of(&mask), RawView::of(&a));
    checked_axis(call, mask, a, axis)?;
    let (places, count) = list(call, mask)?;
    Take::new(call, a, &places.reinterpret(0, ElementType::I64, count), axis)?.into_array()
}

/// Writes the result of [`compress`] to the start of `out`, and its length to `count`, which has no axes.
///
/// It does not wait. `out` may have any length along `axis`: it gets as many parts as fit, and keeps its
/// values after them.
pub fn compress_into<M: Element + PartialOrd, T: Element>(
    dev: &impl Device,
    mask: &(impl AsView<Elem = M> + ?Sized),
    a: &(impl AsView<Elem = T> + ?Sized),
    axis: isize,
    out: &mut (impl AsViewMut<Elem = T> + ?Sized),
    count: &mut (impl AsViewMut<Elem = i64> + ?Sized),
) -> Result<()> {
    let (call, mask, a) = (Call::new("compress_into", dev), mask.as_view(), a.as_view());
    let outputs =
        [&RawViewMut::inside(out.as_view_mut()), &RawViewMut::inside(count.as_view_mut())];
    as_many_as_fit(call, RawView::of(&mask), RawView::of(&a), axis, outputs)
}

fn as_many_as_fit(
    call: Call,
    mask: &RawView,
    a: &RawView,
    axis: isize,
    [out, count]: [&RawViewMut; 2],
) -> Result<()> {
    let (own, mut shape) = (checked_axis(call, mask, a, axis)?, a.shape().to_vec());
    shape[own] = out.shape().get(own).copied().unwrap_or(shape[own]);
    call.writes("out", out, &shape)?;
    call.writes("count", count, &[])?;
    let mut places = call.workspace(ElementType::I64, &[shape[own]])?;
    call.fill(&mut places.view_mut(), i64::MAX)?;
    Listing::new(call, mask).run(&places.view_mut(), count)?;
    Take::new(call, a, &places.view(), axis)?.run(out)
}

fn checked_axis(call: Call, mask: &RawView, a: &RawView, axis: isize) -> Result<usize> {
    call.reads("mask", mask)?;
    call.reads("a", a)?;
    let axis = call.axis(axis, a)?;
    call.check_shape("mask", mask, &[a.shape()[axis]]).map(|()| axis)
}

/// An array that starts with the places of `mask`, and their number.
fn list(call: Call, mask: &RawView) -> Result<(RawArray, usize)> {
    call.reads("mask", mask)?;
    let mut places = call.workspace(ElementType::I64, &[mask.layout().count()])?;
    let count: i64 = call.backend.fetch_one(call.routine, |count| {
        Listing::new(call, mask).run(&places.view_mut(), &count)
    })?;
    Ok((places, count as usize))
}

struct Listing<'a> {
    call: Call<'a>,
    mask: &'a RawView<'a>,
    order: Order,
    nest: LoopNest<1>,
}

impl<'a> Listing<'a> {
    /// The entries of the mask that a block takes on the CPU.
    const BLOCK_LEN: usize = 4096;

    fn new(call: Call<'a>, mask: &'a RawView<'a>) -> Self {
        Self {
            call,
            mask,
            order: Order::of(mask.element()),
            nest: LoopNest::row_major([mask.layout()]),
        }
    }

    /// Writes as many places as fit a dense vector of `i64`, and the `count` of all.
    fn run(&self, places: &RawViewMut, count: &RawViewMut) -> Result<()> {
        match self.call.backend {
            Backend::Cpu(pool) => self.on_cpu(pool, places, count),
            Backend::Cuda(stream) => self.on_gpu(stream, places, count),
        }
    }

    /// Calls `visit` with each index of a block, and whether the mask is set there.
    #[inline(always)]
    fn for_each(&self, block: usize, mut visit: impl FnMut(usize, bool)) {
        let (mut index, stride) = (block * Self::BLOCK_LEN, self.nest.inner().strides[0]);
        for run in self.nest.runs(index..self.nest.count().min(index + Self::BLOCK_LEN)) {
            for_size!(real self.order.size, Bits => {
                let first = self.mask.origin::<Bits>().offset(run.offsets[0]);
                for step in 0..run.len {
                    // SAFETY: the nest was made from the mask.
                    let bits = unsafe { *first.offset(step as isize * stride) };
                    visit(index + step, !self.order.is_zero(Into::<u64>::into(bits)));
                }
            });
            index += run.len;
        }
    }

    fn on_cpu(&self, pool: &ThreadPool, places: &RawViewMut, count: &RawViewMut) -> Result<()> {
        let blocks = self.nest.count().div_ceil(Self::BLOCK_LEN);
        let (grid, mut starts) = (
            Grid::new(blocks, Self::BLOCK_LEN),
            memory::zeros::<usize>(self.call.routine, blocks)?,
        );
        let counts = Global::new(starts.as_mut_ptr());
        pool.launch_scalar(grid, &|blocks, _| {
            for block in blocks {
                let mut count = 0;
                self.for_each(block, |_, is_set| count += usize::from(is_set));
                // SAFETY: no other block has this count.
                unsafe { *counts.add(block) = count };
            }
        })?;
        let total =
            starts.iter_mut().fold(0, |total, start| total + std::mem::replace(start, total));
        // SAFETY: the count is one acquired `i64`.
        unsafe { *count.origin::<i64>().add(0) = total as i64 };
        Ok(pool.launch_scalar(grid, &|blocks, _| {
            let mut found = [0; Self::BLOCK_LEN];
            for block in blocks {
                let mut len = 0;
                // Writing every index saves a branch that cannot be predicted.
                self.for_each(block, |index, is_set| {
                    found[len % Self::BLOCK_LEN] = index as i64;
                    len += usize::from(is_set);
                });
                let fitting = len.min(places.shape()[0].saturating_sub(starts[block]));
                let to = places.origin::<i64>().add(starts[block]);
                // SAFETY: these places fit the vector, and the counts give them to this block alone.
                unsafe { to.copy_from_nonoverlapping(found.as_ptr(), fitting) };
            }
        })?)
    }

    fn on_gpu(&self, stream: &Stream, places: &RawViewMut, count: &RawViewMut) -> Result<()> {
        let kernel = List { order: self.order, nesting: Nesting::of(&self.nest) };
        let tiles = self.nest.count().div_ceil(kernel.threads() * List::ITEMS).max(1);
        let mut counters = self.call.zeros(ElementType::U64, &[1 + tiles])?;
        let counters = &counters.view_mut();
        let arguments = &Arguments {
            mask: self.mask.address(),
            places: places.address(),
            count: count.address(),
            counters: counters.address(),
            len: self.nest.count(),
            room: places.shape()[0],
            nest: self.nest.loops(),
        };
        // SAFETY: the nest was made from the mask, and the kernel writes only the places that it has room for.
        unsafe {
            stream.launch(&kernel, tiles, arguments, &[self.mask], &[places, count, counters])
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    mask: u64,
    places: u64,
    count: u64,
    counters: u64,
    len: usize,
    room: usize,
    nest: Loops<1>,
}
cuda_struct!(Arguments { mask, places, count, counters, len, room, nest });

#[derive(Clone, PartialEq, Eq, Hash)]
struct List {
    order: Order,
    nesting: Nesting,
}

impl List {
    /// The entries of the mask that a thread takes.
    const ITEMS: usize = 32;
}

impl Kernel for List {
    type Arguments = Arguments;
    const SOURCES: &[Source] =
        &[REDUCE, TASK_GRAPH, source!("look_back.cuh"), ORDER, source!("compress.cu")];

    fn name(&self) -> String {
        "flatnonzero".into()
    }

    fn parameters(&self) -> Parameters {
        self.order
            .declare(self.nesting.parameters())
            .int("ITEMS", Self::ITEMS)
            .layout::<Arguments>("Arguments")
    }

    fn threads(&self) -> usize {
        512
    }

    fn shared_bytes(&self) -> usize {
        size_of::<u64>() + self.threads() / WARP * size_of::<u32>()
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() -> Result<()> {
    warpmath_runtime::cuda::compile_for_every_architecture(&List {
        order: Order::of(ElementType::F32),
        nesting: Nesting::EXAMPLE,
    })
}
