//! The cases of `elementwise/NAME/TYPE/SIZE`.

mod middle;

use std::cell::Cell;
use std::f64::consts::FRAC_1_SQRT_2;
use std::rc::Rc;

use anyhow::Result;
use ndarray::{Zip, s};
use rayon::prelude::*;
use warpmath::elementwise::{Expr, map, sum, update};
use warpmath::{Array, Device, Real};

pub(super) use self::middle::along_middle;
use super::memory_bound::contest;
use crate::contest::{Check, Expected, Operands, Value, on_host};
use crate::peers::rust;
use crate::{Arena, Contest};

const RATE: f64 = 0.03;
const VOLATILITY: f64 = 0.25;

fn doubles<T: Value>(array: &Array<T>) -> Result<Vec<f64>> {
    Ok(on_host(array)?.par_iter().map(|value| value.exact().re).collect())
}

fn expected<T: Real + Value>(count: usize, value: impl Fn(usize) -> f64 + Sync) -> Expected<T> {
    let values = (0..count).into_par_iter().map(|i| T::of(value(i))).collect();
    Expected { values, tolerance: 16.0 * T::epsilon().exact().re }
}

/// `a = b + s c`
pub(super) fn triad<T: Real + Value>(arena: &Arena, count: usize) -> Result<Contest> {
    let (dev, scale) = (arena.device.clone(), T::of(3.0));
    let inputs = vec![arena.random::<T>(1, count)?, arena.random(2, count)?];
    let (b, c) = (doubles(&inputs[0])?, doubles(&inputs[1])?);
    let ours = move |on: &mut Operands<T, T>| {
        map(&dev, (&on.inputs[0], &on.inputs[1]), &mut on.output, |(b, c)| b + c * scale)
    };
    let check = expected(count, |i| b[i] + 3.0 * c[i]).into();
    let peer = |arena: &Arena| {
        rust::ndarray(arena, count, move |[b, c], a| {
            Zip::from(a).and(b).and(c).for_each(|a: &mut T, &b, &c| *a = b + c * scale);
        })
    };
    let operands = Operands { inputs, output: arena.device.zeros(count)? };
    contest(arena, operands, check, ours, ("ndarray", peer))
}

/// Our time includes waiting for the sum, which comes back to the host.
pub(super) fn total<T: Real + Value>(arena: &Arena, count: usize) -> Result<Contest> {
    let (dev, values) = (arena.device.clone(), arena.random::<T>(1, count)?);
    let exact: f64 = doubles(&values)?.chunks(1 << 10).map(|chunk| chunk.iter().sum::<f64>()).sum();
    let [returned, kept] = {
        let cell = Rc::new(Cell::new(None));
        [cell.clone(), cell]
    };
    let ours = move |on: &mut Operands<T, T>| {
        sum(&dev, &on.inputs[0], |x| x).map(|total| kept.set(Some(total)))
    };
    let error =
        move |total: &Array<T>, _| Ok((total.item()?.exact().re - exact).abs() / count as f64);
    let copier = arena.device.clone();
    let check = Check::new(T::epsilon().exact().re, error).collecting(move |output| {
        returned.take().map_or(Ok(()), |total: T| Ok(copier.copy(&[total], output)?))
    });
    let operands = Operands { inputs: vec![values], output: arena.device.zeros(1)? };
    contest(
        arena,
        operands,
        check,
        ours,
        ("ndarray", |arena: &Arena| rust::ndarray_sum::<T>(arena, count)),
    )
}

/// The price of a call, for plain numbers and for `Expr`s.
macro_rules! price {
    ($spot:expr, $strike:expr, $years:expr, $number:expr, $erf:expr) => {{
        let spread = $years.sqrt() * $number(VOLATILITY);
        let drift = $years * $number(RATE + VOLATILITY * VOLATILITY / 2.0);
        let d1 = (($spot / $strike).ln() + drift) / spread;
        let [n1, n2] = [d1, d1 - spread].map(|d| $erf(d * $number(FRAC_1_SQRT_2)) + $number(1.0));
        ($spot * n1 - $strike * ($years * $number(-RATE)).exp() * n2) * $number(0.5)
    }};
}

/// Spots and strikes are from 50 to 150, and the options run for a quarter of a year to 2¼ years.
pub(super) fn black_scholes<T: Real + Value>(
    arena: &Arena,
    count: usize,
    erf: impl Fn(T) -> T + Sync + 'static,
) -> Result<Contest> {
    let dev = arena.device.clone();
    let (mut spots, mut terms) = (arena.random::<T>(1, count)?, arena.random::<T>(2, [2, count])?);
    let money = |(), x: Expr<T>| x * T::of(50.0) + T::of(100.0);
    update(&dev, (), &mut spots, money)?;
    update(&dev, (), &mut terms.slice_mut(s![0, ..])?, money)?;
    update(&dev, (), &mut terms.slice_mut(s![1, ..])?, |(), x| x + T::of(1.25))?;
    let (spot, term) = (doubles(&spots)?, doubles(&terms)?);
    let check = expected(count, |i| price!(spot[i], term[i], term[count + i], f64::of, libm::erf));
    let ours = move |on: &mut Operands<T, T>| {
        let terms = &on.inputs[1];
        let inputs = (&on.inputs[0], &terms.slice(s![0, ..])?, &terms.slice(s![1, ..])?);
        map(&dev, inputs, &mut on.output, |(spot, strike, years)| {
            price!(spot, strike, years, T::of, Expr::erf)
        })
    };
    let peer = |arena: &Arena| {
        rust::ndarray(arena, count, move |[spots, strikes, years], prices| {
            Zip::from(prices).and(spots).and(strikes).and(years).for_each(
                |out: &mut T, &spot, &strike, &years| {
                    *out = price!(spot, strike, years, T::of, erf)
                },
            );
        })
    };
    let operands = Operands { inputs: vec![spots, terms], output: arena.device.zeros(count)? };
    contest(arena, operands, check.into(), ours, ("ndarray", peer))
}
