//! The values that a check looks at.

use std::borrow::Cow;

use anyhow::Result;
use warpmath::{Array, Element};

/// The values of an array, which are copied only if they are on a GPU.
pub(crate) fn on_host<T: Element>(array: &Array<T>) -> Result<Cow<'_, [T]>> {
    Ok(array.host().map(Cow::from).or_else(|_| array.to_vec().map(Cow::from))?)
}

/// Whole items of a batch, which is an array's first axis.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Sample {
    All,
    /// The items at multiples of this step, and the last one.
    Every(usize),
}

impl Sample {
    /// About `wanted` items of `batch`, and at least the first and the last.
    pub fn spread(wanted: usize, batch: usize) -> Self {
        // An odd step visits every lane of a vector, and every place in a block of 2^k items.
        if wanted >= batch { Self::All } else { Self::Every((batch / wanted.max(1)) | 1) }
    }

    /// The numbers of these items in a batch of `batch`.
    pub fn indices(self, batch: usize) -> Vec<usize> {
        match self {
            Self::All => (0..batch).collect(),
            Self::Every(step) => (0..batch - 1).step_by(step).chain([batch - 1]).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_has_both_ends() {
        assert_eq!(Sample::spread(3, 12).indices(12), [0, 5, 10, 11]);
        assert_eq!(Sample::spread(0, 12).indices(12), [0, 11]);
        assert_eq!(Sample::spread(12, 12).indices(12).len(), 12);
    }
}
