//! NumPy's `SeedSequence`, which turns a seed into the key of Philox4x64 or the state of PCG64.

/// A hash whose multiplier changes with every word.
fn hasher(mut multiplier: u32, step: u32) -> impl FnMut(u32) -> u32 {
    move |word| {
        let salted = word ^ multiplier;
        multiplier = multiplier.wrapping_mul(step);
        xorshift(salted.wrapping_mul(multiplier))
    }
}

fn xorshift(word: u32) -> u32 {
    word ^ word >> 16
}

/// `SeedSequence(seed).generate_state(4, uint64)`.
pub(crate) fn seed_sequence(seed: u64) -> [u64; 4] {
    let mut hash = hasher(0x43B0_D7E5, 0x931E_8875);
    let mut pool = [seed as u32, (seed >> 32) as u32, 0, 0].map(&mut hash);
    for from in 0..pool.len() {
        for to in (0..pool.len()).filter(|&to| to != from) {
            let (own, other) =
                (pool[to].wrapping_mul(0xCA01_F9DD), hash(pool[from]).wrapping_mul(0x4973_F715));
            pool[to] = xorshift(own.wrapping_sub(other));
        }
    }
    let mut hash = hasher(0x8B51_F9DD, 0x58F3_8DED);
    [0, 2, 0, 2].map(|low| u64::from(hash(pool[low])) | u64::from(hash(pool[low + 1])) << 32)
}
