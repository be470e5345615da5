//! The basic and the advanced planners, whose arrays are row-major. All flags are hints that our cost
//! model does not need, since no plan overwrites its input or asks for an alignment.

use std::ffi::{c_int, c_uint};
use std::ptr::null;

use crate::Real;
use crate::plan::{Plan, planned};
use crate::problem::{Arrays, Dimension, Kind, Problem, items};

/// An array, the lengths of the one that it is embedded in or null, its stride, and the distance between
/// the transforms of the batch.
type Layout = (*mut Real, *const c_int, c_int, c_int);

/// # Safety
/// There must be so many `kinds`.
pub unsafe fn real_kinds(kinds: *const c_int, rank: c_int) -> Option<Kind> {
    // SAFETY: the caller vouches for them.
    unsafe { items(kinds, rank) }.map(|kinds| Kind::RealToReal(kinds.to_vec()))
}

/// # Safety
/// `lens`, and each embedding that is not null, must have `rank` lengths.
unsafe fn many(
    kind: Option<Kind>,
    rank: c_int,
    lens: *const c_int,
    count: c_int,
    sides: [Layout; 2],
) -> *mut Plan {
    let arrays = Arrays::interleaved(sides[0].0, sides[1].0);
    // SAFETY: the caller vouches for the lengths.
    let [lens, in_embed, out_embed] =
        [lens, sides[0].1, sides[1].1].map(|own| unsafe { items(own, rank) });
    let problem = || {
        let (kind, lens) = (kind?, lens?);
        let mut dimensions = Vec::from_iter(
            lens.iter().map(|&len| Dimension { len: len as isize, strides: [0; 2] }),
        );
        let is_complex = kind.is_complex();
        for (side, embed) in [in_embed, out_embed].into_iter().enumerate() {
            let mut stride = sides[side].2 as isize;
            for (axis, dimension) in dimensions.iter_mut().enumerate().rev() {
                let is_halved = axis + 1 == lens.len() && is_complex[0] != is_complex[1];
                let len = match embed {
                    Some(embed) => embed[axis] as isize,
                    None if is_halved && is_complex[side] => dimension.len / 2 + 1,
                    // In place, a real line is padded to hold its spectrum.
                    None if is_halved && arrays.is_in_place() => 2 * (dimension.len / 2 + 1),
                    None => dimension.len,
                };
                (dimension.strides[side], stride) = (stride, stride.checked_mul(len)?);
            }
        }
        let batch =
            vec![Dimension { len: count as isize, strides: sides.map(|own| own.3 as isize) }];
        Some(Problem { kind, dimensions, batch, is_split: false })
    };
    planned(problem(), arrays)
}

export! {
    fn plan_dft_1d(
        n0: c_int, input: *mut Real, output: *mut Real, sign: c_int, flags: c_uint,
    ) -> *mut Plan {
        plan_dft(1, [n0].as_ptr(), input, output, sign, flags)
    }

    fn plan_dft_2d(
        n0: c_int, n1: c_int, input: *mut Real, output: *mut Real, sign: c_int, flags: c_uint,
    ) -> *mut Plan {
        plan_dft(2, [n0, n1].as_ptr(), input, output, sign, flags)
    }

    fn plan_dft_3d(
        n0: c_int, n1: c_int, n2: c_int, input: *mut Real, output: *mut Real, sign: c_int,
        flags: c_uint,
    ) -> *mut Plan {
        plan_dft(3, [n0, n1, n2].as_ptr(), input, output, sign, flags)
    }

    fn plan_dft(
        rank: c_int, lens: *const c_int, input: *mut Real, output: *mut Real, sign: c_int,
        flags: c_uint,
    ) -> *mut Plan {
        plan_many_dft(rank, lens, 1, input, null(), 1, 0, output, null(), 1, 0, sign, flags)
    }

    fn plan_many_dft(
        rank: c_int, lens: *const c_int, count: c_int, input: *mut Real, in_embed: *const c_int,
        in_stride: c_int, in_distance: c_int, output: *mut Real, out_embed: *const c_int,
        out_stride: c_int, out_distance: c_int, sign: c_int, _flags: c_uint,
    ) -> *mut Plan {
        let sides = [
            (input, in_embed, in_stride, in_distance),
            (output, out_embed, out_stride, out_distance),
        ];
        many(Some(Kind::of_sign(sign)), rank, lens, count, sides)
    }

    fn plan_dft_r2c_1d(n0: c_int, input: *mut Real, output: *mut Real, flags: c_uint) -> *mut Plan {
        plan_dft_r2c(1, [n0].as_ptr(), input, output, flags)
    }

    fn plan_dft_r2c_2d(
        n0: c_int, n1: c_int, input: *mut Real, output: *mut Real, flags: c_uint,
    ) -> *mut Plan {
        plan_dft_r2c(2, [n0, n1].as_ptr(), input, output, flags)
    }

    fn plan_dft_r2c_3d(
        n0: c_int, n1: c_int, n2: c_int, input: *mut Real, output: *mut Real, flags: c_uint,
    ) -> *mut Plan {
        plan_dft_r2c(3, [n0, n1, n2].as_ptr(), input, output, flags)
    }

    fn plan_dft_r2c(
        rank: c_int, lens: *const c_int, input: *mut Real, output: *mut Real, flags: c_uint,
    ) -> *mut Plan {
        plan_many_dft_r2c(rank, lens, 1, input, null(), 1, 0, output, null(), 1, 0, flags)
    }

    fn plan_many_dft_r2c(
        rank: c_int, lens: *const c_int, count: c_int, input: *mut Real, in_embed: *const c_int,
        in_stride: c_int, in_distance: c_int, output: *mut Real, out_embed: *const c_int,
        out_stride: c_int, out_distance: c_int, _flags: c_uint,
    ) -> *mut Plan {
        let sides = [
            (input, in_embed, in_stride, in_distance),
            (output, out_embed, out_stride, out_distance),
        ];
        many(Some(Kind::RealToComplex), rank, lens, count, sides)
    }

    fn plan_dft_c2r_1d(n0: c_int, input: *mut Real, output: *mut Real, flags: c_uint) -> *mut Plan {
        plan_dft_c2r(1, [n0].as_ptr(), input, output, flags)
    }

    fn plan_dft_c2r_2d(
        n0: c_int, n1: c_int, input: *mut Real, output: *mut Real, flags: c_uint,
    ) -> *mut Plan {
        plan_dft_c2r(2, [n0, n1].as_ptr(), input, output, flags)
    }

    fn plan_dft_c2r_3d(
        n0: c_int, n1: c_int, n2: c_int, input: *mut Real, output: *mut Real, flags: c_uint,
    ) -> *mut Plan {
        plan_dft_c2r(3, [n0, n1, n2].as_ptr(), input, output, flags)
    }

    fn plan_dft_c2r(
        rank: c_int, lens: *const c_int, input: *mut Real, output: *mut Real, flags: c_uint,
    ) -> *mut Plan {
        plan_many_dft_c2r(rank, lens, 1, input, null(), 1, 0, output, null(), 1, 0, flags)
    }

    fn plan_many_dft_c2r(
        rank: c_int, lens: *const c_int, count: c_int, input: *mut Real, in_embed: *const c_int,
        in_stride: c_int, in_distance: c_int, output: *mut Real, out_embed: *const c_int,
        out_stride: c_int, out_distance: c_int, _flags: c_uint,
    ) -> *mut Plan {
        let sides = [
            (input, in_embed, in_stride, in_distance),
            (output, out_embed, out_stride, out_distance),
        ];
        many(Some(Kind::ComplexToReal), rank, lens, count, sides)
    }

    fn plan_r2r_1d(
        n0: c_int, input: *mut Real, output: *mut Real, kind0: c_int, flags: c_uint,
    ) -> *mut Plan {
        plan_r2r(1, [n0].as_ptr(), input, output, [kind0].as_ptr(), flags)
    }

    fn plan_r2r_2d(
        n0: c_int, n1: c_int, input: *mut Real, output: *mut Real, kind0: c_int, kind1: c_int,
        flags: c_uint,
    ) -> *mut Plan {
        plan_r2r(2, [n0, n1].as_ptr(), input, output, [kind0, kind1].as_ptr(), flags)
    }

    fn plan_r2r_3d(
        n0: c_int, n1: c_int, n2: c_int, input: *mut Real, output: *mut Real, kind0: c_int,
        kind1: c_int, kind2: c_int, flags: c_uint,
    ) -> *mut Plan {
        plan_r2r(3, [n0, n1, n2].as_ptr(), input, output, [kind0, kind1, kind2].as_ptr(), flags)
    }

    fn plan_r2r(
        rank: c_int, lens: *const c_int, input: *mut Real, output: *mut Real,
        kinds: *const c_int, flags: c_uint,
    ) -> *mut Plan {
        plan_many_r2r(rank, lens, 1, input, null(), 1, 0, output, null(), 1, 0, kinds, flags)
    }

    fn plan_many_r2r(
        rank: c_int, lens: *const c_int, count: c_int, input: *mut Real, in_embed: *const c_int,
        in_stride: c_int, in_distance: c_int, output: *mut Real, out_embed: *const c_int,
        out_stride: c_int, out_distance: c_int, kinds: *const c_int, _flags: c_uint,
    ) -> *mut Plan {
        let sides = [
            (input, in_embed, in_stride, in_distance),
            (output, out_embed, out_stride, out_distance),
        ];
        many(real_kinds(kinds, rank), rank, lens, count, sides)
    }
}
