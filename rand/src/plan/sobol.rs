//! Sobol points in Antonov and Saleev's Gray-code order, with Joe and Kuo's direction numbers, as a
//! table from which any point follows.
//!
//! A power of two of consecutive points make a row, so that a row is long even where a point is
//! short. Row `r` is the first row, XORed with a step for each set bit of its Gray code
//! `r ^ r >> 1`.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::cuda_struct;
use warpmath_runtime::memory;

use super::philox;
use super::tuning::MIN_SOBOL_ROW;

pub(crate) const MAX_DIMENSIONS: usize = 21_201;
pub(crate) const MAX_POINTS: u64 = 1 << BITS;
const BITS: usize = 32;

/// The table's row for the first step. The table has the first row of points, then the steps, and
/// then four rows of scrambling keys.
pub(crate) const FIRST_STEP: usize = 1;
/// The table's row for the first key. There is one step more than needed, since a block may work a
/// little past the last point.
pub(crate) const FIRST_KEY: usize = FIRST_STEP + BITS + 1;

/// Joe and Kuo's polynomials and initial numbers. `tools/pack_directions.py` gives the format.
const JOE_KUO: &[u8] = include_bytes!("../../data/joe-kuo.bin");

/// The length of the rows, and where in them a fill starts.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct RowLayout {
    /// The number of coordinates in a row.
    pub width: usize,
    /// The number of coordinates in all points before the fill.
    pub first: usize,
}
cuda_struct!(RowLayout { width, first });

impl RowLayout {
    pub fn new(dimensions: usize, point: u64) -> Self {
        Self { width: dimensions * points_in_row(dimensions), first: dimensions * point as usize }
    }
}

fn points_in_row(dimensions: usize) -> usize {
    MIN_SOBOL_ROW.div_ceil(dimensions).next_power_of_two()
}

/// Builds the table. With a `seed`, the coordinates have their bits reversed, as [`scramble`] takes
/// them.
pub(crate) fn table(dimensions: usize, seed: Option<u64>) -> Result<Vec<u32>> {
    let points = points_in_row(dimensions);
    let (width, low_bits) = (points * dimensions, points.ilog2() as usize);
    let mut table = memory::zeros("fill", (FIRST_KEY + 4) * width)?;
    for (dimension, directions) in directions().take(dimensions).enumerate() {
        let directions =
            if seed.is_some() { directions.map(u32::reverse_bits) } else { directions };
        let keys = philox::seeding(*b"scramble", dimension, seed.unwrap_or(0));
        let carried = low_bits.checked_sub(1).map_or(0, |bit| directions[bit]);
        let mut coordinate = 0;
        for point in 0..points {
            let column = &mut table[point * dimensions + dimension..];
            column[0] = coordinate;
            coordinate ^= directions[point.trailing_ones() as usize];
            for (step, direction) in directions[low_bits..].iter().enumerate() {
                column[(FIRST_STEP + step) * width] = direction ^ carried;
            }
            for (index, key) in keys.into_iter().enumerate() {
                column[(FIRST_KEY + index) * width] = key;
            }
        }
    }
    Ok(table)
}

/// The direction numbers of each dimension.
fn directions() -> impl Iterator<Item = [u32; BITS]> {
    let mut bytes = JOE_KUO.iter();
    let mut read = move |len| {
        (0..len).zip(&mut bytes).map(|(at, &byte)| u32::from(byte) << (8 * at)).sum::<u32>()
    };
    let first = std::array::from_fn(|bit| 1 << (BITS - 1 - bit));
    std::iter::once(first).chain(std::iter::repeat_with(move || {
        let polynomial = read(3);
        let (degree, mut numbers) = (polynomial.ilog2() as usize, [0; BITS]);
        for bit in 0..BITS {
            numbers[bit] = if bit < degree {
                read(bit / 8 + 1) << (BITS - 1 - bit)
            } else {
                let taps = (1..=degree).filter(|back| polynomial >> (degree - back) & 1 == 1);
                taps.fold(numbers[bit - degree] >> degree, |sum, back| sum ^ numbers[bit - back])
            };
        }
        numbers
    }))
}

/// Owen's scrambling as a hash, after Laine and Karras: in a sum or a product, each bit is flipped
/// by those below it alone. Returns the low and the high word.
#[inline(always)]
pub(crate) fn scramble(reversed: u32, keys: [u32; 4]) -> [u32; 2] {
    let mut x = reversed.wrapping_add(keys[0]);
    x ^= x.wrapping_mul(0x6C50_B47C);
    x = x.wrapping_mul(keys[1] | 1);
    x ^= x.wrapping_mul(0xB82F_1E52);
    x = x.wrapping_add(keys[2]);
    x ^= x.wrapping_mul(0xC7AF_E638);
    x ^= x.wrapping_mul(0x8D22_F6E6);
    // No two points share their first 32 bits, so the rest are simply random.
    let mut low = x ^ keys[3];
    low = (low ^ low >> 16).wrapping_mul(0x85EB_CA6B);
    low = (low ^ low >> 13).wrapping_mul(0xC2B2_AE35);
    [low ^ low >> 16, x.reverse_bits()]
}
