//! Random permutations, each of whose entries is computed alone.
//!
//! A Feistel network permutes the numbers below a power of two. Applying it until the number is in range again
//! permutes any shorter range, which is Black and Rogaway's cycle walking. The rounds add, since with the usual
//! exclusive or every permutation of the network would be even.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use rand_core::Rng;
use warpmath_device::{Array, AsViewMut, Device, Result};
use warpmath_runtime::cuda::{self, Parameters, Source, cuda_struct, source};
use warpmath_runtime::{Backend, RawViewMut};
use warpmath_simt::{Global, Grid, Kernel, Shared, Warp};

use crate::plan::philox;

const ROUNDS: usize = 16;
/// With halves of fewer bits, the network would need more rounds to make all permutations equally likely.
const MIN_BITS: u32 = 8;
/// The multipliers of the round function.
const MULTIPLIERS: [u64; 2] = [0x7FEB_352D, 0x846C_A68B];
/// The entries that go through the rounds together on the CPU.
const TILE: usize = 512;
/// A rough cost of an entry on the CPU.
const CYCLES_PER_ENTRY: usize = 16;

/// Returns the numbers below `len` in a random order, which is the same on every device.
///
/// It takes four words from `generator`. To shuffle an array, `take` from it at these indices.
#[doc(alias = "shuffle")]
pub fn permutation(
    dev: &impl Device,
    generator: &mut (impl Rng + ?Sized),
    len: usize,
) -> Result<Array<i64>> {
    let backend = Backend::of(dev);
    let mut out: Array<i64> = backend.output("permutation", len)?;
    let network = Feistel::new([generator.next_u64(), generator.next_u64()], len);
    network.write(backend, &RawViewMut::of(&mut out.as_view_mut()))?;
    Ok(out)
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Feistel {
    keys: [u32; ROUNDS],
    /// The widths of a number's low and high part.
    bits: [u32; 2],
    len: u64,
}
cuda_struct!(Feistel { keys, bits, len });

impl Feistel {
    fn new([first, second]: [u64; 2], len: usize) -> Self {
        let blocks: [_; ROUNDS / 4] = std::array::from_fn(|index| {
            philox::block(u128::from(second) << 64 | index as u128, first)
        });
        let bits = len.next_power_of_two().ilog2().max(MIN_BITS);
        Self { keys: bytemuck::cast(blocks), bits: [bits / 2, bits.div_ceil(2)], len: len as u64 }
    }

    /// `out` must be a new vector of `i64` of this length.
    fn write(self, backend: Backend, out: &RawViewMut) -> Result<()> {
        let len = self.len as usize;
        backend.acquire_write("permutation", "out", out)?;
        match backend {
            Backend::Cpu(pool) => {
                let grid = Grid::new(len.div_ceil(TILE), TILE * CYCLES_PER_ENTRY);
                Ok(pool.launch(grid, &OnCpu { network: self, out: out.origin() })?)
            }
            Backend::Cuda(stream) => {
                let (arguments, blocks) = (
                    Arguments { network: self, out: out.address() },
                    len.div_ceil(cuda::Kernel::threads(&OnGpu)),
                );
                // SAFETY: the kernel writes only the first `len` entries of `out`.
                unsafe { stream.launch(&OnGpu, blocks, &arguments, &[], &[out]) }
            }
        }
    }
}

struct OnCpu {
    network: Feistel,
    out: Global<u64>,
}

impl Kernel for OnCpu {
    #[inline(always)]
    fn run<W: Warp>(&self, _: W, tiles: Range<usize>, _: &mut Shared) {
        let Feistel { keys, bits, len } = self.network;
        // The parts of the numbers that are not yet in range, and their places in the tile.
        let (mut parts, mut places) = ([[0; TILE]; 2], [0; TILE]);
        for first in tiles.map(|tile| tile * TILE) {
            let mut count = TILE.min(len as usize - first);
            for (i, place) in places.iter_mut().enumerate() {
                (parts[0][i], parts[1][i], *place) = (
                    ((first + i) % (1 << bits[0])) as u32,
                    ((first + i) >> bits[0]) as u32,
                    i as u16,
                );
            }
            while count > 0 {
                for (round, key) in keys.into_iter().enumerate() {
                    let [own, other] =
                        parts.get_disjoint_mut([round % 2, 1 - round % 2]).expect("they differ");
                    let spare = u32::BITS - bits[round % 2];
                    for (own, other) in own.iter_mut().zip(other).take(count.next_multiple_of(64)) {
                        let mixed = (*other ^ key).wrapping_mul(MULTIPLIERS[0] as u32);
                        *own = own.wrapping_add(
                            (mixed ^ mixed >> 15).wrapping_mul(MULTIPLIERS[1] as u32) >> spare,
                        ) & u32::MAX >> spare;
                    }
                }
                for i in 0..std::mem::take(&mut count) {
                    let number = u64::from(parts[1][i]) << bits[0] | u64::from(parts[0][i]);
                    // SAFETY: the place is within this thread's tile of the output.
                    unsafe { self.out.add(first + usize::from(places[i])).write(number) };
                    (parts[0][count], parts[1][count], places[count]) =
                        (parts[0][i], parts[1][i], places[i]);
                    count += usize::from(number >= len);
                }
            }
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct OnGpu;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    network: Feistel,
    out: u64,
}
cuda_struct!(Arguments { network, out });

impl cuda::Kernel for OnGpu {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[source!("permutation.cu")];

    fn name(&self) -> String {
        "permutation".into()
    }

    fn parameters(&self) -> Parameters {
        Parameters::default()
            .layout::<Arguments>("Arguments")
            .int("ROUNDS", ROUNDS)
            .words("MULTIPLIERS", &MULTIPLIERS)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernel_compiles() -> super::Result<()> {
        super::cuda::compile_for_every_architecture(&super::OnGpu)
    }
}
