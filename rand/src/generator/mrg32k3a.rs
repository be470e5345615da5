//! The public generator MRG32k3a. `plan/mrg32k3a.rs` has its recurrences and jumps.

use rand_core::SeedableRng;
use warpmath_device::{AsViewMut, Device, Element, Result};
use warpmath_runtime::{Backend, RawViewMut, ensure};

use super::saved::{Format, halves, whole};
use super::{fill_from, words_as_rng};
use crate::Distribution;
use crate::plan::mrg32k3a::{MODULI, MrgWords, State, word_of};
use crate::plan::{Mapping, philox};

const SAVED: Format<10> = Format { routine: "Mrg32k3a::from_bytes", tag: b"MRG32k3a      v1" };
/// The base-2 logarithms of the lengths of a stream and of a substream.
const STREAM_BITS: usize = 127;
const SUBSTREAM_BITS: usize = 76;

/// L'Ecuyer's MRG32k3a, with the streams and substreams of RngStreams: 2^127 and 2^76 steps apart.
///
/// Each step gives a word: its output, spread from the range of the modulus over 32 bits.
/// [`fill_u01`](Self::fill_u01) gives L'Ecuyer's own uniform values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mrg32k3a {
    seed: State,
    stream: u64,
    substream: u64,
    position: u128,
    current: State,
}

impl Mrg32k3a {
    /// The generator at the start of stream 0, with a state that is a hash of `seed`.
    pub fn new(seed: u64) -> Self {
        Self::starting_with(State([0, 1].map(|part| {
            let [words @ .., _] = philox::seeding(*b"MRG32k3a", part, seed);
            words.map(|word| 1 + u64::from(word) % (MODULI[part] - 1))
        })))
    }

    /// The generator at the start of stream 0, with the six numbers that RngStreams calls the seed.
    ///
    /// The first three must be below 4,294,967,087, the others below 4,294,944,443, and neither
    /// three all zero.
    pub fn from_state(state: [u32; 6]) -> Result<Self> {
        Self::checked("Mrg32k3a::from_state", state.map(u64::from))
    }

    fn checked(routine: &str, state: [u64; 6]) -> Result<Self> {
        let parts: [[u64; 3]; 2] = bytemuck::cast(state);
        for (part, modulus) in parts.into_iter().zip(MODULI) {
            ensure!(
                part != [0; 3] && part.iter().all(|&value| value < modulus),
                InvalidArgument,
                "{routine}: the state has {part:?}; expected numbers below {modulus}, not all zero"
            );
        }
        Ok(Self::starting_with(State(parts)))
    }

    fn starting_with(seed: State) -> Self {
        Self { seed, stream: 0, substream: 0, position: 0, current: seed }
    }

    /// The six numbers at the present position: `Cg` in RngStreams.
    ///
    /// [`from_state`](Self::from_state) goes on with the same words, but with other retries in the
    /// distributions that reject. [`to_bytes`](Self::to_bytes) keeps those too.
    pub fn state(&self) -> [u32; 6] {
        bytemuck::cast::<_, [u64; 6]>(self.current.0).map(|value| value as u32)
    }

    /// Moves to another stream, and keeps the seed, the substream and the position.
    #[must_use]
    pub fn with_stream(self, stream: u64) -> Self {
        Self { stream, ..self }.located()
    }

    /// Moves to another substream, and keeps the seed, the stream and the position. A stream has
    /// 2^51 substreams, and the next stream follows on from it.
    #[must_use]
    pub fn with_substream(self, substream: u64) -> Self {
        Self { substream, ..self }.located()
    }

    /// The number of the next step in the substream.
    pub fn position(&self) -> u128 {
        self.position
    }

    /// Moves to step number `position`, in logarithmic time.
    pub fn seek(&mut self, position: u128) {
        *self = Self { position, ..*self }.located();
    }

    /// Recomputes `current` from the other fields.
    fn located(self) -> Self {
        let stream = self.seed.skipped(self.stream.into(), STREAM_BITS);
        let substream = stream.skipped(self.substream.into(), SUBSTREAM_BITS);
        Self { current: substream.skipped(self.position, 0), ..self }
    }

    /// Fills `out` in row-major order of its shape, whatever its strides, and moves past the words
    /// used. An error leaves the position as it was.
    pub fn fill<T: Element>(
        &mut self,
        dev: &impl Device,
        from: &impl Distribution<T>,
        out: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        self.fill_raw(Backend::of(dev), from.mapping(), &mut RawViewMut::of(&mut out.as_view_mut()))
    }

    /// Fills `out` with the values of `RandU01` in RngStreams, in the order of
    /// [`fill`](Self::fill). Each takes one step, is strictly between 0 and 1, and has 32 random
    /// bits.
    pub fn fill_u01(
        &mut self,
        dev: &impl Device,
        out: &mut (impl AsViewMut<Elem = f64> + ?Sized),
    ) -> Result<()> {
        self.fill_u01_raw(Backend::of(dev), &mut RawViewMut::of(&mut out.as_view_mut()))
    }

    /// Has no type parameters, so that the kernels are compiled in this crate.
    fn fill_u01_raw(&mut self, backend: Backend, out: &mut RawViewMut) -> Result<()> {
        self.fill_with::<true>(backend, Mapping::Bits, out)
    }

    /// Has no type parameters, so that the kernels are compiled in this crate.
    fn fill_raw(&mut self, backend: Backend, mapping: Mapping, out: &mut RawViewMut) -> Result<()> {
        self.fill_with::<false>(backend, mapping, out)
    }

    fn fill_with<const UNITS: bool>(
        &mut self,
        backend: Backend,
        mapping: Mapping,
        out: &mut RawViewMut,
    ) -> Result<()> {
        let ([identity @ .., _, _], per_step) = (self.fields(), MrgWords::<UNITS>::WORDS_PER_STEP);
        let steps = out.layout().count() as u128
            * (mapping.words_per_value(out.element()) / per_step) as u128;
        ensure!(
            self.position.checked_add(steps).is_some(),
            TooLarge,
            "fill: `out` takes {steps} steps from position {}; expected to stay below 2^128",
            self.position
        );
        fill_from(
            &MrgWords::<UNITS>(self.current),
            (&identity, self.position),
            backend,
            mapping,
            out,
        )?;
        (self.position, self.current) = (self.position + steps, self.current.skipped(steps, 0));
        Ok(())
    }

    /// The numbers of the saved state.
    fn fields(&self) -> [u64; 10] {
        let ([[a, b, c], [d, e, f]], [low, high]) = (self.seed.0, halves(self.position));
        [a, b, c, d, e, f, self.stream, self.substream, low, high]
    }

    /// The whole state, in a form that every later release reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        SAVED.write(self.fields())
    }

    /// Undoes [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let [seed @ .., stream, substream, low, high] = SAVED.read(bytes)?;
        let start = Self::checked(SAVED.routine, seed)?;
        Ok(Self { stream, substream, position: whole(low, high), ..start }.located())
    }

    #[inline]
    fn next_word(&mut self) -> u32 {
        let word = word_of(self.current.step());
        match self.position.checked_add(1) {
            Some(next) => self.position = next,
            None => self.seek(0),
        }
        word
    }
}

words_as_rng!(Mrg32k3a);

/// Both constructors call [`Mrg32k3a::new`]. The bytes are a little-endian `u64`.
impl SeedableRng for Mrg32k3a {
    type Seed = [u8; 8];

    fn from_seed(seed: [u8; 8]) -> Self {
        Self::new(u64::from_le_bytes(seed))
    }

    fn seed_from_u64(seed: u64) -> Self {
        Self::new(seed)
    }
}
