//! Enums that are generated for CUDA C++, and structs that are checked against it.

use bytemuck::{Pod, Zeroable};
use warpmath_device::{AnyDevice, AsViewMut, Device, ErrorKind, Result};
use warpmath_runtime::cuda::{
    Kernel, Parameters, Source, compile_for_every_architecture, cuda_enum, cuda_struct, source,
};
use warpmath_runtime::{Backend, Loops, RawViewMut};
use warpmath_test_support::assert_error;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mismatch {
    None,
    SwappedFields,
    NarrowField,
}
cuda_enum!(Mismatch { None, SwappedFields, NarrowField });

enum Colour {
    Red = 3,
    DarkGreen = 7,
}
cuda_enum!(Colour { Red, DarkGreen });

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Pair {
    first: u32,
    second: u32,
}
cuda_struct!(Pair { first, second });

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    to: u64,
    pairs: [Pair; 2],
    nest: Loops<1>,
}
cuda_struct!(Arguments { to, pairs, nest });

impl Kernel for Mismatch {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[source!("shared_types.cu")];

    fn name(&self) -> String {
        "shared_types".into()
    }

    fn parameters(&self) -> Parameters {
        Parameters::new()
            .enumeration::<Mismatch>()
            .enumeration::<Colour>()
            .int("MISMATCH", *self as usize)
            .layout::<Arguments>("Arguments")
    }
}

/// Each keeps the size of `Arguments`, and so only the check of the fields can find it.
const PLANTED: [(Mismatch, &str); 2] = [
    (Mismatch::SwappedFields, "another layout for Arguments::pairs[0].first"),
    (Mismatch::NarrowField, "another layout for Arguments::pairs[0].second"),
];

fn run_on_emulator(kernel: Mismatch) -> Result<Vec<u32>> {
    let dev: AnyDevice = "emulator:2".parse()?;
    let Backend::Cuda(stream) = Backend::of(&dev) else { unreachable!() };
    let mut array = dev.zeros::<u32>(3)?;
    let mut view = array.as_view_mut();
    let to = RawViewMut::of(&mut view);
    let pairs = [Pair { first: 10, second: 11 }, Pair { first: 12, second: 13 }];
    let arguments = Arguments { to: to.address(), pairs, ..Arguments::zeroed() };
    // SAFETY: the kernel writes three values.
    unsafe { stream.launch(&kernel, 1, &arguments, &[], &[&to]) }?;
    array.to_vec()
}

#[test]
#[ignore = "needs GCC"]
fn gcc_takes_matching_types_and_refuses_planted_mismatches() -> Result<()> {
    assert_eq!(run_on_emulator(Mismatch::None)?, [3, 7, 13]);
    for (mismatch, words) in PLANTED {
        assert_error(run_on_emulator(mismatch), ErrorKind::Backend, &[words]);
    }
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_takes_matching_types_and_refuses_planted_mismatches() -> Result<()> {
    compile_for_every_architecture(&Mismatch::None)?;
    for (mismatch, words) in PLANTED {
        assert_error(compile_for_every_architecture(&mismatch), ErrorKind::Backend, &[words]);
    }
    Ok(())
}
