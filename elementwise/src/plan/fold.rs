//! One launch of a fold, which is a reduction or a scan along every line of a pass.

use std::ops::Range;

use super::Monoid;
use crate::program::Program;

/// How a backend divides the lines among its lanes. It depends on the problem alone.
#[derive(Clone, Copy)]
pub(crate) struct Chunking {
    /// The most points of a chunk.
    pub chunk: usize,
    /// How many lanes share a chunk. With one, neighbouring lanes have neighbouring lines.
    pub lanes: usize,
}

/// What a fold's kernel does with the results of a pass.
pub(crate) struct Fold<'a> {
    pub monoid: &'static Monoid,
    pub chunking: Chunking,
    /// The number of chunks in each line. An empty line has one.
    pub chunks: usize,
    pub output: FoldOutput,
    /// The program of a [`OverflowCheck`](super::OverflowCheck), whose flag is the pass's last
    /// operand.
    pub check: Option<&'a Program>,
}

/// What a fold stores.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FoldOutput {
    /// The total of each chunk, by pairwise summation.
    Totals,
    /// The total of all the chunks of one line, which a GPU's blocks join among themselves.
    GrandTotal,
    /// The total of each chunk, with exactly the bits that a scan from zero ends with.
    LastPrefixes,
    /// The total up to each point. Each range has an operand for each word of a state, or none.
    Prefixes {
        /// The operands that hold the total up to the end of each chunk.
        carries: Range<usize>,
        /// The operands that hold the last prefix of each chunk alone, if the sums are clamped.
        chunk_totals: Range<usize>,
    },
}
