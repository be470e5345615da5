//! Holds every level's lane operations to their scalar meaning, and launches to their contract.

use std::ops::Range;

use half::{bf16, f16};
use warpmath_simt::{
    Buffer, CACHE_LINE, Error, Float, Kernel, Lanes, Level, Shared, Singles, Storage, Stores, Warp,
};

/// Declares a test whose body runs once on the warp of each level.
macro_rules! on_every_level {
    ($name:ident, |$warp:ident: $w:ident| $body:block) => {
        #[test]
        fn $name() {
            struct Check;
            impl Kernel for Check {
                fn run<$w: Warp>(&self, $warp: $w, _: Range<usize>, _: &mut Shared) $body
            }
            for level in Level::available() {
                level.run(&Check, 0..1, &mut Shared::lease(0).unwrap());
            }
        }
    };
}

mod complex;
mod convert;
mod launches;
mod unoptimized;

fn counting<T: Float, W: Warp>(warp: W, first: usize) -> Lanes<T, W> {
    Lanes::from_fn(warp, |lane| T::nearest((first + lane) as f64))
}

fn check_shuffles<T: Float, W: Warp>(warp: W) {
    let count = Lanes::<T, W>::COUNT;
    let (a, b) = (counting::<T, W>(warp, 0), counting::<T, W>(warp, 100));
    let zipped: Vec<T> = a.zip(b).iter().flat_map(|half| half.as_slice().to_vec()).collect();
    let mut square: Vec<_> = (0..count).map(|row| counting::<T, W>(warp, 100 * row)).collect();
    Lanes::transpose(&mut square);
    for i in 0..count {
        let lane = Lanes::<T, W>::zip_lane(i);
        assert_eq!(Lanes::<T, W>::zip_lane(lane), i);
        assert_eq!(zipped[2 * i..][..2], [a.as_slice()[lane], b.as_slice()[lane]]);
        assert_eq!(a.swap_pairs().as_slice()[i], a.as_slice()[i ^ 1]);
        for j in 0..count {
            assert_eq!(square[i].as_slice()[j], T::nearest((100 * j + i) as f64));
        }
    }
}

on_every_level!(shuffles_move_the_right_lanes, |warp: W| {
    check_shuffles::<f32, W>(warp);
    check_shuffles::<f64, W>(warp);
});

fn check_arithmetic_and_masks<T: Float, W: Warp>(warp: W) {
    let (a, one) = (counting::<T, W>(warp, 0), Lanes::splat(warp, T::ONE));
    let (later, count) = (one.below(a), Lanes::<T, W>::COUNT);
    assert_eq!([later.votes(), a.equals(one).votes()], [(1 << count) - 4, 2]);
    assert_eq!(a.largest(), T::nearest(count as f64 - 1.0));
    for i in 0..count {
        let x = i as f64;
        let got = [(-a).abs(), a.sqrt(), one / a, a.max(one), later.select(a, -a)];
        let expected = [x, x.sqrt(), 1.0 / x, x.max(1.0), if i > 1 { x } else { -x }];
        assert_eq!(got.map(|lanes| lanes.as_slice()[i]), expected.map(T::nearest));
    }
}

on_every_level!(arithmetic_and_masks_act_on_each_lane, |warp: W| {
    check_arithmetic_and_masks::<f32, W>(warp);
    check_arithmetic_and_masks::<f64, W>(warp);
});

fn check_partial_access<T: Float, W: Warp>(warp: W) {
    let count = Lanes::<T, W>::COUNT;
    let source = counting::<T, W>(warp, 1);
    for mask in (0..1u32 << count).step_by(count / 4 * 2 + 1) {
        // SAFETY: the source has a value for every lane.
        let got = unsafe { Lanes::load_masked(warp, source.as_slice().as_ptr(), mask) };
        for lane in 0..count {
            let expected = if mask >> lane & 1 == 1 { source.as_slice()[lane] } else { T::ZERO };
            assert_eq!(got.as_slice()[lane], expected);
        }
    }
    for stored in 0..=count {
        let mut target = vec![-T::ONE; count];
        // SAFETY: the target has room for every lane.
        unsafe { source.store_first(target.as_mut_ptr(), stored) };
        assert_eq!(target[..stored], source.as_slice()[..stored]);
        assert!(target[stored..].iter().all(|&value| value == -T::ONE));
    }
}

on_every_level!(partial_access_touches_only_its_lanes, |warp: W| {
    check_partial_access::<f32, W>(warp);
    check_partial_access::<f64, W>(warp);
});

on_every_level!(streaming_copies_work_at_any_alignment, |warp: W| {
    let source: Vec<u32> = (1..70).collect();
    for (skip, len) in (0..17).flat_map(|skip| [0, 1, 7, 32, 69].map(|len| (skip, len))) {
        let mut target = [0; 100];
        // SAFETY: the target has room.
        unsafe { Stores::Streaming.copy(warp, &source[..len], target[skip..].as_mut_ptr()) };
        Stores::Streaming.finish();
        assert_eq!(target[skip..][..len], source[..len]);
        assert_eq!(target.iter().filter(|&&value| value != 0).count(), len);
    }
});

on_every_level!(word_products_ignore_the_high_words, |warp: W| {
    let a = Lanes::from_fn(warp, |lane| 0xdead_beef_ffff_fff0 + lane as u64);
    let product = a.mul_low_words(Lanes::splat(warp, 0x1234_5678_d251_1f53));
    for (lane, &got) in product.as_slice().iter().enumerate() {
        assert_eq!(got, (0xffff_fff0 + lane as u64) * 0xd251_1f53);
    }
});

on_every_level!(every_format_keeps_the_order_of_lanes, |warp: W| {
    fn check<T: Storage + Into<f64>, W: Warp>(warp: W) {
        let count = Singles::<W>::COUNT;
        let mut stored = vec![T::zeroed(); count];
        // SAFETY: there is room for all lanes.
        let loaded = unsafe {
            T::store(Singles::from_fn(warp, |i| i as f32), stored.as_mut_ptr(), Stores::Cached);
            T::load(warp, stored.as_ptr())
        };
        assert!((0..count).all(|i| stored[i].into() == i as f64 && loaded.get(i) == i as f32));
    }
    check::<f16, W>(warp);
    check::<bf16, W>(warp);
    check::<f32, W>(warp);
    check::<f64, W>(warp);
});

#[test]
fn buffers_are_zeroed_and_aligned_or_refused() {
    for len in [0, 1, 1000, 3 << 20] {
        let mut buffer = Buffer::zeroed(len).unwrap();
        let ends_at_guard_page = std::env::var_os("WARPMATH_GUARD_PAGES").is_some();
        assert!(ends_at_guard_page || buffer.start().addr().is_multiple_of(CACHE_LINE));
        assert_eq!(buffer.values_mut::<u8>(), vec![0; len]);
    }
    assert!(matches!(Buffer::zeroed(1 << 62), Err(Error::OutOfMemory(_))));
}

#[test]
fn cache_sizes_are_in_bytes_and_grow_with_the_level() {
    let warpmath_simt::cache::CacheSizes { l1, l2, l3 } = warpmath_simt::cache::sizes();
    assert!(4 << 10 <= l1 && l1 < l2 && l1 < l3, "{l1}, {l2} and {l3}");
}
