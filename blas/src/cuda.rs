//! Launches products on a GPU.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_device::backend::cuda::{Kernel, Parameters, Source, Stream};
use warpmath_device::backend::{ElementType, Loops, RawView, RawViewMut};

use crate::plan::cuda::{Small, Tiled};
use crate::plan::{Product, Strides};

const PRODUCT: Source = Source::new("product.cuh", include_str!("cuda/product.cuh"));

/// The views are those that `product` was made from.
#[inline(never)]
pub(crate) fn gemm(
    stream: &Stream,
    product: &Product,
    a: &RawView,
    b: &RawView,
    c: &mut RawViewMut,
) -> Result<()> {
    let &Product { m, n, k, alpha, beta, strides, ref batch, .. } = product;
    let (real, count) = (c.element(), batch.count());
    let origins = [c.address(), a.address(), b.address()];
    let arguments =
        Arguments { origins, m, n, k, count, alpha, beta, strides, batch: batch.loops() };
    // SAFETY: both kernels stay inside the matrices that `product` describes.
    unsafe {
        if let Some(plan) = Small::new(product, real.size(), origins) {
            stream.launch(
                &Gemm::new(plan, real, product),
                count.div_ceil(plan.group),
                &arguments,
                &[a, b],
                &[c],
            )
        } else {
            let plan = Tiled::new(product, stream.properties().multiprocessors);
            stream.launch(
                &Gemm::new(plan, real, product),
                plan.blocks(product),
                &arguments,
                &[a, b],
                &[c],
            )
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    origins: [u64; 3],
    m: usize,
    n: usize,
    k: usize,
    count: usize,
    alpha: f64,
    beta: f64,
    strides: [Strides; 3],
    batch: Loops<3>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Gemm<Plan> {
    plan: Plan,
    real: ElementType,
    /// For each operand, whether its columns run along memory.
    by_columns: [bool; 3],
    depth: usize,
    index_bits: u32,
}

impl<Plan> Gemm<Plan> {
    fn new(plan: Plan, real: ElementType, product: &Product) -> Self {
        Self {
            plan,
            real,
            by_columns: product
                .strides
                .map(|strides| strides.row.unsigned_abs() < strides.column.unsigned_abs()),
            depth: product.batch.depth(),
            index_bits: Parameters::index_bits(product.batch.count()),
        }
    }

    fn shared_parameters(&self) -> Parameters {
        Parameters::new()
            .element("Real", self.real)
            .ints("BY_COLUMNS", &self.by_columns.map(usize::from))
            .int("DEPTH", self.depth)
            .index(self.index_bits)
    }
}

impl Kernel for Gemm<Small> {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[PRODUCT, Source::new("small.cu", include_str!("cuda/small.cu"))];

    fn name(&self) -> String {
        let [m, n, k] = self.plan.sizes;
        format!("gemm_{}_{m}x{n}x{k}", self.real)
    }

    fn parameters(&self) -> Parameters {
        let Small { sizes: [m, n, k], tile, group, widths, .. } = self.plan;
        let sizes = self.shared_parameters().int("M", m).int("N", n).int("K", k);
        sizes
            .int("TILE_ROWS", tile[0])
            .int("TILE_COLUMNS", tile[1])
            .int("GROUP", group)
            .ints("WIDTHS", &widths)
    }

    fn threads(&self) -> usize {
        Small::THREADS
    }

    fn shared_bytes(&self) -> usize {
        self.plan.shared_bytes
    }
}

impl Kernel for Gemm<Tiled> {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[PRODUCT, Source::new("tiled.cu", include_str!("cuda/tiled.cu"))];

    fn name(&self) -> String {
        format!("gemm_{}_tiles_of_{}", self.real, self.plan.side)
    }

    fn parameters(&self) -> Parameters {
        self.shared_parameters().int("SIDE", self.plan.side).int("STEPS", Tiled::DEPTH)
    }

    /// Two blocks, unless the sums of one take half of the registers.
    fn min_blocks(&self) -> usize {
        if self.plan.side.pow(2) * self.real.size() >= 128 << 10 { 1 } else { 2 }
    }

    fn shared_bytes(&self) -> usize {
        self.plan.shared_bytes(self.real.size())
    }
}

#[cfg(test)]
mod tests {
    use warpmath_device::backend::cuda::compile_for_every_architecture;

    use super::*;
    use crate::plan::cuda::tests::dense;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        for real in [ElementType::F32, ElementType::F64] {
            for sizes in [[1; 3], [4; 3], [7, 9, 5], [32; 3]] {
                let product = dense(sizes, 100);
                let plan = Small::new(&product, real.size(), [256; 3]).unwrap();
                compile_for_every_architecture(&Gemm::new(plan, real, &product))?;
            }
            let strided = Small {
                widths: [0; 3],
                ..Small::new(&dense([5; 3], 100), real.size(), [256; 3]).unwrap()
            };
            compile_for_every_architecture(&Gemm {
                plan: strided,
                real,
                by_columns: [true; 3],
                depth: 2,
                index_bits: 64,
            })?;
            for (side, by_columns) in [(64, [false, true, true]), (128, [false; 3])] {
                compile_for_every_architecture(&Gemm {
                    plan: Tiled { side },
                    real,
                    by_columns,
                    depth: 2,
                    index_bits: 32,
                })?;
            }
        }
        Ok(())
    }
}
