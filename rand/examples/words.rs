//! Writes a generator's words to the standard output without end, for a battery of tests to read.
//!
//! `words philox|philox4x64|mrg32k3a|xorwow|pcg64 STREAMS` takes a word from each of the first streams in turn.

use std::error::Error;
use std::io::{Write, stdout};

use warpmath_rand::device::Cpu;
use warpmath_rand::device::ndarray::Array2;
use warpmath_rand::{Bits, Mrg32k3a, Pcg64, Philox, Philox4x64, Xorwow};

const SEED: u64 = 1;
const ROWS: usize = 1 << 14;

fn main() -> Result<(), Box<dyn Error>> {
    let usage = "usage: words philox|philox4x64|mrg32k3a|xorwow|pcg64 STREAMS";
    let [_, name, streams] = &Vec::from_iter(std::env::args())[..] else { Err(usage)? };
    let streams = streams.parse::<std::num::NonZero<u8>>().map_err(|_| usage)?.get();
    let (cpu, mut words) = (Cpu::with_threads(1)?, Array2::<u32>::zeros([ROWS, streams.into()]));
    macro_rules! run {
        ($generator:ident) => {{
            let mut all = Vec::from_iter(
                (0..streams).map(|stream| $generator::new(SEED).with_stream(stream.into())),
            );
            loop {
                for (generator, mut column) in all.iter_mut().zip(words.columns_mut()) {
                    generator.fill(&cpu, &Bits, &mut column)?;
                }
                let bytes = bytemuck::cast_slice(words.as_slice().expect("it is row-major"));
                // The reader closes the pipe when it has enough.
                if stdout().write_all(bytes).is_err() {
                    return Ok(());
                }
            }
        }};
    }
    match name.as_str() {
        "philox" => run!(Philox),
        "philox4x64" => run!(Philox4x64),
        "mrg32k3a" => run!(Mrg32k3a),
        "xorwow" => run!(Xorwow),
        "pcg64" => run!(Pcg64),
        _ => Err(usage)?,
    }
}
