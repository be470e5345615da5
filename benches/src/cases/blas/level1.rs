//! `axpy` and `nrm2`. Their peers are on the CPU.

use std::time::Duration;

use anyhow::Result;
use warpmath::{Complex64, Device, blas};
use warpmath_runtime::{narrow, widen};

use super::{Entry, work};
use crate::ceiling::Work;
use crate::contest::{Entries, Expected, Operands};
use crate::peers::fortran::{self, Vendor};
use crate::{Arena, Contest};

/// `y` grows only in proportion to the calls, and so stays finite through this many.
const REPEATS: u64 = 1 << 20;

pub(super) fn axpy<T: Entry>(arena: &Arena, n: usize, batch: usize) -> Result<Contest> {
    let (dev, alpha) = (arena.device.clone(), narrow::<T>(Complex64::new(0.5, -0.25)));
    let (x, y) = (T::random(arena, 0, &[batch, n])?, T::random(arena, 1, &[batch, n])?);
    let sums = x.to_vec()?.into_iter().zip(y.to_vec()?);
    let values = sums.map(|(x, y)| narrow(widen(alpha) * widen(x) + widen(y))).collect();
    let check = Expected { values, tolerance: 4.0 * T::EPSILON }.into();
    let work = Work { tensor_cores: false, ..work::<T>(3 * batch * n, (batch * n) as f64) };
    let work = Work { footprint: work.bytes / 3 * 2, ..work };
    let (originals, operands) = (vec![dev.upload(&y)?], Operands { inputs: vec![x], output: y });
    let ours =
        move |on: &mut Operands<T, T>| blas::axpy(&dev, alpha, &on.inputs[0], &mut on.output);
    let mut entries =
        Entries::in_place(arena, operands, originals, check, work, (ours, Duration::ZERO))?;
    entries.allow_repeating(REPEATS);
    for vendor in Vendor::on(arena) {
        entries.peer(vendor.name(), |arena| fortran::axpy(vendor, arena, alpha, [batch, n]))?;
    }
    Ok(entries.close())
}

pub(super) fn nrm2<T: Entry>(arena: &Arena, n: usize, batch: usize) -> Result<Contest> {
    let (dev, x) = (arena.device.clone(), T::random(arena, 0, &[batch, n])?);
    let norm = |x: &[T]| x.iter().map(|&entry| widen(entry).norm_sqr()).sum::<f64>().sqrt();
    let values = x.to_vec()?.chunks(n).map(|x| narrow(norm(x).into())).collect();
    let expected = Expected { values, tolerance: 2.0 * T::EPSILON * (n as f64).sqrt() };
    let reals = batch * n * size_of::<T>() / size_of::<T::Real>();
    let work = Work { tensor_cores: false, ..work::<T::Real>(reals + batch, reals as f64) };
    let operands = Operands { inputs: vec![x], output: dev.zeros(batch)? };
    let ours =
        move |on: &mut Operands<T, T::Real>| blas::nrm2_into(&dev, &on.inputs[0], &mut on.output);
    let mut entries = Entries::new(arena, operands, expected, work, (ours, Duration::ZERO))?;
    for vendor in Vendor::on(arena) {
        entries.peer(vendor.name(), |arena| fortran::nrm2::<T>(vendor, arena, [batch, n]))?;
    }
    Ok(entries.close())
}
