//! Hands a warpmath array to a cudarc kernel, and cudarc's memory to a warpmath routine.
//!
//! Without a GPU it checks that both crates build together and that warpmath says what is missing,
//! unless `WARPMATH_DEVICE` asks for one.

use std::error::Error;
use std::ffi::c_void;

use cudarc::driver::{CudaContext, DevicePtrMut, result};
use warpmath::ndarray::array;
use warpmath::prelude::*;
use warpmath::{Cuda, ErrorKind};

const SCALE: &str = r#"
extern "C" __global__ void scale(double* values, long long stride, double factor) {
    values[threadIdx.x * stride] *= factor;
}"#;

fn main() -> Result<(), Box<dyn Error>> {
    let dev = AnyDevice::auto()?;
    let Some(cuda) = dev.as_cuda() else {
        assert!(Cuda::new(99).is_err_and(|cause| cause.kind() == ErrorKind::Unavailable));
        println!("built with both versions of CUDA; there is no GPU to run on");
        return Ok(());
    };
    let context = CudaContext::new(cuda.ordinal())?;
    own_kernel_on_a_warpmath_array(cuda)?;
    warpmath_routine_on_own_memory(cuda, &context)?;
    println!("both directions work on {}", cuda.info().name);
    Ok(())
}

fn own_kernel_on_a_warpmath_array(cuda: &Cuda) -> Result<(), Box<dyn Error>> {
    let ptx = std::ffi::CString::new(cudarc::nvrtc::compile_ptx(SCALE)?.to_src())?;
    let other_stream = cuda.new_stream()?;
    let mut matrix = other_stream.upload(&array![[1.0, 2.0], [3.0, 4.0]])?;
    {
        let mut column = matrix.slice_mut(s![.., 1])?;
        let loan = cuda.lend_mut(&mut column)?;
        let (mut values, mut stride, mut factor) = (loan.address(), loan.strides()[0], 10.0);
        let mut arguments: [*mut c_void; 3] = [
            (&raw mut values).cast(),
            (&raw mut stride).cast(),
            (&raw mut factor).cast(),
        ];
        // SAFETY: the arguments have the types that the kernel declares, and it has one thread for
        // each element of the loan.
        unsafe {
            let scale = result::module::get_function(
                result::module::load_data(ptx.as_ptr().cast())?,
                c"scale".into(),
            )?;
            let block = (loan.shape()[0] as u32, 1, 1);
            result::launch_kernel(
                scale,
                (1, 1, 1),
                block,
                0,
                cuda.raw_stream().cast(),
                &mut arguments,
            )?;
        }
    }
    assert_eq!(
        other_stream.upload(&matrix)?.to_vec()?,
        [1.0, 20.0, 3.0, 40.0]
    );
    Ok(())
}

fn warpmath_routine_on_own_memory(
    cuda: &Cuda,
    context: &std::sync::Arc<CudaContext>,
) -> Result<(), Box<dyn Error>> {
    let stream = context.new_stream()?;
    let mut memory = stream.clone_htod(&[1.0f64; 4])?;
    stream.synchronize()?;
    {
        let (address, _borrow) = memory.device_ptr_mut(&stream);
        // SAFETY: the four elements are borrowed, and no work on them is pending.
        let mut by_columns = unsafe { cuda.foreign::<f64>(address, [2, 2], &[1, 2]) }?;
        let a = cuda.upload(&array![[1.0, 2.0], [3.0, 4.0]])?;
        let start = cuda.record()?;
        blas::gemm(cuda, 1.0, &a, &a, 1.0, &mut by_columns)?;
        // warpmath times events with another symbol of the driver than this cudarc would.
        assert!(!cuda.record()?.since(&start)?.is_zero());
    }
    assert_eq!(stream.clone_dtoh(&memory)?, [8.0, 16.0, 11.0, 23.0]);
    Ok(())
}
