//! Gathering along an axis.

use bytemuck::{Pod, Zeroable};
use warpmath_device::{Array, AsView, AsViewMut, Device, Element, Result};
use warpmath_runtime::cuda::{Kernel, Parameters, Source, Stream, cuda_struct, source};
use warpmath_runtime::{Backend, ElementType, Loop, LoopNest, Loops, RawView, RawViewMut, ensure};
use warpmath_simt::{Grid, ThreadPool, copy_strided};

use crate::call::{Call, Nesting, for_size};
use crate::indices::{self, INDICES, TILE_LEN, place_of};

/// Returns the parts of `a` at `indices` along `axis`, which the axes of `indices` replace.
///
/// A negative index counts from the end. It waits for the device, and an index outside the axis is a
/// `Shape` error.
#[doc(alias = "gather")]
pub fn take<T: Element, I: Element + Ord>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    indices: &(impl AsView<Elem = I> + ?Sized),
    axis: isize,
) -> Result<Array<T>> {
    let (call, a, indices) = (Call::new("take", dev), a.as_view(), indices.as_view());
    let take = Take::new(call, RawView::of(&a), RawView::of(&indices), axis)?;
    take.check_indices()?;
    take.into_array()
}

/// Writes the result of [`take`] to `out`, and does not wait. Where an index is outside the axis, `out`
/// keeps its values.
pub fn take_into<T: Element, I: Element + Ord>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    indices: &(impl AsView<Elem = I> + ?Sized),
    axis: isize,
    out: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    let (call, a, indices) = (Call::new("take_into", dev), a.as_view(), indices.as_view());
    Take::new(call, RawView::of(&a), RawView::of(&indices), axis)?
        .run(&RawViewMut::of(&mut out.as_view_mut()))
}

// The operands of the loops over the output.
const OUT: usize = 0;
const A: usize = 1;
const INDEX: usize = 2;

pub(crate) struct Take<'a> {
    call: Call<'a>,
    a: &'a RawView<'a>,
    indices: &'a RawView<'a>,
    axis: usize,
}

impl<'a> Take<'a> {
    pub fn new(
        call: Call<'a>,
        a: &'a RawView<'a>,
        indices: &'a RawView<'a>,
        axis: isize,
    ) -> Result<Self> {
        call.reads("a", a)?;
        call.reads("indices", indices)?;
        Ok(Self { call, a, indices, axis: call.axis(axis, a)? })
    }

    fn shape(&self) -> Vec<usize> {
        let shape = self.a.shape();
        [&shape[..self.axis], self.indices.shape(), &shape[self.axis + 1..]].concat()
    }

    fn check_indices(&self) -> Result<()> {
        let (Self { call, axis, .. }, len) = (self, self.a.shape()[self.axis]);
        for index in indices::range(*call, self.indices)?.into_iter().flatten() {
            ensure!(
                place_of(index, len, true) < len,
                Shape,
                "{}: `indices` has {index}; expected an index of axis {axis}, which has length {len}",
                call.routine
            );
        }
        Ok(())
    }

    pub fn into_array<T: Element>(self) -> Result<Array<T>> {
        let mut out: Array<T> = self.call.backend.output(self.call.routine, self.shape())?;
        self.run(&RawViewMut::of(&mut out.as_view_mut()))?;
        Ok(out)
    }

    pub fn run(&self, out: &RawViewMut) -> Result<()> {
        let (&Self { call, a, indices, axis }, shape) = (self, self.shape());
        call.writes("out", out, &shape)?;
        let (strides, end) = (a.layout().strides(), axis + indices.shape().len());
        let nest = &LoopNest::in_memory_order(shape.len(), |own| {
            let [of_a, of_indices] = match own {
                _ if own < axis => [strides[own], 0],
                _ if own < end => [0, indices.layout().strides()[own - axis]],
                _ => [strides[own - end + axis + 1], 0],
            };
            Loop { len: shape[own], strides: [out.layout().strides()[own], of_a, of_indices] }
        });
        let line = Loop { len: a.shape()[axis], strides: [strides[axis]] };
        match call.backend {
            Backend::Cpu(pool) => self.on_cpu(pool, nest, line, out),
            Backend::Cuda(stream) => self.on_gpu(stream, nest, line, out),
        }
    }

    fn on_cpu(
        &self,
        pool: &ThreadPool,
        nest: &LoopNest<3>,
        line: Loop<1>,
        out: &RawViewMut,
    ) -> Result<()> {
        let (Self { a, indices, .. }, strides, size) =
            (self, nest.inner().strides, out.element().size());
        let grid = Grid::new(nest.count().div_ceil(TILE_LEN), 4 * TILE_LEN);
        Ok(pool.launch_scalar(grid, &|tiles, _| {
            let mut tile = [0; TILE_LEN];
            let points = tiles.map(|tile| tile * TILE_LEN..nest.count().min((tile + 1) * TILE_LEN));
            for run in points.flat_map(|points| nest.runs(points)) {
                // One index serves a whole run along another axis.
                let tile = &mut tile[..if strides[INDEX] == 0 { 1 } else { run.len }];
                // SAFETY: the nest was made from the views, each place is within the axis, and no other
                // block has these results.
                unsafe {
                    indices::read(indices, run.offsets[INDEX], strides[INDEX], tile);
                    let places = tile.iter().map(|&index| place_of(index, line.len, true));
                    let places = (0..).zip(places).filter(|&(_, place)| place < line.len);
                    for_size!(any size, Bits => {
                        let (from, to) = (a.origin::<Bits>(), out.origin::<Bits>());
                        for (step, place) in places {
                            let from = from.offset(run.offsets[A] + step * strides[A] + place as isize * line.strides[0]);
                            let to = to.offset(run.offsets[OUT] + step * strides[OUT]);
                            match strides[INDEX] {
                                0 => copy_strided(size, (from.cast(), strides[A]), (to.cast(), strides[OUT]), run.len),
                                _ => to.write_unaligned(from.read_unaligned()),
                            }
                        }
                    })
                }
            }
        })?)
    }

    fn on_gpu(
        &self,
        stream: &Stream,
        nest: &LoopNest<3>,
        line: Loop<1>,
        out: &RawViewMut,
    ) -> Result<()> {
        let &Self { a, indices, .. } = self;
        let kernel = Gather {
            size: a.element().size(),
            index: indices.element(),
            nesting: Nesting::of(nest),
        };
        let arguments = &Arguments {
            out: out.address(),
            a: a.address(),
            indices: indices.address(),
            count: nest.count(),
            line,
            nest: nest.loops(),
        };
        let blocks = nest.count().div_ceil(kernel.threads() * Gather::ITEMS);
        // SAFETY: the nest was made from the views, and the kernel checks each index.
        unsafe { stream.launch(&kernel, blocks, arguments, &[a, indices], &[out]) }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    out: u64,
    a: u64,
    indices: u64,
    count: usize,
    line: Loop<1>,
    nest: Loops<3>,
}
cuda_struct!(Arguments { out, a, indices, count, line, nest });

#[derive(Clone, PartialEq, Eq, Hash)]
struct Gather {
    size: usize,
    index: ElementType,
    nesting: Nesting,
}

impl Gather {
    /// The elements that a thread has under way.
    const ITEMS: usize = 4;
}

impl Kernel for Gather {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[INDICES, source!("take.cu")];
    const STARTS_EARLY: bool = true;

    fn name(&self) -> String {
        "take".into()
    }

    fn parameters(&self) -> Parameters {
        (self.nesting.parameters().element("Stored", self.index))
            .int("SIZE", self.size)
            .int("ITEMS", Self::ITEMS)
            .layout::<Arguments>("Arguments")
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() -> Result<()> {
    warpmath_runtime::cuda::compile_for_every_architecture(&Gather {
        size: 16,
        index: ElementType::U8,
        nesting: Nesting::EXAMPLE,
    })
}
