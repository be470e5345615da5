use rand_core::SeedableRng;
use warpmath_device::{AsViewMut, Device, Element, Result};
use warpmath_runtime::{Backend, RawViewMut};

use super::saved::{Format, halves, whole};
use super::{Recent, fill_from, words_as_rng};
use crate::Distribution;
use crate::plan::philox::Wide;
use crate::plan::{Mapping, numpy_key};

const SAVED: Format<9> = Format { routine: "Philox4x64::from_bytes", tag: b"Philox4x64-10 v1" };

/// Philox4x64-10, with the bits and the uniform values of NumPy's `Generator(Philox(seed))`.
///
/// Each 64-bit output counts as two words, the low one first. Stream `n` is NumPy's `jumped(n)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Philox4x64 {
    place: Wide,
    recent: Recent<8>,
}

impl Philox4x64 {
    /// NumPy's `Philox(seed)`.
    pub fn new(seed: u64) -> Self {
        Self::from_key(numpy_key(seed), [0; 4])
    }

    /// NumPy's `Philox(key=key, counter=counter)`, with the lowest part of each first. As there, the
    /// first block is that of `counter + 1`.
    pub fn from_key(key: [u64; 2], counter: [u64; 4]) -> Self {
        let origin = [whole(counter[0], counter[1]), whole(counter[2], counter[3])];
        Self::at(Wide { key, origin, stream: 0, position: 0 })
    }

    fn at(place: Wide) -> Self {
        Self { place, recent: Recent::default() }
    }

    /// The same key and position in another stream.
    #[must_use]
    pub fn with_stream(self, stream: u64) -> Self {
        Self::at(Wide { stream, ..self.place })
    }

    /// The number of the next 32-bit word in the stream.
    pub fn position(&self) -> u128 {
        self.place.position
    }

    /// Moves to word number `position`, in constant time.
    pub fn seek(&mut self, position: u128) {
        *self = Self::at(Wide { position, ..self.place });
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
        let ([identity @ .., _, _], position) = (self.fields(), self.place.position);
        let words = fill_from(&self.place, (&identity, position), backend, mapping, out)?;
        self.seek(position.wrapping_add(words));
        Ok(())
    }

    fn fields(&self) -> [u64; 9] {
        let Wide { key, origin, stream, position } = self.place;
        let ([[a, b], [c, d]], [low, high]) = (origin.map(halves), halves(position));
        [key[0], key[1], a, b, c, d, stream, low, high]
    }

    /// The whole state, in a form that every later release reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        SAVED.write(self.fields())
    }

    /// Undoes [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let [first, second, counter @ .., stream, low, high] = SAVED.read(bytes)?;
        let origin = Self::from_key([first, second], counter).place;
        Ok(Self::at(Wide { stream, position: whole(low, high), ..origin }))
    }

    #[inline]
    fn next_word(&mut self) -> u32 {
        let place = &mut self.place;
        let word = self.recent.word(place.position, || bytemuck::cast(place.block(0)));
        place.position = place.position.wrapping_add(1);
        word
    }
}

words_as_rng!(Philox4x64);

/// The bytes are the little-endian key. A `u64` goes to [`Philox4x64::new`].
impl SeedableRng for Philox4x64 {
    type Seed = [u8; 16];

    fn from_seed(key: [u8; 16]) -> Self {
        Self::from_key(halves(u128::from_le_bytes(key)), [0; 4])
    }

    fn seed_from_u64(seed: u64) -> Self {
        Self::new(seed)
    }
}
