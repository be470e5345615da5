//! Contiguous tridiagonal systems that are diagonally dominant, each with one right-hand side.

use std::time::Duration;

use anyhow::Result;
use warpmath::ndarray::s;
use warpmath::{AsView, Device, linalg};
use warpmath_runtime::{ElementType, narrow, widen};

use crate::cases::entry::Entry;
use crate::ceiling::Work;
use crate::contest::{Entries, Expected, Operands};
use crate::peers::cusparse;
use crate::peers::fortran::{self, Vendor};
use crate::{Arena, Contest};

/// The one input holds the three diagonals, and `b` is made from a known solution.
pub(super) fn contest<T: Entry>(arena: &Arena, shape @ [batch, n]: [usize; 2]) -> Result<Contest> {
    let (dev, len) = (arena.device.clone(), batch * n);
    let mut entries = T::random(arena, 0, &[3 * len])?.to_vec()?;
    let x = T::random(arena, 1, &[len])?.to_vec()?;
    entries[len..2 * len].iter_mut().for_each(|entry| *entry += narrow(4.0.into()));
    for first in (0..len).step_by(n) {
        // cuSPARSE needs zeros outside the matrix.
        (entries[first], entries[2 * len + first + n - 1]) = (T::zero(), T::zero());
    }
    let product = |i: usize| {
        let neighbours = [i.saturating_sub(1), i, (i + 1).min(len - 1)].into_iter().enumerate();
        narrow::<T>(neighbours.map(|(at, j)| widen(entries[at * len + i]) * widen(x[j])).sum())
    };
    let b = dev.upload(&Vec::from_iter((0..len).map(product)))?.into_shape(shape)?;
    let (diagonals, check) =
        (dev.upload(&entries)?, Expected { values: x, tolerance: 4.0 * T::EPSILON });

    let flops = (8 * len * ElementType::of::<T>().parts().pow(2)) as f64;
    let work = Work::computing(5 * len * size_of::<T>(), flops, ElementType::of::<T::Real>());
    let work = Work { footprint: work.bytes / 5 * 4, ..work };
    let (originals, mut status) = (vec![dev.upload(&b)?], dev.zeros(batch)?);
    let operands = Operands { inputs: vec![diagonals.into_shape([3, batch, n])?], output: b };
    let ours = move |on: &mut Operands<T, T>| {
        let [lower, diagonal, upper] =
            [0, 1, 2].map(|i| on.inputs[0].as_view().slice(s![i, .., ..]));
        linalg::gtsv(&dev, 1, &lower?, &diagonal?, &upper?, &mut on.output, &mut status)
    };
    let mut entries =
        Entries::in_place(arena, operands, originals, check.into(), work, (ours, Duration::ZERO))?;
    if arena.cuda_stream().is_some() {
        entries.peer("cusparse", |arena| cusparse::gtsv::<T>(arena, shape))?;
    } else {
        entries.allow_overwriting(2)?;
    }
    for vendor in Vendor::on(arena) {
        for (way, copies) in
            [("overwriting the diagonals", false), ("on copies of the diagonals", true)]
        {
            entries.peer((vendor.name(), way), |arena| {
                fortran::gtsv::<T>(vendor, arena, shape, copies)
            })?;
        }
    }
    Ok(entries.close())
}
