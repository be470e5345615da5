use rand_core::SeedableRng;
use warpmath_device::{AsViewMut, Device, Element, Result};
use warpmath_runtime::{Backend, RawViewMut};

use super::saved::{Format, halves, whole};
use super::{Recent, fill_from, words_as_rng};
use crate::Distribution;
use crate::plan::Mapping;
use crate::plan::philox::{Narrow, block};

const SAVED: Format<4> = Format { routine: "Philox::from_bytes", tag: b"Philox4x32-10 v1" };

/// The counter-based generator Philox4x32-10 of Salmon, Moraes, Dror and Shaw. It is the fastest.
///
/// Its 32-bit words are those of `curand_init(seed, stream, position, ..)` in cuRAND's device API.
/// Each stream has 2^66 words, and the next stream follows on from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Philox {
    place: Narrow,
    recent: Recent<4>,
}

impl Philox {
    /// At the start of stream 0.
    pub fn new(seed: u64) -> Self {
        Self::at(Narrow { seed, stream: 0, position: 0 })
    }

    fn at(place: Narrow) -> Self {
        Self { place, recent: Recent::default() }
    }

    /// The same seed and position in another stream.
    #[must_use]
    pub fn with_stream(self, stream: u64) -> Self {
        Self::at(Narrow { stream, ..self.place })
    }

    /// The number of the next word in the stream.
    pub fn position(&self) -> u128 {
        self.place.position
    }

    /// Moves to word number `position`, in constant time.
    pub fn seek(&mut self, position: u128) {
        *self = Self::at(Narrow { position, ..self.place });
    }

    /// Fills `out` in row-major order of its shape, whatever its strides, and moves past the words
    /// used. An error leaves the position.
    pub fn fill<T: Element>(
        &mut self,
        dev: &impl Device,
        from: &impl Distribution<T>,
        out: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        self.fill_raw(Backend::of(dev), from.mapping(), &mut RawViewMut::of(&mut out.as_view_mut()))
    }

    fn fill_raw(&mut self, backend: Backend, mapping: Mapping, out: &mut RawViewMut) -> Result<()> {
        let Narrow { seed, stream, position } = self.place;
        let words = fill_from(&self.place, (&[seed, stream], position), backend, mapping, out)?;
        self.seek(position.wrapping_add(words));
        Ok(())
    }

    /// The whole state, in a form that every later release reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let [low, high] = halves(self.place.position);
        SAVED.write([self.place.seed, self.place.stream, low, high])
    }

    /// Undoes [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let [seed, stream, low, high] = SAVED.read(bytes)?;
        Ok(Self::at(Narrow { seed, stream, position: whole(low, high) }))
    }

    #[inline]
    fn next_word(&mut self) -> u32 {
        let place = &mut self.place;
        let word = self.recent.word(place.position, || block(place.counter(0), place.seed));
        place.position = place.position.wrapping_add(1);
        word
    }
}

words_as_rng!(Philox);

/// Both ways are [`Philox::new`], the bytes being little-endian.
impl SeedableRng for Philox {
    type Seed = [u8; 8];

    fn from_seed(seed: [u8; 8]) -> Self {
        Self::new(u64::from_le_bytes(seed))
    }

    fn seed_from_u64(seed: u64) -> Self {
        Self::new(seed)
    }
}
