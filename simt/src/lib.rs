//! The CPU SIMT runtime of warpmath. Internal: it has no stable API.
//!
//! A [`Kernel`] is written once, over any [`Warp`], and run with [`ThreadPool::launch`].
//!
//! | On a GPU | Here |
//! |---|---|
//! | grid | a [`Grid`] of blocks, dealt out to rayon's threads |
//! | warp | the [`Lanes`] of one SIMD register |
//! | global memory | [`Global`] pointers |
//! | shared memory | [`Shared`] scratch, leased from a pool |
//! | barrier | the boundary between two loops of a block |
//!
//! ```
//! use warpmath_simt::{Global, Grid, Kernel, Lanes, ThreadPool, Shared, Warp};
//!
//! /// Doubles 16 values in each block.
//! struct Double(Global<f32>);
//!
//! impl Kernel for Double {
//!     #[inline(always)]
//!     fn run<W: Warp>(&self, warp: W, blocks: std::ops::Range<usize>, _: &mut Shared) {
//!         for i in (16 * blocks.start..16 * blocks.end).step_by(Lanes::<f32, W>::COUNT) {
//!             let at = self.0.add(i);
//!             // SAFETY: the values exist, and belong to this block alone.
//!             unsafe { (Lanes::load(warp, at) * Lanes::splat(warp, 2.0)).store(at) };
//!         }
//!     }
//! }
//!
//! let mut values = [1.5; 64];
//! ThreadPool::ambient().launch(Grid::new(4, 16), &Double(Global::new(values.as_mut_ptr())))?;
//! assert_eq!(values, [3.0; 64]);
//! # Ok::<(), warpmath_simt::Error>(())
//! ```

pub mod cache;
pub mod complex;
pub mod convert;
mod error;
mod lanes;
pub mod math;
mod memory;
pub mod prefetch;
mod threads;
mod tuning;
mod unroll;
mod warp;

pub use convert::{Singles, Storage};
pub use error::Error;
pub use lanes::{Float, Lane, Lanes, LanesArray, Mask, Masks, Operand};
pub use memory::{Buffer, CACHE_LINE, Global, Shared, Stores, advise_huge_pages, copy_strided};
pub use prefetch::{prefetch, prefetch_far};
pub use threads::{Executor, Grid, Kernel, ThreadPool, trace};
pub use warp::{Level, MAX_LANES, Warp};
