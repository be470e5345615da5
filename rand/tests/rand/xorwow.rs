//! XORWOW against cuRAND 10.4, and its jumps against its steps.

use rand::Rng;
use warpmath_rand::device::{Device, Result};
use warpmath_rand::{Bits, Xorwow};
use warpmath_test_support::devices;

use crate::catalogue::hash;

#[test]
fn the_words_are_curands() -> Result<()> {
    for dev in devices() {
        let mut words = dev.zeros::<u32>(2000)?;
        for (stream, expected) in [(4095, 0x48a80ad178efc12e), (0, 0x17a4da2082eff898)] {
            Xorwow::new(0x0123_4567_89ab_cdef).with_stream(stream).fill(&dev, &Bits, &mut words)?;
            assert_eq!(hash(1, &words.to_vec()?), expected);
        }
        assert_eq!(words.to_vec()?[..2], [440_680_976, 1_070_377_272]);
    }
    Ok(())
}

#[test]
fn a_long_fill_and_a_seek_end_where_single_steps_do() -> Result<()> {
    let mut walker = Xorwow::new(5);
    let expected = Vec::from_iter((0..400_001).map(|_| walker.next_u32()));
    for dev in devices() {
        let (mut generator, mut words) = (Xorwow::new(5), dev.zeros::<u32>(expected.len())?);
        generator.fill(&dev, &Bits, &mut words)?;
        assert!(words.to_vec()? == expected && generator == walker);
    }
    let (mut far, mut next) = (Xorwow::new(5), Xorwow::new(5).with_stream(1 << 60));
    far.seek((1 << 127) - 1);
    far.next_u32();
    assert_eq!(far.next_u64(), next.next_u64());
    Ok(())
}
