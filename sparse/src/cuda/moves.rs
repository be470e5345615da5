//! Moves values to and from their places.

use warpmath_device::Result;
use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{Kernel, Parameters, Source, Stream, source};

use super::short_name;
use crate::moves::{Direction, Move};

/// # Safety
/// The stream must have admitted the arrays, and they must have all the places.
pub(crate) unsafe fn run(stream: &Stream, job: Move) -> Result<()> {
    let Move { direction, places, width, from, to, scale } = job;
    let kernel =
        Mover { direction, place: places.element(), from: from.element(), to: to.element() };
    let count = places.layout().count() * width;
    let arguments = [
        places.address(),
        from.address(),
        to.address(),
        count as u64,
        width as u64,
        scale.to_bits(),
    ];
    let blocks = count.div_ceil(kernel.threads());
    // SAFETY: passed on to the caller.
    unsafe { stream.launch(&kernel, blocks, &arguments, &[places, from], &[to]) }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Mover {
    direction: Direction,
    place: ElementType,
    from: ElementType,
    to: ElementType,
}

impl Kernel for Mover {
    type Arguments = [u64; 6];
    const SOURCES: &[Source] = &[source!("moves.cu")];

    fn name(&self) -> String {
        format!("sparse_{:?}_{}", self.direction, short_name(self.from)).to_lowercase()
    }

    fn parameters(&self) -> Parameters {
        Parameters::new()
            .element("From", self.from)
            .element("To", self.to)
            .element("Place", self.place)
            .flag("GATHERS", self.direction == Direction::Gather)
    }
}

#[cfg(test)]
mod tests {
    use ElementType::{ComplexF16, ComplexF32, ComplexF64, F16, F32, F64, U64};
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        [
            (F64, F32),
            (F32, F16),
            (ComplexF32, ComplexF16),
            (ComplexF64, ComplexF16),
            (ComplexF64, ComplexF64),
        ]
        .into_iter()
        .try_for_each(|(from, to)| {
            compile_for_every_architecture(&Mover {
                direction: Direction::Scatter,
                place: U64,
                from,
                to,
            })
        })
    }
}
