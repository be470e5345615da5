//! The guru planners, with any strides. A split transform is always forward: swapping the parts inverts it.

use std::ffi::{c_int, c_uint};

use crate::Real;
use crate::plan::{Plan, planned};
use crate::planners::real_kinds;
use crate::problem::{Arrays, Dimension, Kind, Problem, items};

/// `lists` has the dimensions of the transform and of the batch, each with their number.
///
/// # Safety
/// There must be so many.
unsafe fn guru<I: Copy + TryInto<isize>>(
    kind: Option<Kind>,
    lists: [(*const Dimension<I>, c_int); 2],
    is_split: bool,
    arrays: Arrays,
) -> *mut Plan {
    let widened = |&Dimension { len, strides: [input, output] }: &Dimension<I>| {
        let [len, input, output] = [len, input, output].map(|own| own.try_into().ok());
        Some(Dimension { len: len?, strides: [input?, output?] })
    };
    // SAFETY: the caller vouches for the dimensions.
    let [dimensions, batch]: [Option<Vec<_>>; 2] =
        lists.map(|(first, rank)| unsafe { items(first, rank) }?.iter().map(widened).collect());
    let problem =
        || Some(Problem { kind: kind?, dimensions: dimensions?, batch: batch?, is_split });
    planned(problem(), arrays)
}

export! {
    fn plan_guru_dft(
        rank: c_int, dimensions: *const Dimension<c_int>, batch_rank: c_int,
        batch: *const Dimension<c_int>, input: *mut Real, output: *mut Real, sign: c_int,
        _flags: c_uint,
    ) -> *mut Plan {
        let lists = [(dimensions, rank), (batch, batch_rank)];
        guru(Some(Kind::of_sign(sign)), lists, false, Arrays::interleaved(input, output))
    }

    fn plan_guru_dft_r2c(
        rank: c_int, dimensions: *const Dimension<c_int>, batch_rank: c_int,
        batch: *const Dimension<c_int>, input: *mut Real, output: *mut Real, _flags: c_uint,
    ) -> *mut Plan {
        let lists = [(dimensions, rank), (batch, batch_rank)];
        guru(Some(Kind::RealToComplex), lists, false, Arrays::interleaved(input, output))
    }

    fn plan_guru_dft_c2r(
        rank: c_int, dimensions: *const Dimension<c_int>, batch_rank: c_int,
        batch: *const Dimension<c_int>, input: *mut Real, output: *mut Real, _flags: c_uint,
    ) -> *mut Plan {
        let lists = [(dimensions, rank), (batch, batch_rank)];
        guru(Some(Kind::ComplexToReal), lists, false, Arrays::interleaved(input, output))
    }

    fn plan_guru_r2r(
        rank: c_int, dimensions: *const Dimension<c_int>, batch_rank: c_int,
        batch: *const Dimension<c_int>, input: *mut Real, output: *mut Real, kinds: *const c_int,
        _flags: c_uint,
    ) -> *mut Plan {
        let lists = [(dimensions, rank), (batch, batch_rank)];
        guru(real_kinds(kinds, rank), lists, false, Arrays::interleaved(input, output))
    }

    fn plan_guru_split_dft(
        rank: c_int, dimensions: *const Dimension<c_int>, batch_rank: c_int,
        batch: *const Dimension<c_int>, in_re: *mut Real, in_im: *mut Real, out_re: *mut Real,
        out_im: *mut Real, _flags: c_uint,
    ) -> *mut Plan {
        let lists = [(dimensions, rank), (batch, batch_rank)];
        guru(Some(Kind::of_sign(-1)), lists, true, Arrays([[in_re, in_im], [out_re, out_im]]))
    }

    fn plan_guru_split_dft_r2c(
        rank: c_int, dimensions: *const Dimension<c_int>, batch_rank: c_int,
        batch: *const Dimension<c_int>, input: *mut Real, out_re: *mut Real, out_im: *mut Real,
        _flags: c_uint,
    ) -> *mut Plan {
        let lists = [(dimensions, rank), (batch, batch_rank)];
        guru(Some(Kind::RealToComplex), lists, true, Arrays([[input; 2], [out_re, out_im]]))
    }

    fn plan_guru_split_dft_c2r(
        rank: c_int, dimensions: *const Dimension<c_int>, batch_rank: c_int,
        batch: *const Dimension<c_int>, in_re: *mut Real, in_im: *mut Real, output: *mut Real,
        _flags: c_uint,
    ) -> *mut Plan {
        let lists = [(dimensions, rank), (batch, batch_rank)];
        guru(Some(Kind::ComplexToReal), lists, true, Arrays([[in_re, in_im], [output; 2]]))
    }

    fn plan_guru64_dft(
        rank: c_int, dimensions: *const Dimension<isize>, batch_rank: c_int,
        batch: *const Dimension<isize>, input: *mut Real, output: *mut Real, sign: c_int,
        _flags: c_uint,
    ) -> *mut Plan {
        let lists = [(dimensions, rank), (batch, batch_rank)];
        guru(Some(Kind::of_sign(sign)), lists, false, Arrays::interleaved(input, output))
    }

    fn plan_guru64_dft_r2c(
        rank: c_int, dimensions: *const Dimension<isize>, batch_rank: c_int,
        batch: *const Dimension<isize>, input: *mut Real, output: *mut Real, _flags: c_uint,
    ) -> *mut Plan {
        let lists = [(dimensions, rank), (batch, batch_rank)];
        guru(Some(Kind::RealToComplex), lists, false, Arrays::interleaved(input, output))
    }

    fn plan_guru64_dft_c2r(
        rank: c_int, dimensions: *const Dimension<isize>, batch_rank: c_int,
        batch: *const Dimension<isize>, input: *mut Real, output: *mut Real, _flags: c_uint,
    ) -> *mut Plan {
        let lists = [(dimensions, rank), (batch, batch_rank)];
        guru(Some(Kind::ComplexToReal), lists, false, Arrays::interleaved(input, output))
    }

    fn plan_guru64_r2r(
        rank: c_int, dimensions: *const Dimension<isize>, batch_rank: c_int,
        batch: *const Dimension<isize>, input: *mut Real, output: *mut Real, kinds: *const c_int,
        _flags: c_uint,
    ) -> *mut Plan {
        let lists = [(dimensions, rank), (batch, batch_rank)];
        guru(real_kinds(kinds, rank), lists, false, Arrays::interleaved(input, output))
    }

    fn plan_guru64_split_dft(
        rank: c_int, dimensions: *const Dimension<isize>, batch_rank: c_int,
        batch: *const Dimension<isize>, in_re: *mut Real, in_im: *mut Real, out_re: *mut Real,
        out_im: *mut Real, _flags: c_uint,
    ) -> *mut Plan {
        let lists = [(dimensions, rank), (batch, batch_rank)];
        guru(Some(Kind::of_sign(-1)), lists, true, Arrays([[in_re, in_im], [out_re, out_im]]))
    }

    fn plan_guru64_split_dft_r2c(
        rank: c_int, dimensions: *const Dimension<isize>, batch_rank: c_int,
        batch: *const Dimension<isize>, input: *mut Real, out_re: *mut Real, out_im: *mut Real,
        _flags: c_uint,
    ) -> *mut Plan {
        let lists = [(dimensions, rank), (batch, batch_rank)];
        guru(Some(Kind::RealToComplex), lists, true, Arrays([[input; 2], [out_re, out_im]]))
    }

    fn plan_guru64_split_dft_c2r(
        rank: c_int, dimensions: *const Dimension<isize>, batch_rank: c_int,
        batch: *const Dimension<isize>, in_re: *mut Real, in_im: *mut Real, output: *mut Real,
        _flags: c_uint,
    ) -> *mut Plan {
        let lists = [(dimensions, rank), (batch, batch_rank)];
        guru(Some(Kind::ComplexToReal), lists, true, Arrays([[in_re, in_im], [output; 2]]))
    }
}
