//! What a plan tells about itself. `tests/workspace.rs` checks its workspace against the allocator.

use std::fmt::Debug;

use warpmath_fft::device::{Complex32, Cpu, Device, Result, f16};
use warpmath_fft::{Convolution, Fft, RealFft, Trig, TrigFft};
use warpmath_simt::cache;
use warpmath_test_support::{cpu_with_threads, devices, hardware, real_gpu};

const _: () = {
    const fn is_shareable<Plan: Clone + Debug + Send + Sync>() {}
    is_shareable::<(Fft<f32>, RealFft<f32>, TrigFft<f32>, Convolution<Complex32>)>();
};

#[test]
fn the_constructors_choose_the_last_axis_or_all() -> Result<()> {
    let (cpu, shape) = (&Cpu::new(), [2, 4]);
    assert_eq!(RealFft::<f64>::all_axes(cpu, shape)?.spectrum_shape(), [2, 3]);
    assert_eq!(Convolution::<f64>::last_axis(cpu, shape)?.spectrum_shape(), [2, 3]);
    assert_eq!(Convolution::<Complex32>::all_axes(cpu, shape)?.spectrum_shape(), shape);

    let (ones, mut spectrum) = (cpu.full(shape, Complex32::ONE)?, cpu.zeros(shape)?);
    for (plan, sum) in [(Fft::last_axis(cpu, shape)?, 4.0), (Fft::all_axes(cpu, shape)?, 8.0)] {
        plan.forward(&ones, &mut spectrum)?;
        assert_eq!(spectrum.host()?[0].re, sum);
    }
    let (ones, mut spectrum) = (cpu.full(shape, 1.0_f32)?, cpu.zeros(shape)?);
    for (plan, sum) in [
        (TrigFft::last_axis(cpu, Trig::Dct2, shape)?, 8.0),
        (TrigFft::all_axes(cpu, Trig::Dct2, shape)?, 32.0),
    ] {
        plan.forward(&ones, &mut spectrum)?;
        assert_eq!(spectrum.host()?[0].round(), sum);
    }
    Ok(())
}

#[test]
fn a_recipe_names_rader_and_bluestein_where_they_are_used() -> Result<()> {
    for dev in hardware() {
        let names = |len: usize| -> Result<_> {
            let recipe = Fft::<f64>::last_axis(&dev, [9, len])?.recipe();
            assert!(!recipe.is_empty());
            Ok(["Rader", "Bluestein"].map(|name| recipe.contains(name)))
        };
        assert_eq!(names(1024)?, [false, false], "{}", dev.info().name);
        assert_eq!(names(257)?, [true, false], "{}", dev.info().name);
        // 2878 is twice a prime.
        assert_eq!(names(2879)?, [false, true], "{}", dev.info().name);
    }
    Ok(())
}

#[test]
fn a_recipe_names_the_four_step_fft_where_it_is_used() -> Result<()> {
    for dev in hardware() {
        for (len, is_four_step) in [(1024, false), (1 << 20, true)] {
            let recipe = Fft::<f64>::last_axis(&dev, len)?.recipe();
            assert_eq!(recipe.contains("four-step"), is_four_step, "{recipe}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn what_fits_a_block_is_one_kernel_without_workspace_on_a_gpu() -> Result<()> {
    let dev = &real_gpu();
    let mut plans = vec![Fft::<f64>::builder([9, 12, 16]).axes(&[1, 2]).build(dev)?];
    for len in [107, 1009, 4096] {
        plans.push(Fft::last_axis(dev, [9, len])?);
    }
    for plan in plans {
        assert_eq!((plan.recipe().lines().count(), plan.workspace_bytes()), (1, 0), "{plan:?}");
    }
    let fused = Convolution::<f64>::last_axis(dev, [9, 1024])?.recipe();
    assert_eq!(fused.lines().count(), 1, "{fused}");
    let long = Fft::<f64>::last_axis(dev, 1 << 20)?.recipe();
    assert!((2..=3).contains(&long.lines().count()), "{long}");
    Ok(())
}

#[test]
fn a_large_smooth_transform_needs_at_most_one_copy_of_its_data() -> Result<()> {
    for dev in hardware() {
        for shape in [&[1 << 20][..], &[1_058_400], &[2048, 2048], &[128, 128, 128]] {
            let complex = Fft::<f64>::all_axes(&dev, shape)?;
            let real = RealFft::<f64>::all_axes(&dev, shape)?;
            for (used, spectrum_shape) in [
                (complex.workspace_bytes(), complex.spectrum_shape()),
                (real.workspace_bytes(), real.spectrum_shape()),
            ] {
                // A CPU's threads have a panel each besides, which is wider for a long line.
                let panel = if shape.len() == 1 { 1 << 20 } else { cache::sizes().l2 / 2 };
                let panel = panel.min(1 << 20) + (4 << 10);
                let threads = std::thread::available_parallelism().map_or(1, usize::from);
                let panels = if dev.as_cuda().is_some() { 0 } else { threads * panel };
                let copy = 16 * spectrum_shape.iter().product::<usize>() + panels;
                let name = dev.info().name;
                assert!(used <= copy, "{name}: {used} bytes for the {copy} of {spectrum_shape:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn every_kind_of_long_smooth_line_needs_about_one_copy() -> Result<()> {
    let mut devices = hardware();
    devices[0] = Cpu::with_threads(2)?.to_any();
    let (even, odd) = (1 << 22, 3usize.pow(10) * 75);
    for dev in &devices {
        let trig = |trig, len| TrigFft::<f32>::last_axis(dev, trig, len);
        let used = [
            (even, RealFft::<f32>::last_axis(dev, even)?.workspace_bytes()),
            (odd, RealFft::<f32>::last_axis(dev, odd)?.workspace_bytes()),
            (odd, RealFft::<f16>::last_axis(dev, odd)?.workspace_bytes()),
            (even, RealFft::<f16>::last_axis(dev, even)?.workspace_bytes()),
            (even, TrigFft::<f16>::last_axis(dev, Trig::Dct2, even)?.workspace_bytes()),
            (even, trig(Trig::Dct1, even + 1)?.workspace_bytes()),
            (odd, trig(Trig::Dst1, odd - 1)?.workspace_bytes()),
            (odd, trig(Trig::Dct3, odd)?.workspace_bytes()),
            (odd, trig(Trig::Dst4, odd)?.workspace_bytes()),
        ];
        for (number, (len, used)) in used.into_iter().enumerate() {
            // Besides the copy, there are a middle row and column, and the scratch of two threads.
            let limit = 4 * len * 103 / 100 + if dev.as_cuda().is_some() { 0 } else { 3 << 20 };
            assert!(used <= limit, "{}, plan {number}: {used} bytes", dev.info().name);
        }
    }
    Ok(())
}

#[test]
fn the_workspace_of_the_cpu_does_not_grow_with_the_batch() -> Result<()> {
    let cpu = &cpu_with_threads(3);
    for len in [60, 1009, 2879, 1 << 18] {
        let workspaces = |batch: usize| -> Result<_> {
            Ok([
                Fft::<f64>::last_axis(cpu, [batch, len])?.workspace_bytes(),
                RealFft::<f32>::last_axis(cpu, [batch, len])?.workspace_bytes(),
                RealFft::<f32>::builder([batch, 8, len])
                    .axes(&[1, 2])
                    .build(cpu)?
                    .workspace_bytes(),
                TrigFft::<f32>::last_axis(cpu, Trig::Dct2, [batch, len])?.workspace_bytes(),
                Convolution::<f64>::last_axis(cpu, [batch, len])?.workspace_bytes(),
            ])
        };
        let batch = (1 << 26) / len;
        assert_eq!(workspaces(batch)?, workspaces(16 * batch)?, "length {len}");
    }
    Ok(())
}

#[test]
fn planning_does_not_walk_the_batch() -> Result<()> {
    for dev in hardware() {
        let plan = RealFft::<f32>::builder([1 << 40, 512, 512]).axes(&[1, 2]).build(&dev)?;
        assert!(plan.workspace_bytes() < 1 << 33, "{}", dev.info().name);
    }
    Ok(())
}

#[test]
fn an_empty_batch_needs_no_tables() -> Result<()> {
    for dev in devices() {
        let shape = [0, 1_000_000_007];
        let plan = Fft::<f64>::last_axis(&dev, shape)?;
        plan.forward_in_place(&mut dev.zeros(shape)?)?;
        assert_eq!(plan.workspace_bytes(), 0);
    }
    Ok(())
}
