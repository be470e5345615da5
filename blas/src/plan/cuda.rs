//! Tile and block sizes for a GPU.

use super::{A, B, C, Product};

const VECTOR_BYTES: usize = 16;
/// Several blocks must fit a multiprocessor, so that some load while others multiply.
const SHARED_BYTES: usize = 36 << 10;

/// Many small products in one block. See `small.cu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Small {
    /// `m`, `n` and `k`.
    pub sizes: [usize; 3],
    /// The rows and columns of `c` that a thread computes.
    pub tile: [usize; 2],
    /// The products in a block.
    pub group: usize,
    pub shared_bytes: usize,
    /// For each operand, the entries in one access if it is dense, else 0.
    pub widths: [usize; 3],
}

impl Small {
    pub const THREADS: usize = 128;

    /// `None` if the product is not small. `addresses` are those of `c`, `a` and `b`.
    pub fn new(product: &Product, size: usize, addresses: [u64; 3]) -> Option<Self> {
        let &Product { m, n, k, .. } = product;
        if m.max(n) > 32 || !(1..=64).contains(&k) {
            return None;
        }
        // Larger tiles read shared memory less often, but leave fewer threads to hide latency.
        let longest = if m * n <= 8 * size { 2 } else { 4 };
        let team = [m.div_ceil(longest), n.div_ceil(longest)];
        let tile = [m.div_ceil(team[0]), n.div_ceil(team[1])];

        let padded = |operand| {
            let [rows, columns] = product.shape(operand);
            (rows * (columns | 1)) | 1
        };
        let bytes = (padded(A) + padded(B)).max(padded(C)) * size;
        let mut group = (Self::THREADS / (team[0] * team[1])).min(SHARED_BYTES / bytes).max(1);
        // Every block must start on a whole vector.
        let vector = VECTOR_BYTES / size;
        if group > 4 * vector {
            group -= group % vector;
        }
        let widths = [C, A, B].map(|operand| {
            let aligned = |&width: &usize| {
                (group * product.entries(operand)).is_multiple_of(width)
                    && addresses[operand].is_multiple_of((width * size) as u64)
            };
            [vector, vector / 2, 1]
                .into_iter()
                .find(aligned)
                .filter(|_| product.is_dense(operand))
                .unwrap_or(0)
        });
        Some(Self { sizes: [m, n, k], tile, group, shared_bytes: group * bytes, widths })
    }
}

/// One tile of one product in each block. See `tiled.cu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tiled {
    /// The side of a block's square of `c`.
    pub side: usize,
}

impl Tiled {
    /// The steps of `k` in shared memory at a time.
    pub const DEPTH: usize = 8;

    pub fn new(product: &Product, multiprocessors: usize) -> Self {
        // The large tile does more for each load, if it is mostly full and there are enough of
        // them.
        let (large, small) = (Self { side: 128 }, Self { side: 64 });
        let worthwhile = large.blocks(product) >= multiprocessors
            && 7 * large.blocks(product) <= 2 * small.blocks(product);
        if worthwhile { large } else { small }
    }

    pub fn blocks(self, product: &Product) -> usize {
        product.batch.count() * product.m.div_ceil(self.side) * product.n.div_ceil(self.side)
    }

    pub fn shared_bytes(self, size: usize) -> usize {
        2 * Self::DEPTH * (self.side * size + VECTOR_BYTES)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use warpmath_device::backend::Layout;

    use super::*;

    pub fn dense([m, n, k]: [usize; 3], count: usize) -> Product {
        let layout = |rows, columns| Layout::contiguous("test", [count, rows, columns]).unwrap();
        Product::new(1.0, &layout(m, k), &layout(k, n), 0.0, &layout(m, n)).unwrap()
    }

    #[test]
    fn every_small_product_fits_a_block() {
        for size in [4, 8] {
            for (m, n, k) in
                (1..=32).flat_map(|m| (1..=32).flat_map(move |n| [1, 7, 64].map(|k| (m, n, k))))
            {
                let plan = Small::new(&dense([m, n, k], 1000), size, [256; 3]).unwrap();
                let team =
                    plan.sizes[0].div_ceil(plan.tile[0]) * plan.sizes[1].div_ceil(plan.tile[1]);
                assert!(
                    plan.group * team <= Small::THREADS && plan.shared_bytes <= 48 << 10,
                    "{plan:?}"
                );
            }
        }
    }

    #[test]
    fn vectors_follow_the_alignment() {
        assert_eq!(Small::new(&dense([3; 3], 1000), 4, [256, 264, 260]).unwrap().widths, [4, 2, 1]);
    }

    #[test]
    fn large_tiles_need_enough_work() {
        let side = |n, count| Tiled::new(&dense([n; 3], count), 132).side;
        assert_eq!(
            [side(4096, 1), side(512, 1), side(64, 5000), side(128, 5000)],
            [128, 64, 64, 128]
        );
    }
}
