//! Measures the runtime's own costs on the device that `WARPMATH_DEVICE` names.

fn main() -> anyhow::Result<()> {
    warpmath_benches::report_runtime(&warpmath::AnyDevice::auto()?)
}
