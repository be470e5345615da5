//! Binary search in a sorted vector.

use bytemuck::{Pod, Zeroable};
use warpmath_device::{Array, AsView, AsViewMut, Device, Element, Result};
use warpmath_runtime::cuda::{Kernel, Parameters, Source, cuda_struct, source};
use warpmath_runtime::{Backend, FROM, Loop, LoopNest, Loops, RawView, RawViewMut, TO};
use warpmath_simt::{Grid, ThreadPool};

use crate::call::{Call, Nesting, for_size};
use crate::order::{ORDER, Order};

/// Where [`searchsorted`] puts a value among those that equal it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Side {
    /// Before them, so that the result counts the smaller values.
    #[default]
    Left,
    /// After them.
    Right,
}

/// Returns the index at which each of `values` would keep the vector `sorted` in order.
///
/// The order is that of [`argsort`](crate::argsort). If the vector is not in that order, the results are
/// still from 0 to its length.
#[doc(alias = "lower_bound")]
pub fn searchsorted<T: Element + PartialOrd>(
    dev: &impl Device,
    sorted: &(impl AsView<Elem = T> + ?Sized),
    values: &(impl AsView<Elem = T> + ?Sized),
    side: Side,
) -> Result<Array<i64>> {
    let (call, sorted, values) =
        (Call::new("searchsorted", dev), sorted.as_view(), values.as_view());
    let mut out: Array<i64> = call.backend.output(call.routine, values.shape())?;
    search(
        call,
        RawView::of(&sorted),
        RawView::of(&values),
        side,
        &RawViewMut::of(&mut out.as_view_mut()),
    )?;
    Ok(out)
}

/// Writes the result of [`searchsorted`] to `out`.
pub fn searchsorted_into<T: Element + PartialOrd>(
    dev: &impl Device,
    sorted: &(impl AsView<Elem = T> + ?Sized),
    values: &(impl AsView<Elem = T> + ?Sized),
    side: Side,
    out: &mut (impl AsViewMut<Elem = i64> + ?Sized),
) -> Result<()> {
    let (call, sorted, values) =
        (Call::new("searchsorted_into", dev), sorted.as_view(), values.as_view());
    search(
        call,
        RawView::of(&sorted),
        RawView::of(&values),
        side,
        &RawViewMut::of(&mut out.as_view_mut()),
    )
}

fn search(
    call: Call,
    sorted: &RawView,
    values: &RawView,
    side: Side,
    out: &RawViewMut,
) -> Result<()> {
    call.reads("sorted", sorted)?;
    call.reads("values", values)?;
    call.writes("out", out, values.shape())?;
    let line =
        Loop { len: call.vector_len("sorted", sorted)?, strides: [sorted.layout().strides()[0]] };
    let nest = LoopNest::elementwise([out.layout(), values.layout()]);
    let kernel = Search { order: Order::of(sorted.element()), side, nesting: Nesting::of(&nest) };
    match call.backend {
        Backend::Cpu(pool) => {
            for_size!(real kernel.order.size, Bits => kernel.on_cpu::<Bits>(pool, [sorted, values], &nest, out))
        }
        Backend::Cuda(stream) => {
            let [sorted_at, values_at, out_at] = [sorted, values, out.view()].map(RawView::address);
            let (count, nest) = (nest.count(), nest.loops());
            let arguments =
                &Arguments { sorted: sorted_at, values: values_at, out: out_at, count, line, nest };
            // SAFETY: the nest was made from the views, and a search stays within its vector.
            unsafe {
                stream.launch(
                    &kernel,
                    count.div_ceil(kernel.threads()),
                    arguments,
                    &[sorted, values],
                    &[out],
                )
            }
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    sorted: u64,
    values: u64,
    out: u64,
    count: usize,
    line: Loop<1>,
    nest: Loops<2>,
}
cuda_struct!(Arguments { sorted, values, out, count, line, nest });

#[derive(Clone, PartialEq, Eq, Hash)]
struct Search {
    order: Order,
    side: Side,
    nesting: Nesting,
}

impl Search {
    /// The searches that advance together on the CPU, so that their loads overlap.
    const TOGETHER: usize = 16;

    fn on_cpu<Bits: Copy + Into<u64>>(
        &self,
        pool: &ThreadPool,
        [sorted, values]: [&RawView; 2],
        nest: &LoopNest<2>,
        out: &RawViewMut,
    ) -> Result<()> {
        let (len, stride, is_right) =
            (sorted.shape()[0], sorted.layout().strides()[0], self.side == Side::Right);
        let cycles = 6 * Self::TOGETHER * (2 + len.max(1).ilog2() as usize);
        Ok(pool.launch_scalar(
            Grid::new(nest.count().div_ceil(Self::TOGETHER), cycles),
            &|blocks, _| {
                // SAFETY: the nest was made from the views, a search stays within its vector, and no other block
                // has these results.
                unsafe {
                    let key_at = |view: &RawView, offset| {
                        self.order.tying_key((*view.origin::<Bits>().offset(offset)).into())
                    };
                    for first in blocks.map(|block| block * Self::TOGETHER) {
                        let points =
                            || nest.iterations(first..nest.count().min(first + Self::TOGETHER));
                        let (mut keys, mut places, mut left) =
                            ([0; Self::TOGETHER], [0; Self::TOGETHER], len);
                        keys.iter_mut()
                            .zip(points())
                            .for_each(|(key, offsets)| *key = key_at(values, offsets[FROM]));
                        // Each result is from its place to `left` after it.
                        while left > 0 {
                            let half = left.div_ceil(2);
                            for (place, key) in places.iter_mut().zip(keys) {
                                let probe = key_at(sorted, (*place + half - 1) as isize * stride);
                                *place += std::hint::select_unpredictable(
                                    (probe < key) | (is_right & (probe == key)),
                                    half,
                                    0,
                                );
                            }
                            left -= half;
                        }
                        points().zip(places).for_each(|(offsets, place)| {
                            *out.origin::<i64>().offset(offsets[TO]) = place as i64
                        });
                    }
                }
            },
        )?)
    }
}

impl Kernel for Search {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[ORDER, source!("search.cu")];
    const STARTS_EARLY: bool = true;

    fn name(&self) -> String {
        "searchsorted".into()
    }

    fn parameters(&self) -> Parameters {
        (self.order.declare(self.nesting.parameters()))
            .flag("IS_RIGHT", self.side == Side::Right)
            .layout::<Arguments>("Arguments")
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() -> Result<()> {
    let order = Order::of(warpmath_runtime::ElementType::F16);
    warpmath_runtime::cuda::compile_for_every_architecture(&Search {
        order,
        side: Side::Right,
        nesting: Nesting::EXAMPLE,
    })
}
