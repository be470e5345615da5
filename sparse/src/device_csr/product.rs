//! The product of two sparse matrices (SpGEMM), row by row as in Gustavson's method.
//!
//! A first pass counts the entries of each row, so the result is allocated once and exactly. Each
//! entry then adds its terms in the order of the left operand's row, which fixes its bits.

mod cpu;
pub(super) mod numeric;
pub(super) mod symbolic;

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use sysinfo::System;
use warpmath_device::Result;
use warpmath_runtime::cuda::{compiling_in_parallel, forbid_wait};
use warpmath_runtime::{Backend, ElementType, RawArray, ensure, error, for_scalar};

use super::raw::{DevicePattern, RawCsr, Rows, vector};
use super::scan::exclusive_scan;
use super::tuning::SMALL_PRODUCT_BYTES;

/// The left operand of a product, which need not be a valid matrix.
#[derive(Clone, Debug)]
pub struct LeftOperand<'a> {
    /// Its columns are rows of the right operand.
    pub rows: Rows<'a>,
    /// A value for each entry of the arrays.
    pub values: &'a RawArray,
}

impl RawCsr {
    /// Some of its rows.
    pub fn left_operand(&self, range: Range<usize>) -> LeftOperand<'_> {
        LeftOperand { rows: Rows { range, ..self.pattern.rows() }, values: &self.values }
    }

    pub(super) fn matmul(&self, routine: &str, b: &Self) -> Result<Self> {
        self.check_product(routine, b)?;
        // SAFETY: the shapes, the types and the devices agree.
        let product =
            unsafe { self.left_operand(0..self.shape()[0]).times(routine, self, b, usize::MAX) };
        let mut c = product?.expect("it has no limit but memory");
        let pattern = Arc::get_mut(&mut c.pattern).expect("it is new");
        pattern.factors = Some([self.pattern.id, b.pattern.id]);
        Ok(c)
    }

    pub(super) fn matmul_values(&self, routine: &str, b: &Self, c: &mut Self) -> Result<()> {
        self.check_product(routine, b)?;
        ensure!(
            c.pattern.factors == Some([self.pattern.id, b.pattern.id]),
            InvalidArgument,
            "{routine}: `c` is not a product of these two matrices; expected the result of their \
             `matmul`, and new values set through `values_mut`"
        );
        // SAFETY: `c` has the pattern of this product.
        unsafe { self.left_operand(0..self.shape()[0]).times_into(routine, b, c, 0) }
    }

    fn check_product(&self, routine: &str, b: &Self) -> Result<()> {
        ensure!(
            self.shape()[1] == b.shape()[0],
            Shape,
            "{routine}: `b` has shape {:?}; expected {} rows, for a left operand of {:?}",
            b.shape(),
            self.shape()[1],
            self.shape()
        );
        b.acquire(routine, "b", self.backend())
    }
}

impl LeftOperand<'_> {
    /// The product on the device of `owner`, or `None` if it has more than `limit` entries.
    ///
    /// # Safety
    /// Both operands must be on that device and have one type, and `b` must have a row for each
    /// column of this one.
    pub unsafe fn times(
        &self,
        routine: &str,
        owner: &RawCsr,
        b: &RawCsr,
        limit: usize,
    ) -> Result<Option<RawCsr>> {
        let (backend, element) = (owner.backend(), b.values.element());
        let (shape, entry_bytes) = ([self.rows.range.len(), b.shape()[1]], 4 + element.size());
        let room = LazyLock::new(|| memory_bytes(backend) / entry_bytes);
        let fits = |entries: usize| {
            entries <= limit && (entries < SMALL_PRODUCT_BYTES / entry_bytes || entries <= *room)
        };
        let refusal = |entries: usize| match entries > limit {
            true => Ok(None),
            false => Err(error!(
                OutOfMemory,
                "{routine}: the {} x {} product has at least {entries} entries; expected at most \
                 the {} that fit the device's memory",
                shape[0],
                shape[1],
                *room
            )),
        };
        let mut starts = vector(routine, backend, ElementType::U64, shape[0] + 1)?;
        match backend {
            Backend::Cpu(pool) => {
                let product = cpu::Product::new(routine, pool, self, b)?;
                let entries = product.count(starts.on_cpu_mut(), &fits)?;
                if !fits(entries) {
                    return refusal(entries);
                }
                exclusive_scan(routine, backend, &mut starts)?;
                let mut columns = vector(routine, backend, ElementType::U32, entries)?;
                let mut values = vector(routine, backend, element, entries)?;
                for_scalar!(element, S => {
                    product.fill::<S>(starts.on_cpu(), columns.on_cpu_mut(), values.on_cpu_mut())
                })?;
                // SAFETY: the product has sorted its rows.
                let pattern = Arc::new(unsafe { DevicePattern::new(shape, starts, columns) });
                Ok(Some(RawCsr { device: owner.device.clone(), pattern, values }))
            }
            Backend::Cuda(stream) => compiling_in_parallel(|| {
                forbid_wait(routine)?;
                let pass = symbolic::Pass {
                    routine,
                    stream,
                    a: &self.rows,
                    b: Some(&b.pattern),
                    width: shape[1],
                };
                // SAFETY: the caller vouches for the operands.
                let mut entries = unsafe { pass.count(&mut starts, limit.min(*room)) }?;
                if fits(entries) {
                    entries = exclusive_scan(routine, backend, &mut starts)?;
                }
                if !fits(entries) {
                    return refusal(entries);
                }
                let values = vector(routine, backend, element, entries)?;
                // SAFETY: the starts are those of this product.
                let pattern = Arc::new(unsafe { pass.collect(shape, starts, entries) }?);
                let mut c = RawCsr { device: owner.device.clone(), pattern, values };
                // SAFETY: `c` has the pattern of this product.
                unsafe { numeric::run(stream, self, b, &mut c, 0) }.map(|()| Some(c))
            }),
        }
    }

    /// Sets the values of the rows of `c` from `first_row` on.
    ///
    /// # Safety
    /// As for [`times`](Self::times) on the device of `c`, whose rows must have the pattern of the
    /// product.
    pub unsafe fn times_into(
        &self,
        routine: &str,
        b: &RawCsr,
        c: &mut RawCsr,
        first_row: usize,
    ) -> Result<()> {
        let device = c.device.clone();
        match Backend::of(&device) {
            Backend::Cpu(pool) => {
                let range = first_row..first_row + self.rows.range.len();
                let rows = Rows { range, ..c.pattern.rows() }.on_cpu();
                let product = cpu::Product::new(routine, pool, self, b)?;
                for_scalar!(c.values.element(), S => product.refill::<S>(rows, c.values.on_cpu_mut()))
            }
            // SAFETY: the caller vouches for all three.
            Backend::Cuda(stream) => unsafe { numeric::run(stream, self, b, c, first_row) },
        }
    }
}

/// The memory of a GPU, or what the host has left. A host grants more than that, and then kills the
/// process that uses it.
fn memory_bytes(backend: Backend) -> usize {
    let Backend::Cuda(stream) = backend else {
        let mut system = System::new();
        system.refresh_memory();
        let allowed = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
        return system.available_memory().min(allowed) as usize;
    };
    stream.properties().memory_bytes
}
