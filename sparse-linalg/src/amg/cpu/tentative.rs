//! The tentative prolongator, by Gram-Schmidt orthogonalisation within each aggregate.

use std::sync::Arc;

use warpmath_device::{Complex64, Result, Scalar};
use warpmath_runtime::{ElementType, RawArray, narrow, widen};
use warpmath_simt::Global;
use warpmath_sparse::internal::{DevicePattern, HostRows, Precision, RawCsr};

use super::Cpu;
use crate::amg::tuning::DEPENDENCE;

pub(super) fn fit<S: Scalar>(
    cpu: &Cpu<S>,
    aggregates: &RawCsr,
    members: &RawCsr,
    vectors: &RawArray,
) -> Result<(RawCsr, RawArray)> {
    let ([nodes, count], &[rows, width]) = (aggregates.shape(), vectors.shape()) else {
        unreachable!()
    };
    let (size, of_node) = (rows / nodes, aggregates.pattern().rows().on_cpu());
    let start_of = |row: usize| {
        let node = row / size;
        (of_node.starts[node] * size
            + if row < rows { of_node.entries(node).len() * (row % size) } else { 0 })
            * width
    };
    let starts = cpu.build([rows + 1, 0], |row| row, |row, own| own[0] = start_of(row) as u64)?;
    let own_rows = HostRows { starts: starts.on_cpu(), columns: &[] };
    let columns = cpu.per_entry(own_rows, |row, own: &mut [u32]| {
        (0..)
            .zip(own)
            .for_each(|(k, column)| *column = of_node.row(row / size)[0] * width as u32 + k);
    })?;
    let mut values = cpu.per_entry(own_rows, |row, own: &mut [S]| {
        own.copy_from_slice(&vectors.on_cpu()[row * width..][..own.len()]);
    })?;

    let (all, members) =
        (Global::new(values.on_cpu_mut::<S>().as_mut_ptr()), members.pattern().rows().on_cpu());
    let work = [count, rows * width * width];
    let triangles = cpu.build(
        work,
        |aggregate| aggregate * width * width,
        |aggregate, triangle: &mut [S]| {
            let firsts =
                members.row(aggregate).iter().map(|&node| own_rows.starts[node as usize * size]);
            let entries = firsts.flat_map(|first| first..first + size * width);
            // SAFETY: the rows of an aggregate's nodes exist, and belong to it alone.
            let mut block =
                Vec::from_iter(entries.clone().map(|entry| widen(unsafe { *all.add(entry) })));
            orthonormalise(&mut block, width, triangle);
            // SAFETY: as above.
            entries
                .zip(block)
                .for_each(|(entry, value)| unsafe { *all.add(entry) = narrow(value) });
        },
    )?;
    // SAFETY: each row has the consecutive columns of one aggregate, or none.
    let tentative = unsafe {
        let pattern = DevicePattern::new([rows, count * width], starts, columns);
        RawCsr::new(aggregates.device().clone(), Arc::new(pattern), values)
    };
    Ok((tentative, triangles.into_shape(&[count * width, width])?))
}

/// QR of a row-major `block`, which becomes `Q`. A column that depends on the earlier ones becomes
/// zero. Each projection is made twice, which leaves `Q` orthogonal to working precision.
fn orthonormalise<S: Scalar>(block: &mut [Complex64], width: usize, triangle: &mut [S]) {
    let dot = |block: &[Complex64], i: usize, j: usize| -> Complex64 {
        block.chunks(width).map(|row| row[i].conj() * row[j]).sum()
    };
    triangle.fill(S::zero());
    for j in 0..width {
        let before = dot(block, j, j).re.sqrt();
        for i in (0..j).chain(0..j) {
            let projection = dot(block, i, j);
            block.chunks_mut(width).for_each(|row| row[j] -= projection * row[i]);
            triangle[i * width + j] += narrow(projection);
        }
        let norm = dot(block, j, j).re.sqrt();
        let is_kept = norm > DEPENDENCE * Precision::of(ElementType::of::<S>()).epsilon() * before;
        block.chunks_mut(width).for_each(|row| row[j] *= if is_kept { norm.recip() } else { 0.0 });
        triangle[j * width + j] = narrow(if is_kept { norm } else { 0.0 }.into());
    }
}
