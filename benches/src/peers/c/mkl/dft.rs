//! MKL's FFT. The constants are those of mkl_dfti.h, whose `MKL_LONG` is as wide as `usize`.

use anyhow::{Result, bail};
use warpmath::Real;

use super::{freed_by, open};
use crate::Arena;
use crate::peers::foreign::{call, check};
use crate::peers::{FftShape, Peer, Transform, letter};

// Options.
const NUMBER_OF_TRANSFORMS: i32 = 7;
const CONJUGATE_EVEN_STORAGE: i32 = 10;
const PLACEMENT: i32 = 11;
const STRIDES: [i32; 2] = [12, 13];
const DISTANCES: [i32; 2] = [14, 15];
const DESTROY_INPUT: i32 = 28;

// Their values.
const COMPLEX: i32 = 32;
const REAL: i32 = 33;
const COMPLEX_COMPLEX: usize = 39;
const IN_PLACE: usize = 43;
const NOT_IN_PLACE: usize = 44;
const ALLOW: usize = 51;

type Create = unsafe extern "C" fn(*mut usize, i32, ...) -> i32;
type CreateWithRank = unsafe extern "C" fn(*mut usize, i32, usize, ...) -> i32;
type SetValue = unsafe extern "C" fn(usize, i32, ...) -> i32;
type Compute = unsafe extern "C" fn(usize, usize, ...) -> i32;

pub(crate) fn transform<T: Real>(arena: &Arena, shape: &FftShape, kind: Transform) -> Result<Peer> {
    let (domain, placement, compute_name) = match kind {
        Transform::Forward => (COMPLEX, NOT_IN_PLACE, "DftiComputeForward"),
        Transform::ForwardInPlace => (COMPLEX, IN_PLACE, "DftiComputeForward"),
        Transform::InverseInPlace => (COMPLEX, IN_PLACE, "DftiComputeBackward"),
        Transform::RealToComplex => (REAL, NOT_IN_PLACE, "DftiComputeForward"),
        Transform::ComplexToReal => (REAL, NOT_IN_PLACE, "DftiComputeBackward"),
        Transform::Dct2 => bail!("its descriptors have no DCT"),
    };
    let (mkl, sides) = (open(arena)?, kind.sides(shape));
    let strides = sides.each_ref().map(offset_and_strides);
    let mut options = vec![(PLACEMENT, placement), (NUMBER_OF_TRANSFORMS, shape.batch)];
    options.extend(DISTANCES.into_iter().zip(sides.iter().map(FftShape::points)));
    if domain == REAL {
        options.push((CONJUGATE_EVEN_STORAGE, COMPLEX_COMPLEX));
        options.extend(STRIDES.into_iter().zip(strides.iter().map(|side| side.as_ptr() as usize)));
        options.push((DESTROY_INPUT, ALLOW));
    }

    let create = |rank: &str| format!("DftiCreateDescriptor_{}_{rank}", letter::<T>());
    let mut handle = 0;
    // SAFETY: mkl_dfti.h declares these functions, which take one length by value, or `rank`
    // lengths through a pointer.
    let status = unsafe {
        match &shape.lengths[..] {
            [len] => mkl.function::<Create>(&create("1d"))?(&mut handle, domain, *len),
            all => {
                let create = mkl.function::<CreateWithRank>(&create("md"))?;
                create(&mut handle, domain, all.len(), all.as_ptr())
            }
        }
    };
    check("DftiCreateDescriptor", status)?;
    // SAFETY: each option takes one word, and the strides outlive the commit. The descriptor
    // describes the operands, and in place the second array is not looked at.
    unsafe {
        let plan = freed_by(handle, mkl, "DftiFreeDescriptor")?;
        let set = mkl.function::<SetValue>("DftiSetValue")?;
        for (option, value) in options {
            check("DftiSetValue", set(handle, option, value))?;
        }
        call!(mkl, "DftiCommitDescriptor", handle);
        let compute = mkl.function::<Compute>(compute_name)?;
        Ok(Box::new(move |on| check(compute_name, compute(plan.get(), kind.source(on), on.output))))
    }
}

fn offset_and_strides(FftShape { lengths, .. }: &FftShape) -> Vec<usize> {
    let strides = (1..=lengths.len()).map(|next| lengths[next..].iter().product());
    std::iter::once(0).chain(strides).collect()
}
