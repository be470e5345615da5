//! A GPU's limits, from its clocks and the widths of its units. No kernel can exceed them, whereas
//! a limit that is measured with one kernel can be beaten by a better one.

use anyhow::Result;
use warpmath::Cuda;
use warpmath_runtime::ElementType;

use super::Work;
use crate::peers::Missing;
use crate::peers::driver::Driver;

pub(super) struct Limits {
    /// The compute capability, as in `sm_90`.
    architecture: u32,
    /// The cycles in a second at the highest clock, of all multiprocessors together.
    cycles: f64,
    /// In bytes per second.
    bandwidth: f64,
    /// The size of L2 and of all shared memory and registers.
    bytes_on_chip: f64,
}

impl Limits {
    /// There are none without NVIDIA's driver, as on the emulator.
    pub fn of(cuda: &Cuda) -> Result<Option<Self>> {
        // Values of `CUdevice_attribute`.
        const CLOCK_KHZ: i32 = 13;
        const MULTIPROCESSORS: i32 = 16;
        const MEMORY_CLOCK_KHZ: i32 = 36;
        const MEMORY_BUS_BITS: i32 = 37;
        const L2_BYTES: i32 = 38;
        const CAPABILITY_MAJOR: i32 = 75;
        const CAPABILITY_MINOR: i32 = 76;
        const SHARED_BYTES_PER_MULTIPROCESSOR: i32 = 81;
        const REGISTERS_PER_MULTIPROCESSOR: i32 = 82;
        let get = match Driver::attributes(cuda) {
            Err(cause) if cause.is::<Missing>() => return Ok(None),
            attributes => attributes?,
        };
        let local_bytes =
            get(SHARED_BYTES_PER_MULTIPROCESSOR)? + 4.0 * get(REGISTERS_PER_MULTIPROCESSOR)?;
        Ok(Some(Self {
            architecture: (10.0 * get(CAPABILITY_MAJOR)? + get(CAPABILITY_MINOR)?) as u32,
            cycles: get(MULTIPROCESSORS)? * get(CLOCK_KHZ)? * 1e3,
            // The bus moves data on both edges of its clock.
            bandwidth: 2.0 * get(MEMORY_CLOCK_KHZ)? * 1e3 * get(MEMORY_BUS_BITS)? / 8.0,
            bytes_on_chip: get(L2_BYTES)? + get(MULTIPROCESSORS)? * local_bytes,
        }))
    }

    pub fn floor_seconds(&self, work: Work) -> f64 {
        // One read and one write of each byte must reach memory, since calls rotate over copies.
        // Further passes over the data reach memory only for the share that does not fit the chip.
        let (bytes, footprint) = (work.bytes as f64, work.footprint as f64);
        let missed = (1.0 - self.bytes_on_chip / footprint).max(0.0);
        let traffic = if bytes > 2.0 * footprint { footprint.max(missed * bytes) } else { bytes };
        let arithmetic =
            self.operations_per_cycle(work).map_or(0.0, |width| work.flops / (width * self.cycles));
        arithmetic.max(traffic / self.bandwidth)
    }

    /// For one multiprocessor, with an FMA as two. An unknown architecture has no such limit.
    fn operations_per_cycle(&self, work: Work) -> Option<f64> {
        let [single, double, tensor_half, tensor_double] = match self.architecture {
            75 => [128, 4, 1024, 4],
            80 => [128, 64, 2048, 128],
            86 | 89 => [256, 4, 1024, 4],
            90 => [256, 128, 4096, 256],
            _ => return None,
        };
        Some(f64::from(match (work.real, work.tensor_cores) {
            (ElementType::F16, true) => tensor_half,
            (ElementType::F64, true) => tensor_double,
            (ElementType::F64, false) => double,
            _ => single,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const H100: Limits =
        Limits { architecture: 90, cycles: 132.0 * 1.98e9, bandwidth: 3.35e12, bytes_on_chip: 1e8 };

    #[test]
    fn the_peaks_are_those_of_the_data_sheet() {
        let teraflops = |real, tensor_cores| {
            let work = Work { tensor_cores, ..Work::computing(1, 1e12, real) };
            H100.floor_seconds(work).recip().round()
        };
        assert_eq!(teraflops(ElementType::F32, true), 67.0);
        assert_eq!(teraflops(ElementType::F64, true), 67.0);
        assert_eq!(teraflops(ElementType::F64, false), 33.0);
        // NVIDIA quotes 989 for f16, at 1.83 GHz.
        assert_eq!((teraflops(ElementType::F16, true) * 1.83 / 1.98).floor(), 989.0);
    }

    #[test]
    fn iterations_reach_memory_only_for_what_does_not_fit_the_chip() {
        let passes = |footprint: usize| {
            let work = Work { footprint, ..Work::moving(100 * footprint) };
            (H100.floor_seconds(work) * H100.bandwidth / footprint as f64).round()
        };
        assert_eq!([1_000_000, 200_000_000, 1_000_000_000].map(passes), [1.0, 50.0, 90.0]);
    }
}
