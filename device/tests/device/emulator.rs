//! The emulator catches what it claims to, and the runtime works on several GPUs and on a lost one.
//!
//! A fault ends a GPU for the whole process, so each test has ordinals of its own.

use warpmath_device::{AnyDevice, Array, AsView, AsViewMut, Cpu, Device, ErrorKind, Result};
use warpmath_runtime::cuda::{Kernel, Parameters, Source, TASK_GRAPH, source};
use warpmath_runtime::{Backend, RawView, RawViewMut};
use warpmath_test_support::assert_error;

fn emulated(ordinal: usize) -> Result<AnyDevice> {
    format!("emulator:{ordinal}").parse()
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Reverse {
    fault: usize,
    threads: usize,
    shared_bytes: usize,
}

impl Kernel for Reverse {
    type Arguments = [u64; 2];
    const SOURCES: &[Source] = &[source!("planted.cu")];

    fn name(&self) -> String {
        "reverse".into()
    }

    fn parameters(&self) -> Parameters {
        Parameters::new().int("FAULT", self.fault)
    }

    fn threads(&self) -> usize {
        self.threads
    }

    fn shared_bytes(&self) -> usize {
        self.shared_bytes
    }
}

const SOUND: Reverse = Reverse { fault: 0, threads: 64, shared_bytes: 256 };

#[derive(Clone, PartialEq, Eq, Hash)]
struct Exchange {
    fault: usize,
}

impl Kernel for Exchange {
    type Arguments = [u64; 2];
    const SOURCES: &[Source] = &[TASK_GRAPH, source!("planted_cluster.cu")];

    fn name(&self) -> String {
        "exchange".into()
    }

    fn parameters(&self) -> Parameters {
        Parameters::new().int("FAULT", self.fault)
    }

    fn threads(&self) -> usize {
        64
    }

    fn cluster(&self) -> usize {
        2
    }

    fn shared_bytes(&self) -> usize {
        256
    }
}

fn launch(
    dev: &AnyDevice,
    kernel: &impl Kernel<Arguments = [u64; 2]>,
    blocks: usize,
) -> Result<Array<u32>> {
    let Backend::Cuda(stream) = Backend::of(dev) else { unreachable!() };
    let (from, mut array) = (dev.upload(&(0..128).collect::<Vec<u32>>())?, dev.zeros(128)?);
    let (from, to) = (&from.as_view(), &mut array.as_view_mut());
    let (from, to) = (RawView::of(from), &mut RawViewMut::of(to));
    // SAFETY: the emulator stops a kernel before it leaves its memory.
    unsafe { stream.launch(kernel, blocks, &[from.address(), to.address()], &[from], &[to]) }?;
    Ok(array)
}

#[test]
#[ignore = "needs GCC"]
fn each_planted_fault_is_caught_and_ends_only_its_gpu() -> Result<()> {
    let causes = [
        "a race in shared memory",
        "a read out of bounds",
        "a write out of bounds",
        "a write out of bounds",
        "a misaligned access",
        "only a part of the warp",
        "a race in shared memory",
    ];
    for (fault, cause) in (1..).zip(causes) {
        let dev = emulated(2 + fault)?;
        let (pinned, event, stream) = (dev.pinned::<u8>(9)?, dev.record()?, dev.new_stream()?);
        let result = launch(&dev, &Reverse { fault, ..SOUND }, 2)?;
        assert_error(result.to_vec(), ErrorKind::DeviceLost, &["warpmath_reverse", cause]);
        assert_error(stream.zeros::<u8>(1), ErrorKind::DeviceLost, &[cause]);
        assert_error(event.wait(), ErrorKind::DeviceLost, &[cause]);
        assert_error(emulated(2 + fault), ErrorKind::DeviceLost, &[cause]);
        drop((result, pinned, event, stream, dev));
    }
    assert!(
        launch(&emulated(2)?, &SOUND, 2)?
            .to_vec()?
            .into_iter()
            .eq((0..64).rev().chain((64..128).rev()))
    );
    Ok(())
}

#[test]
#[ignore = "needs GCC"]
fn faults_between_the_blocks_of_a_cluster_are_caught() -> Result<()> {
    let causes = ["a race in shared memory", "a block that has ended", "a wait that cannot end"];
    for (fault, cause) in (1..).zip(causes) {
        let result = launch(&emulated(16 + fault)?, &Exchange { fault }, 2)?;
        assert_error(result.to_vec(), ErrorKind::DeviceLost, &["warpmath_exchange", cause]);
    }
    let sound = &Exchange { fault: 0 };
    assert!(launch(&emulated(16)?, sound, 2)?.to_vec()?.into_iter().eq((64..128).chain(0..64)));
    assert_error(launch(&emulated(16)?, sound, 1), ErrorKind::Backend, &["clusters of 2"]);
    assert_error(launch(&emulated(2)?, sound, 2), ErrorKind::Backend, &["clusters of 2"]);
    Ok(())
}

#[test]
#[ignore = "needs GCC"]
fn launches_past_a_limit_are_refused() -> Result<()> {
    let dev = emulated(2)?;
    assert_error(
        launch(&dev, &Reverse { threads: 1025, ..SOUND }, 1),
        ErrorKind::Backend,
        &["limits"],
    );
    assert_error(
        launch(&dev, &Reverse { shared_bytes: 65537, ..SOUND }, 1),
        ErrorKind::Backend,
        &["limits"],
    );
    assert_error(launch(&dev, &SOUND, 1 << 31), ErrorKind::TooLarge, &["grid"]);
    Ok(())
}

#[test]
#[ignore = "needs GCC"]
fn fresh_memory_is_poisoned() -> Result<()> {
    let fresh: Array<f64> = Backend::of(&emulated(2)?).output("test", 5)?;
    assert!(fresh.to_vec()?.iter().all(|value| value.is_nan()));
    Ok(())
}

#[test]
#[ignore = "needs GCC"]
fn work_waits_until_something_waits_for_it() -> Result<()> {
    let dev = emulated(15)?;
    let (ones, mut pinned) = (dev.full(1, 1u32)?, dev.pinned::<u32>(1)?);
    let behind_the_runtime = pinned.host()?.as_ptr();
    dev.copy(&ones, &mut pinned)?;
    // SAFETY: the array is alive, and the emulator runs work only inside a call.
    assert_eq!(unsafe { behind_the_runtime.read_volatile() }, 0);
    assert_eq!(pinned.host()?, [1]);
    Ok(())
}

#[test]
#[ignore = "needs GCC"]
fn a_stream_that_waits_for_an_event_follows_the_work_before_it() -> Result<()> {
    let dev = emulated(12)?;
    for follower in [dev.new_stream()?, emulated(13)?, Cpu::new().into()] {
        let mut pinned = dev.pinned::<u32>(1)?;
        let behind_the_runtime = pinned.host()?.as_ptr();
        dev.copy(&dev.full(1, 1)?, &mut pinned)?;
        follower.wait_for(&dev.record()?)?;
        follower.synchronize()?;
        // SAFETY: the array is alive, and the emulator runs work only inside a call.
        assert_eq!(unsafe { behind_the_runtime.read_volatile() }, 1);
    }
    Ok(())
}

#[test]
#[ignore = "needs GCC"]
fn tiny_uploads_are_queued_without_waiting() -> Result<()> {
    let dev = emulated(14)?;
    let _earlier = launch(&dev, &Reverse { fault: 1, ..SOUND }, 1)?;
    (0..200).try_for_each(|value| dev.upload(&[value]).map(drop))?;
    assert_error(dev.synchronize(), ErrorKind::DeviceLost, &["race"]);
    Ok(())
}

#[test]
#[ignore = "needs GCC"]
fn a_pinned_array_waits_for_its_own_work_and_no_other() -> Result<()> {
    let dev = emulated(10)?;
    let mut pinned = dev.pinned::<u32>(3)?;
    dev.copy(&dev.full(3, 4)?, &mut pinned)?;
    let _later = launch(&dev, &Reverse { fault: 1, ..SOUND }, 1)?;
    assert_eq!(pinned.host()?, [4; 3]);
    assert_error(dev.synchronize(), ErrorKind::DeviceLost, &["race"]);
    Ok(())
}

#[test]
#[ignore = "needs GCC"]
fn queued_frees_make_room() -> Result<()> {
    let dev = emulated(11)?;
    let more_than_half = dev.info().memory_bytes.unwrap() / 2 + 1;
    let first = dev.zeros::<u8>(more_than_half)?;
    assert_error(dev.zeros::<u8>(more_than_half), ErrorKind::OutOfMemory, &["zeros"]);
    drop(first);
    assert_eq!(dev.new_stream()?.zeros::<u8>(more_than_half)?.shape(), [more_than_half]);
    Ok(())
}

#[test]
#[ignore = "needs GCC"]
fn two_gpus_keep_their_arrays_apart_and_meet_in_pinned_memory() -> Result<()> {
    let (first, second) = (emulated(0)?, emulated(1)?);
    let (source, mut target) = (first.upload(&[1, 2, 3])?, second.zeros(3)?);
    assert_error(
        second.copy(&source, &mut target),
        ErrorKind::WrongDevice,
        &["`from`", "emulator:0", "emulator:1"],
    );
    assert_error(second.record()?.since(&first.record()?), ErrorKind::WrongDevice, &["`earlier`"]);

    let mut bridge = first.pinned(3)?;
    first.copy(&source, &mut bridge)?;
    second.wait_for(&first.record()?)?;
    second.copy(&bridge, &mut target)?;
    assert_eq!(target.to_vec()?, [1, 2, 3]);
    second.copy(&second.full(3, 9)?, &mut bridge)?;
    assert_eq!(first.upload(&bridge)?.to_vec()?, [9; 3]);
    assert_eq!([&first, &second].map(|dev| dev.as_cuda().unwrap().ordinal()), [0, 1]);
    Ok(())
}
