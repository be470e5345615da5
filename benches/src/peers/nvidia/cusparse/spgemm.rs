//! cuSPARSE's product of two sparse matrices.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use warpmath::ndarray::s;
use warpmath::{AnyDevice, Array, Device, Element, Scalar};

use super::AS_IT_IS;
use super::descriptors::{INDEX_32, Sparse, ZERO_BASED};
use crate::Arena;
use crate::contest::address;
use crate::peers::foreign::{Owned, call};
use crate::peers::nvidia::{Factor, data_type};
use crate::peers::{HostCsr, Peer, PlainCsr, Returned};

/// The address of `array`, which first grows to `len` if it is shorter.
fn grown<T: Element>(dev: &AnyDevice, array: &mut Array<T>, len: usize) -> Result<usize> {
    if array.shape()[0] < len {
        *array = dev.zeros(len)?;
    }
    Ok(address(array))
}

/// The square of a matrix. Its two buffers and the arrays of its result are kept between calls, so
/// it pays for no allocation.
pub(crate) fn spgemm<T: Scalar>(
    arena: &Arena,
    csr: Rc<PlainCsr<T>>,
    returned: Returned<HostCsr<T>>,
) -> Result<Peer> {
    const DEFAULT: i32 = 0;
    let (matrix, dev) = (Sparse::csr(arena, csr)?, arena.device.clone());
    let (cusparse, shape @ [rows, _], element) = (matrix.cusparse, matrix.shape, data_type::<T>());
    let (one, zero, mut buffers) =
        (Factor(T::one()), Factor(T::zero()), [dev.zeros::<u8>(1)?, dev.zeros(1)?]);
    let result = PlainCsr::<T> {
        shape,
        starts: dev.zeros(rows + 1)?,
        columns: dev.zeros(1)?,
        values: dev.zeros(1)?,
    };
    let result = Rc::new(RefCell::new(result));
    Ok(Box::new(move |_| {
        let ([context, a], PlainCsr { starts, columns, values, .. }) =
            (matrix.handles(), &mut *result.borrow_mut());
        let ([mut c, mut plan, mut entries], mut sides) = ([0usize; 3], [0usize; 2]);
        // SAFETY: the signatures are those of cusparse.h, and each array has the size that it asks for.
        unsafe {
            call! {
                cusparse, "cusparseCreateCsr", &raw mut c, rows, rows, 0usize, address(starts),
                0usize, 0usize, INDEX_32, INDEX_32, ZERO_BASED, element
            };
            let _c = Owned::destroyed_by(c, cusparse, "cusparseDestroySpMat")?;
            call!(cusparse, "cusparseSpGEMM_createDescr", &raw mut plan);
            let _plan = Owned::destroyed_by(plan, cusparse, "cusparseSpGEMM_destroyDescr")?;
            for (name, buffer) in
                ["cusparseSpGEMM_workEstimation", "cusparseSpGEMM_compute"].iter().zip(&mut buffers)
            {
                let mut bytes = 0usize;
                // The first call only sizes the buffer.
                for is_query in [true, false] {
                    let buffer = if is_query { 0 } else { grown(&dev, buffer, bytes)? };
                    call! {
                        cusparse, *name, context, AS_IT_IS, AS_IT_IS, &one, a, a, &zero, c, element,
                        DEFAULT, plan, &raw mut bytes, buffer
                    };
                }
            }
            call!(
                cusparse,
                "cusparseSpMatGetSize",
                c,
                &raw mut sides[0],
                &raw mut sides[1],
                &raw mut entries
            );
            let (columns, values) = (grown(&dev, columns, entries)?, grown(&dev, values, entries)?);
            call!(cusparse, "cusparseCsrSetPointers", c, address(starts), columns, values);
            call! {
                cusparse, "cusparseSpGEMM_copy", context, AS_IT_IS, AS_IT_IS, &one, a, a, &zero, c,
                element, DEFAULT, plan
            };
        }
        let result = result.clone();
        returned.set(move || {
            let PlainCsr { starts, columns, values, .. } = &*result.borrow();
            let starts = starts.to_vec()?.into_iter().map(|start| start as usize).collect();
            Ok(HostCsr {
                starts,
                columns: columns.slice(s![..entries])?.to_vec()?,
                values: values.slice(s![..entries])?.to_vec()?,
            })
        });
        Ok(())
    }))
}
