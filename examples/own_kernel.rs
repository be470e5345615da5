//! Hands an array to a CUDA kernel of your own, between two of warpmath's calls and without a wait.
//! On the CPU, a plain loop takes the array instead.

use std::error::Error;
use std::ffi::CStr;

use cudarc::driver::{CudaContext, result};
use warpmath::elementwise::{index, map, sum};
use warpmath::prelude::*;
use warpmath::{Array, Cuda};

const BLOCKS: u32 = 4;
const THREADS: u32 = 256;

/// The PTX of this kernel:
/// `void square(double* x) { x += blockIdx.x * blockDim.x + threadIdx.x; *x *= *x; }`
const SQUARE: &CStr = c"
.version 7.0
.target sm_75
.address_size 64
.visible .entry square(.param .u64 x) {
    .reg .u32 block, threads, thread, number;
    .reg .u64 at;
    .reg .f64 value;
    ld.param.u64 at, [x];
    mov.u32 block, %ctaid.x;
    mov.u32 threads, %ntid.x;
    mov.u32 thread, %tid.x;
    mad.lo.u32 number, block, threads, thread;
    mad.wide.u32 at, number, 8, at;
    ld.f64 value, [at];
    mul.f64 value, value, value;
    st.f64 [at], value;
    ret;
}";

fn main() -> Result<(), Box<dyn Error>> {
    let (dev, len) = (AnyDevice::auto()?, (BLOCKS * THREADS) as usize);
    let mut values = dev.zeros::<f64>(len)?;
    map(&dev, (), &mut values, |()| (index(0) + 1).cast())?;
    match dev.as_cuda() {
        Some(cuda) => square(cuda, &mut values)?,
        None => values.host_mut()?.iter_mut().for_each(|x| *x *= *x),
    }
    let total = sum(&dev, &values, |x| x)?;
    println!("On {}, the squares up to {len}² add up to {total}.", dev.info().name);
    assert_eq!(total, (len * (len + 1) * (2 * len + 1) / 6) as f64);
    Ok(())
}

fn square(cuda: &Cuda, values: &mut Array<f64>) -> Result<(), Box<dyn Error>> {
    // This is the GPU's primary context, which warpmath uses too.
    let _context = CudaContext::new(cuda.ordinal())?;
    // Work that is queued while the loan lives is ordered like warpmath's own.
    let loan = cuda.lend_mut(values)?;
    let mut address = loan.address();
    // SAFETY: the kernel takes one pointer, and has one thread for each element of the loan.
    unsafe {
        let module = result::module::load_data(SQUARE.as_ptr().cast())?;
        let kernel = result::module::get_function(module, c"square".into())?;
        let (stream, arguments) = (cuda.raw_stream().cast(), &mut [(&raw mut address).cast()]);
        result::launch_kernel(kernel, (BLOCKS, 1, 1), (THREADS, 1, 1), 0, stream, arguments)?;
    }
    Ok(())
}
