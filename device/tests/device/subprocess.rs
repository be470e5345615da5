//! Drivers, compilers and GPUs of other kinds than the one at hand, as mocks in a child process.

#[path = "../mock/mod.rs"]
mod mock;

use std::path::Path;
use std::time::Duration;

use mock::assert_says;
use warpmath_device::{AnyDevice, Cuda, Device, ErrorKind, Result};
use warpmath_test_support::assert_error;

const MIB: usize = 1 << 20;
const NO_POOLS: (&str, &str) = ("MOCK_POOLS", "0");
const NO_NVRTC: (&str, &str) = ("WARPMATH_NVRTC", "no/such/library");

fn pattern(len: usize, seed: usize) -> Vec<u8> {
    (0..len).map(|i| ((i + seed) % 251) as u8).collect()
}

/// Compiles, loads and launches a kernel.
fn launch(cuda: &Cuda) -> Result<()> {
    cuda.full(100, 1u8).map(drop)
}

/// Prints what `auto` logs and chooses.
fn choose() -> Result<()> {
    tracing_subscriber::fmt().init();
    let dev = AnyDevice::auto()?;
    let info = dev.info();
    assert_eq!(dev.new_stream()?.to_any().info().passed_over, info.passed_over);
    assert_eq!(dev.upload(&[1, 2, 3])?.to_vec()?, [1, 2, 3]);
    println!("chose {}", info.name);
    info.passed_over.iter().for_each(|reason| println!("kept {reason}"));
    Cuda::new(0).err().inspect(|cause| println!("{cause:?}"));
    Ok(())
}

/// The lines of the log and of the device's info that tell of GPUs which were passed over.
fn reasons(output: &str) -> [Vec<&str>; 2] {
    ["WARN", "kept "].map(|mark| output.lines().filter(|line| line.contains(mark)).collect())
}

#[test]
fn the_driver_is_used_although_a_stub_has_the_unversioned_name() -> Result<()> {
    if !mock::is_inside() {
        assert_says(&mock::run(&[("MOCK_GPUS", "75,90")]), &["loaded CUBIN for sm_90a"]);
        return Ok(());
    }
    let list = Vec::from_iter(Cuda::list()?.into_iter().map(|gpu| (gpu.name, gpu.memory_bytes)));
    assert_eq!(list, [("Mock 0".into(), Some(64 * MIB)), ("Mock 1".into(), Some(64 * MIB))]);
    let (cuda, values) = (Cuda::new(1)?, pattern(5 * MIB, 0));
    assert!(cuda.new_stream()?.upload(&cuda.upload(&values)?)?.to_vec()? == values);
    let (start, zeros) = (cuda.record()?, cuda.zeros::<u8>(3)?);
    assert_eq!(cuda.record()?.since(&start)?, Duration::from_millis(1));
    assert_eq!(zeros.to_vec()?, [0; 3]);
    launch(&cuda)
}

#[test]
fn only_fatal_codes_lose_the_gpu_and_unknown_ones_are_reported() -> Result<()> {
    if mock::is_inside() {
        let cuda = Cuda::new(0)?;
        println!("{:?}", cuda.synchronize().unwrap_err());
        println!("then {:?}", cuda.zeros::<u8>(1).map(drop).map_err(|cause| cause.kind()));
        return Ok(());
    }
    for (code, kind, text, then) in [
        (700, "DeviceLost", "the mock's explanation", "Err(DeviceLost)"),
        (810, "DeviceLost", "the mock's explanation", "Err(DeviceLost)"),
        (801, "Backend", "the mock's explanation", "Ok"),
        (123_456, "Backend", "unknown error", "Ok"),
    ] {
        let output = mock::run(&[("MOCK_FAIL", &format!("cuStreamSynchronize={code}"))]);
        let first = format!("{kind}: cuStreamSynchronize failed with code {code}: {text}");
        assert_says(&output, &[&first, &format!("then {then}")]);
    }
    Ok(())
}

#[test]
fn auto_warns_of_each_gpu_that_it_passes_over_and_keeps_the_reason() -> Result<()> {
    if mock::is_inside() {
        return choose();
    }
    let cuda_12 = ("MOCK_CUDA", "12040");
    let cases: [(&[_], _, &[_]); 9] = [
        (&[NO_NVRTC], "CPU", &["no/such/library", "`pip install nvidia-cuda-nvrtc`"]),
        (&[cuda_12, NO_NVRTC], "CPU", &["cuda:0", "`pip install nvidia-cuda-nvrtc-cu12`"]),
        (&[cuda_12, ("MOCK_NVRTC", "13.0")], "CPU", &["NVRTC 13", "nvidia-cuda-nvrtc-cu12"]),
        (&[("MOCK_NVRTC_KNOWS", "100,120")], "CPU", &["sm_90", "use an older version"]),
        (&[("MOCK_CUDA", "11080")], "CPU", &["for CUDA 11", "install one for CUDA 12"]),
        (&[("MOCK_FAIL", "cuInit=803")], "CPU", &["code 803", "check nvidia-smi"]),
        (&[("MOCK_FAIL", "cuDevicePrimaryCtxRetain=46")], "CPU", &["code 46", "another process"]),
        (&[("MOCK_FAIL", "cuStreamCreate=2")], "CPU", &["code 2", "nvidia-smi"]),
        (&[("MOCK_GPUS", "61,86")], "Mock 1", &["cuda:0: Mock 0 is sm_61", "sm_75 or later"]),
    ];
    for (machine, chosen, words) in cases {
        let output = mock::run(machine);
        assert_says(&output, &[&format!("chose {chosen}")]);
        for lines in reasons(&output) {
            assert_eq!(lines.len(), 1, "{output}");
            assert_says(lines[0], words);
        }
    }
    // Installing NVRTC would be no cure for the first of these.
    let output = mock::run(&[("MOCK_GPUS", "61,86"), NO_NVRTC]);
    for lines in reasons(&output) {
        assert!(lines.len() == 2 && lines[0].contains("sm_61") && lines[1].contains("NVRTC"));
    }
    Ok(())
}

#[test]
fn auto_is_quiet_unless_it_passes_over_a_gpu() -> Result<()> {
    if mock::is_inside() {
        return choose();
    }
    let cases: [(&[_], _); 5] = [
        (&[], "Mock 0"),
        (&[("MOCK_GPUS", "86,61")], "Mock 0"),
        (&[("MOCK_GPUS", "")], "CPU"),
        (&[("MOCK_GPUS", ""), ("MOCK_CUDA", "11080")], "CPU"),
        (&[("WARPMATH_DEVICE", "cpu"), NO_NVRTC], "CPU"),
    ];
    for (machine, chosen) in cases {
        let output = mock::run(machine);
        assert_says(&output, &[&format!("chose {chosen}")]);
        assert!(reasons(&output).iter().all(Vec::is_empty), "{output}");
    }
    Ok(())
}

#[test]
fn a_stub_under_the_name_of_the_driver_is_explained() -> Result<()> {
    if mock::is_inside() {
        return choose();
    }
    let output = mock::run(&[("MOCK_STUB", "1")]);
    assert_says(&output, &["chose CPU", "Unavailable", "toolkit's stub", "LD_LIBRARY_PATH"]);
    let hidden_gpus = usize::from(Path::new("/dev/nvidiactl").exists());
    assert_eq!(reasons(&output).map(|lines| lines.len()), [hidden_gpus; 2]);
    Ok(())
}

#[test]
fn a_gpu_newer_than_its_nvrtc_gets_ptx_with_its_own_place_in_the_cache() -> Result<()> {
    if mock::is_inside() {
        return launch(&Cuda::new(0)?);
    }
    let folder = tempfile::tempdir().unwrap();
    let cache = ("WARPMATH_CACHE_DIR", folder.path().to_str().unwrap());
    for (gpu, known, image, compiles) in [
        ("90", "75,80,90", "CUBIN for sm_90a", true),
        ("120", "75,80,90", "PTX for compute_90", true),
        ("100", "75,80,90", "PTX for compute_90", false),
        ("90", "75,80,90", "CUBIN for sm_90a", false),
        ("103", "90,100,101,120", "PTX for compute_100", true),
        ("100", "90,100,101,120", "CUBIN for sm_100", true),
    ] {
        let output = mock::run(&[("MOCK_GPUS", gpu), ("MOCK_NVRTC_KNOWS", known), cache]);
        assert_says(&output, &[&format!("loaded {image}\n")]);
        assert_eq!(output.contains("compiled"), compiles, "sm_{gpu}: {output}");
    }
    Ok(())
}

#[test]
fn a_driver_that_cannot_compile_ptx_is_explained() -> Result<()> {
    if mock::is_inside() {
        assert_error(launch(&Cuda::new(0)?), ErrorKind::Backend, &["code 221", "knows sm_120"]);
    } else {
        mock::run(&[("MOCK_GPUS", "120"), ("MOCK_FAIL", "cuModuleLoadData=221")]);
    }
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn the_real_nvrtc_makes_ptx_for_a_gpu_that_it_does_not_know() -> Result<()> {
    if mock::is_inside() {
        return launch(&Cuda::new(0)?);
    }
    let nvrtc = std::env::var("WARPMATH_NVRTC").unwrap_or_default();
    let output = mock::run(&[("MOCK_GPUS", "99"), ("WARPMATH_NVRTC", &nvrtc)]);
    assert_says(&output, &[".target sm_90\n", ".entry warpmath_"]);
    Ok(())
}

#[test]
fn memory_is_freed_and_reused_only_after_the_work_that_is_queued() -> Result<()> {
    if !mock::is_inside() {
        assert!(!mock::run(&[]).contains("cuMemAlloc"));
        for machine in [NO_POOLS, ("MOCK_FAIL", "cuMemPoolCreate=801")] {
            assert_says(&mock::run(&[machine]), &["cuMemAlloc", "cuMemFree"]);
        }
        return Ok(());
    }
    let first = Cuda::new(0)?;
    let (second, third) = (first.new_stream()?, first.new_stream()?);
    // Blocks of the last size are too large to be kept, and three of the one before do not fit.
    for (seed, len) in [1, 1000, MIB, 3 * MIB, 9 * MIB].into_iter().enumerate() {
        let values = pattern(len, seed);
        let source = first.upload(&values)?;
        let copy = second.upload(&source)?;
        drop(source);
        for stream in [&third, &first, &second] {
            assert!(stream.zeros::<u8>(len)?.to_vec()?.iter().all(|&byte| byte == 0));
        }
        assert!(copy.to_vec()? == values, "{len} bytes");
    }
    Ok(())
}

#[test]
fn a_full_gpu_gives_back_idle_memory_and_stays_usable() -> Result<()> {
    if !mock::is_inside() {
        mock::run(&[]);
        mock::run(&[NO_POOLS]);
        return Ok(());
    }
    let cuda = Cuda::new(0)?;
    drop(cuda.new_stream()?.zeros::<u8>(7 * MIB)?);
    let most = cuda.zeros::<u8>(60 * MIB)?;
    assert_error(cuda.zeros::<u8>(5 * MIB), ErrorKind::OutOfMemory, &["5242880 bytes"]);
    drop(most);
    assert!(cuda.zeros::<u8>(5 * MIB)?.to_vec()? == vec![0; 5 * MIB]);
    Ok(())
}

#[test]
fn without_pools_blocks_are_reused_and_few_are_kept() -> Result<()> {
    if !mock::is_inside() {
        let output = mock::run(&[NO_POOLS]);
        let calls = |part: &str| ["cuMemAlloc", "cuMemFree"].map(|call| part.matches(call).count());
        let parts = Vec::from_iter(output.split("next part").map(calls));
        assert_eq!(parts, [[1, 0], [20, 20 - 7], [300, 300 + 8 - 256]]);
        return Ok(());
    }
    let cuda = Cuda::new(0)?;
    (0..100).try_for_each(|less| cuda.zeros::<u8>(MIB - 1000 * less).map(drop))?;
    // An eighth of the memory holds 8 of these blocks, and at most 256 blocks are kept.
    for (count, len) in [(21, MIB), (300, 1)] {
        println!("next part");
        drop((0..count).map(|_| cuda.zeros::<u8>(len)).collect::<Result<Vec<_>>>()?);
    }
    Ok(())
}

#[test]
fn transfers_need_no_thread_but_the_callers() -> Result<()> {
    if !mock::is_inside() {
        mock::run(&[mock::NO_THREADS]);
        return Ok(());
    }
    assert!(std::thread::Builder::new().spawn(|| ()).is_err());
    let values = pattern(9 * MIB, 0);
    assert!(Cuda::new(0)?.upload(&values)?.to_vec()? == values);
    Ok(())
}
