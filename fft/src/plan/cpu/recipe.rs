//! The algorithms by which the CPU can compute a complex transform, as data.

use std::fmt;

use crate::plan::product_text;

/// How lines of one length are transformed. Each variant has a file in `cpu/algorithms`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Recipe {
    /// Cooley-Tukey with SIMD across transforms: each lane has a line of its own.
    Batched(BatchedRecipe),
    /// Cooley-Tukey with SIMD within one transform. The first pass transforms the columns of the
    /// line, seen as a matrix, and passes of these `radices` combine its results.
    Single { first_pass: FirstPass, radices: Vec<usize> },
    /// Cooley-Tukey with these radices for a few short lines, whose points stay interleaved.
    Interleaved(Vec<usize>),
    /// The four-step FFT, with the recipes for its two sets of column transforms.
    FourStep([BatchedRecipe; 2]),
    /// Rader's algorithm, with the recipe for its correlation.
    Rader(Box<Recipe>),
    /// Bluestein's algorithm, with the recipe for its padded correlation.
    Bluestein { len: usize, padded: Box<Recipe> },
}

/// The first pass of a [`Recipe::Single`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum FirstPass {
    /// One butterfly, whose radix is a multiple of the number of lanes.
    Butterfly(usize),
    /// A whole batched transform, with a column in each lane.
    Batched(BatchedRecipe),
}

/// Decimation-in-time Cooley-Tukey passes in which each lane has a transform of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BatchedRecipe {
    /// Runs before the passes, and takes the factors that are too large for a butterfly.
    pub leaf: Option<Leaf>,
    pub radices: Vec<usize>,
}

/// The innermost transforms of a [`BatchedRecipe`], by Rader's or Bluestein's algorithm.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Leaf {
    pub len: usize,
    /// The radices of the circular correlation.
    pub correlation: Vec<usize>,
}

impl Recipe {
    pub fn len(&self) -> usize {
        match self {
            Self::Batched(batched) => batched.len(),
            Self::Single { first_pass, radices } => {
                first_pass.len() * radices.iter().product::<usize>()
            }
            Self::Interleaved(radices) => radices.iter().product(),
            Self::FourStep([first, second]) => first.len() * second.len(),
            Self::Rader(inner) => inner.len() + 1,
            Self::Bluestein { len, .. } => *len,
        }
    }
}

impl FirstPass {
    pub fn len(&self) -> usize {
        match self {
            Self::Butterfly(radix) => *radix,
            Self::Batched(batched) => batched.len(),
        }
    }
}

impl BatchedRecipe {
    pub fn len(&self) -> usize {
        self.leaf.as_ref().map_or(1, |leaf| leaf.len) * self.radices.iter().product::<usize>()
    }
}

impl Leaf {
    /// True for Rader's algorithm, whose correlation is one point shorter than the leaf.
    /// Bluestein's is longer.
    pub fn is_rader(&self) -> bool {
        self.correlation.iter().product::<usize>() < self.len
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Batched(batched) => write!(f, "{batched}, a line in each lane"),
            Self::Single { first_pass: FirstPass::Butterfly(radix), radices } => {
                write!(f, "{radix} x {}", product_text(radices))
            }
            Self::Single { first_pass: FirstPass::Batched(batched), radices } => {
                write!(f, "({batched}) x {}", product_text(radices))
            }
            Self::Interleaved(radices) => write!(f, "{}, interleaved", product_text(radices)),
            Self::FourStep([first, second]) => write!(f, "four-step ({first}) x ({second})"),
            Self::Rader(inner) => write!(f, "Rader by {inner}"),
            Self::Bluestein { padded, .. } => write!(f, "Bluestein by {padded}"),
        }
    }
}

impl fmt::Display for BatchedRecipe {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(leaf) = &self.leaf else {
            return f.write_str(&product_text(&self.radices));
        };
        let name = if leaf.is_rader() { "Rader" } else { "Bluestein" };
        write!(f, "[{}: {name} by {}]", leaf.len, product_text(&leaf.correlation))?;
        self.radices.iter().try_for_each(|radix| write!(f, " x {radix}"))
    }
}
