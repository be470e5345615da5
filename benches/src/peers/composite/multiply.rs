//! The middle step of a peer's convolution.

use anyhow::Result;
use warpmath::{Complex, Real};
use warpmath_runtime::cuda::{self, Kernel, Parameters, Source, source};
use warpmath_runtime::{Backend, ElementType};

use crate::Arena;
use crate::peers::rust::{input, output};
use crate::peers::{FftShape, Peer, Threads};

/// Multiplies each spectrum of the output by the second input.
pub(crate) fn spectra<T: Real>(arena: &Arena, shape: &FftShape) -> Result<Peer> {
    let (points, count) = (shape.points(), shape.points() * shape.batch);
    match Backend::of(&arena.device) {
        Backend::Cpu(_) => Ok(on_cpu::<T>(Threads::new(arena)?, points, count)),
        Backend::Cuda(stream) => {
            on_gpu(stream.clone(), Multiply { real: ElementType::of::<T>(), points }, count)
        }
    }
}

fn on_cpu<T: Real>(mut threads: Threads, points: usize, count: usize) -> Peer {
    Box::new(move |on| {
        threads.split(count, |(), part| {
            let mut start = part.start % points;
            // SAFETY: the second input is one spectrum, the output has `count` values, and no other
            // thread has this part.
            let (spectrum, mut rest) = unsafe {
                (
                    input::<Complex<T>>(on.inputs[1], 0..points),
                    output::<Complex<T>>(on.output, part),
                )
            };
            while !rest.is_empty() {
                let values;
                (values, rest) = rest.split_at_mut(rest.len().min(points - start));
                values.iter_mut().zip(&spectrum[start..]).for_each(|(value, by)| *value *= by);
                start = 0;
            }
        })
    })
}

fn on_gpu(stream: cuda::Stream, kernel: Multiply, count: usize) -> Result<Peer> {
    stream.prepare(&kernel)?;
    let blocks = count.div_ceil(kernel.threads() * Multiply::PER_THREAD);
    Ok(Box::new(move |on| {
        let arguments = Arguments { values: on.output, spectrum: on.inputs[1], count };
        // SAFETY: the kernel stays within the `count` values and the one spectrum. No other stream
        // uses the operands, so there are no views to order.
        Ok(unsafe { stream.launch(&kernel, blocks, &arguments, &[], &[]) }?)
    }))
}

/// The kernel of `multiply.cu`, which multiplies each item of a batch by one spectrum.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Multiply {
    real: ElementType,
    points: usize,
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Arguments {
    values: usize,
    spectrum: usize,
    count: usize,
}
cuda::cuda_struct!(Arguments { values, spectrum, count });

impl Multiply {
    const PER_THREAD: usize = 4;
}

impl Kernel for Multiply {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[source!("multiply.cu")];

    fn name(&self) -> String {
        format!("peer_multiply_{}", self.real)
    }

    fn parameters(&self) -> Parameters {
        Parameters::new()
            .element("Real", self.real)
            .int("POINTS", self.points)
            .int("PER_THREAD", Self::PER_THREAD)
            .layout::<Arguments>("Arguments")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernel_compiles() -> Result<()> {
        let kernel = Multiply { real: ElementType::F64, points: 1000 };
        Ok(cuda::compile_for_every_architecture(&kernel)?)
    }
}
