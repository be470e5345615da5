//! Tuning numbers of the CPU backend. None of them changes a value.

/// The words of a tile: enough to hide the start and the end of a sampler's dependency chains, and
/// well within the L1 cache.
pub(super) const TILE_WORDS: usize = 1536;

/// The independent registers of Philox counters, which hide the latency of a round.
pub(super) const PHILOX_CHAINS: usize = 3;

/// The registers that go through a sampler together, since it is a long chain of short steps.
pub(super) const SAMPLER_REGISTERS: usize = 4;
/// The registers that go through a rejection sampler together. They are few, since all of them wait
/// for the unluckiest lane.
pub(super) const REJECTION_REGISTERS: usize = 2;

/// A rough cost of a word, from which the runtime decides how many threads to wake.
pub(super) const CYCLES_PER_WORD: usize = 2;
/// A rough cost of seeking with a generator whose state is a few words.
pub(super) const SEEK_CYCLES: usize = 1000;
/// A rough cost of a word that goes to a rejection sampler.
pub(super) const CYCLES_PER_REJECTION_WORD: usize = 8;
