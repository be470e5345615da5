//! cuBLAS's routines on vectors. Their scalars stay on the device, so no call waits.

use anyhow::{Result, bail};
use warpmath::{Array, Device, Real};
use warpmath_runtime::cuda::{self, Kernel, Parameters, Source, source};
use warpmath_runtime::{Backend, ElementType};

use super::open_with_device_scalars;
use crate::Arena;
use crate::contest::address;
use crate::peers::cg::Vectors;
use crate::peers::foreign::{Owned, check};
use crate::peers::nvidia::symbol;

/// A scalar's place is used again after this many.
const SCALARS: usize = 16;

/// cuBLAS's level 1, and its product with a diagonal matrix.
pub(crate) struct Level1<T> {
    context: Owned,
    stream: cuda::Stream,
    len: i32,
    scalars: Array<T>,
    made: usize,
    copy: unsafe extern "C" fn(usize, i32, usize, i32, usize, i32) -> i32,
    dot: unsafe extern "C" fn(usize, i32, usize, i32, usize, i32, usize) -> i32,
    axpy: unsafe extern "C" fn(usize, i32, usize, usize, i32, usize, i32) -> i32,
    dgmm: unsafe extern "C" fn(usize, i32, i32, i32, usize, i32, usize, i32, usize, i32) -> i32,
}

impl<T: Real> Level1<T> {
    pub fn new(arena: &Arena, len: usize) -> Result<Self> {
        let (cublas, context) = open_with_device_scalars(arena)?;
        let Backend::Cuda(stream) = Backend::of(&arena.device) else { bail!("it needs a GPU") };
        let (scalars, name) =
            (arena.device.zeros(SCALARS)?, |routine| symbol::<T>("cublas", routine));
        // SAFETY: the signatures are those of cublas_api.h.
        unsafe {
            Ok(Self {
                context,
                stream: stream.clone(),
                len: len as i32,
                scalars,
                made: 0,
                copy: cublas.function(&name("copy_v2"))?,
                dot: cublas.function(&name("dot_v2"))?,
                axpy: cublas.function(&name("axpy_v2"))?,
                dgmm: cublas.function(&name("dgmm"))?,
            })
        }
    }

    fn new_scalar(&mut self) -> usize {
        self.made += 1;
        address(&self.scalars) + self.made % SCALARS * size_of::<T>()
    }
}

impl<T: Real> Vectors for Level1<T> {
    type Scalar = usize;

    fn copy(&mut self, from: usize, to: usize) -> Result<()> {
        // SAFETY: both vectors have `len` elements on the device, and they are distinct.
        check("cublas copy", unsafe { (self.copy)(self.context.get(), self.len, from, 1, to, 1) })
    }

    fn dot(&mut self, x: usize, y: usize) -> Result<usize> {
        let sum = self.new_scalar();
        // SAFETY: both vectors have `len` elements, and `sum` is on the device as the mode says.
        let status = unsafe { (self.dot)(self.context.get(), self.len, x, 1, y, 1, sum) };
        check("cublas dot", status).map(|()| sum)
    }

    fn divide(&mut self, dividend: usize, divisor: usize) -> Result<[usize; 2]> {
        let [quotient, negated] = [self.new_scalar(), self.new_scalar()];
        let arguments = Arguments { dividend, divisor, quotient, negated };
        // SAFETY: the kernel touches four of our scalars, which no other stream uses.
        unsafe { self.stream.launch(&Divide(ElementType::of::<T>()), 1, &arguments, &[], &[]) }?;
        Ok([quotient, negated])
    }

    fn axpy(&mut self, alpha: usize, x: usize, y: usize) -> Result<()> {
        // SAFETY: both vectors have `len` elements, and `alpha` is on the device as the mode says.
        let status = unsafe { (self.axpy)(self.context.get(), self.len, alpha, x, 1, y, 1) };
        check("cublas axpy", status)
    }

    /// `diag(x)` times the matrix whose one column is `y`.
    fn multiply(&mut self, x: usize, y: usize, product: usize) -> Result<()> {
        const LEFT: i32 = 0;
        let (handle, n) = (self.context.get(), self.len);
        // SAFETY: all three vectors have `n` elements on the device, and `product` is neither
        // factor.
        check("cublas dgmm", unsafe { (self.dgmm)(handle, LEFT, n, 1, y, n, x, 1, product, n) })
    }
}

/// The kernel of `divide.cu`.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Divide(ElementType);

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Arguments {
    dividend: usize,
    divisor: usize,
    quotient: usize,
    negated: usize,
}
cuda::cuda_struct!(Arguments { dividend, divisor, quotient, negated });

impl Kernel for Divide {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[source!("divide.cu")];

    fn name(&self) -> String {
        format!("peer_divide_{}", self.0)
    }

    fn parameters(&self) -> Parameters {
        Parameters::new().element("Real", self.0).layout::<Arguments>("Arguments")
    }

    fn threads(&self) -> usize {
        1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernel_compiles() -> Result<()> {
        Ok(cuda::compile_for_every_architecture(&Divide(ElementType::F64))?)
    }
}
