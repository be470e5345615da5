//! How a GPU splits a transform.

use warpmath_device::Complex64;

use super::twiddle::root;

const MIN_THREADS: usize = 128;

/// Stockham passes over lines that stay in one block's registers and shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Recipe {
    pub len: usize,
    /// The values that a thread holds, and the radix of every pass but the last.
    pub per_thread: usize,
}

impl Recipe {
    /// `len` is a power of two.
    pub fn new(len: usize) -> Self {
        // Short lines are spread over several threads, so that neighbours share memory sectors.
        let per_thread = match len {
            ..=4 => len.min(2),
            5..=32 => 4,
            33..=512 => 8,
            _ => 16,
        };
        Self { len, per_thread }
    }

    pub fn threads(self) -> usize {
        (self.len / self.per_thread).max(MIN_THREADS)
    }

    pub fn lines_per_block(self) -> usize {
        self.threads() * self.per_thread / self.len
    }

    pub fn radices(self) -> Vec<usize> {
        let mut radices = vec![self.per_thread];
        while let rest @ 2.. = self.len / radices.iter().product::<usize>() {
            radices.push(rest.min(self.per_thread));
        }
        radices
    }

    /// For each pass after the first and each input of its butterflies after the first, one factor
    /// for each position in the transforms that the pass merges.
    pub fn twiddles(self) -> Vec<Complex64> {
        let (mut table, mut span) = (Vec::new(), self.per_thread);
        for radix in self.radices().into_iter().skip(1) {
            table.extend(
                (1..radix).flat_map(|input| (0..span).map(move |k| root(input * k, radix * span))),
            );
            span *= radix;
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::MAX_LEN;

    #[test]
    fn every_length_fits_a_block() {
        for len in (0..=MAX_LEN.ilog2()).map(|bits| 1 << bits) {
            let recipe = Recipe::new(len);
            assert_eq!(recipe.radices().iter().product::<usize>(), len);
            assert_eq!(recipe.twiddles().len(), len - recipe.per_thread);
            assert!(
                recipe.lines_per_block() >= 1 && recipe.lines_per_block() * len * 16 <= 64 << 10
            );
        }
        assert_eq!(Recipe::new(1024).radices(), [16, 16, 4]);
    }
}
