//! Finds the bin of a value. `locate.cuh` has the same.
//!
//! Among even bins, a product estimates a value's place. Only if that is within its rounding errors of an
//! edge is the value compared with that edge. Other bins take a binary search.

use warpmath_device::Result;
use warpmath_runtime::{ElementType, Purpose, RawArray, RawView, memory};

use crate::call::Call;

pub(crate) struct Edges {
    /// The edges in `f64`, on the call's device.
    pub table: RawArray,
    pub low: f64,
    /// The bins in a unit of the values.
    pub scale: f64,
    /// The most that an estimate is off, in bins. From a half on, estimates are of no use.
    pub margin: f64,
}

impl Edges {
    /// The edges for values of type `real`. As in NumPy, even ones are rounded to that type.
    pub fn new(call: Call, edges: &[f64], is_even: bool, real: ElementType) -> Result<Self> {
        let is_single = real == ElementType::F32;
        let rounded = |edge: f64| if is_single && is_even { f64::from(edge as f32) } else { edge };
        // An edge beyond the type's range stays finite, or its bin would count infinities.
        let finite = |edge: f64| if rounded(edge).is_finite() { rounded(edge) } else { edge };
        let edges = memory::collect(call.routine, edges.iter().copied().map(finite))?;
        let (count, low, high) = ((edges.len() - 1) as f64, edges[0], edges[edges.len() - 1]);
        let (scale, epsilon) =
            (count / (high - low), if is_single { f32::EPSILON.into() } else { f64::EPSILON });
        let is_in_range =
            is_even && rounded(high - low).is_finite() && rounded(scale / epsilon).is_finite();
        let margin = if is_in_range {
            epsilon * (4.0 * scale * low.abs().max(high.abs()) + 8.0 * count)
        } else {
            1.0
        };
        let table = RawArray::copy_of(
            call.routine,
            call.backend,
            &RawView::of_slice(&edges),
            Purpose::Output,
        )?;
        Ok(Self { table, low, scale, margin })
    }

    /// Gives each of `values` its bin, or the number of bins if it has none. The table must be on the CPU.
    #[inline(always)]
    pub fn locate<T: Copy + Into<f64>>(&self, values: &[T], bins: &mut [usize]) {
        // Adding this rounds to a whole number, and leaves that in the low bits.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let (&Self { low, scale, margin, .. }, edges) = (self, self.table.on_cpu::<f64>());
        let count = edges.len() - 1;
        let centred = |value: f64| {
            let place = (value - low) * scale - 0.5;
            let place = if place > -2.0 { place } else { -2.0 };
            if place < count as f64 + 1.0 { place } else { count as f64 + 1.0 }
        };
        let is_doubtful = |place: f64| (place - (place + ROUNDER - ROUNDER)).abs() >= 0.5 - margin;
        let mut has_doubts = false;
        for (bin, &value) in bins.iter_mut().zip(values) {
            let place = centred(value.into());
            *bin = (place + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()).min(count as u64)
                as usize;
            has_doubts |= is_doubtful(place);
        }
        if !has_doubts {
            return;
        }
        for (bin, value) in bins.iter_mut().zip(values.iter().map(|&value| value.into())) {
            let reached = match centred(value) {
                _ if margin >= 0.5 => edges.partition_point(|&edge| edge <= value),
                place if is_doubtful(place) => {
                    let nearest = ((place + 1.0) as usize).min(count);
                    nearest + usize::from(edges[nearest] <= value)
                }
                _ => continue,
            };
            *bin =
                if value == edges[count] { count - 1 } else { reached.wrapping_sub(1).min(count) };
        }
    }
}
