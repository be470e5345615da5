//! Conversions of runs, against conversions of one value at a time.

use std::ops::Range;

use half::{bf16, f16};
use warpmath_simt::convert::{f16_from_f64, narrow_strided, widen_scaled, widen_strided};
use warpmath_simt::{Kernel, Level, Shared, Warp};

#[test]
fn strided_runs_touch_only_their_places() {
    for (len, stride) in [(0, 1), (1, 5), (64, 1), (65, 3), (200, -2isize)] {
        let wide = Vec::from_iter((0..len).map(|i| 1.0 + i as f32 / 3.0));
        let (mut narrow, mut back) = (vec![bf16::ZERO; 1000], vec![0.0; len]);
        // SAFETY: every run stays within 500 elements of the middle.
        unsafe {
            narrow_strided(wide.as_ptr(), narrow.as_mut_ptr().add(500), stride, len);
            widen_strided(narrow.as_ptr().add(500), stride, back.as_mut_ptr(), len);
        }
        for (i, &value) in wide.iter().enumerate() {
            assert_eq!(narrow[(500 + i as isize * stride) as usize], bf16::from_f32(value));
            assert_eq!(back[i], bf16::from_f32(value).to_f32());
        }
        assert_eq!(narrow.iter().filter(|&&value| value != bf16::ZERO).count(), len);
    }
}

on_every_level!(scaled_runs_may_end_within_a_register, |warp: W| {
    let narrow = Vec::from_iter((0..37).map(|i| f16::from_f32(i as f32 / 7.0)));
    let mut wide = [0.0; 37];
    // SAFETY: the lengths are equal.
    unsafe { widen_scaled(warp, narrow.as_ptr(), 0.1, &mut wide) };
    assert!(narrow.iter().zip(wide).all(|(narrow, wide)| narrow.to_f64() * 0.1 == wide));
});

#[test]
fn an_f64_next_to_a_tie_is_rounded_once() {
    for bits in 0..f16::MAX.to_bits() {
        let [low, high] = [bits, bits + 1].map(f16::from_bits);
        let tie = (low.to_f64() + high.to_f64()) / 2.0;
        let even = if bits % 2 == 0 { low } else { high };
        assert_eq!([tie.next_down(), tie, tie.next_up()].map(f16_from_f64), [low, even, high]);
        assert_eq!(f16_from_f64(-tie.next_up()), -high);
    }
}
