use warpmath_device::backend::{Backend, Nest, RawViewMut};
use warpmath_device::{AsViewMut, Device, Element, Result};

use crate::plan::{Fill, Mapping};
use crate::{Distribution, cpu, cuda};

/// The counter-based generator Philox4x32-10 of Salmon, Moraes, Dror and Shaw.
///
/// Its 32-bit words are those of `curand_init(seed, stream, position, ..)` in cuRAND's device API.
/// Each stream has 2^66 words, and the next stream follows on from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Philox {
    seed: u64,
    stream: u64,
    position: u128,
}

impl Philox {
    /// At the start of stream 0.
    pub fn new(seed: u64) -> Self {
        Self { seed, stream: 0, position: 0 }
    }

    /// The same seed and position in another stream.
    #[must_use]
    pub fn with_stream(self, stream: u64) -> Self {
        Self { stream, ..self }
    }

    /// The number of the next word in the stream.
    pub fn position(&self) -> u128 {
        self.position
    }

    /// Moves to word number `position`, in constant time.
    pub fn seek(&mut self, position: u128) {
        self.position = position;
    }

    /// Fills `out` in row-major order of its shape, whatever its strides, and moves past the words
    /// used: one for each 32-bit value, two for each 64-bit value. An error leaves the position.
    pub fn fill<T: Element>(
        &mut self,
        dev: &impl Device,
        from: &impl Distribution<T>,
        out: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        self.fill_raw(Backend::of(dev), from.mapping(), RawViewMut::of(&mut out.as_view_mut()))
    }

    fn fill_raw(&mut self, backend: Backend, mapping: Mapping, out: &mut RawViewMut) -> Result<()> {
        backend.admit_output("fill", "out", out)?;
        let Self { seed, stream, position } = *self;
        let nest = Nest::row_major([out.layout()]);
        let fill = Fill { seed, stream, position, mapping, nest };
        match backend {
            Backend::Cpu(processor) => cpu::fill(processor, &fill, out)?,
            Backend::Cuda(stream) => cuda::fill(stream, &fill, out)?,
        }
        self.position =
            position.wrapping_add((fill.nest.count() * out.element().size() / 4) as u128);
        Ok(())
    }
}
