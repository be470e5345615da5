//! One array on several streams and threads.
//!
//! The emulator runs queued work as late as it can. On a real GPU, `delay` holds a stream back.

use std::thread;

use warpmath_device::ndarray::s;
use warpmath_device::{AnyDevice, Array, AsViewMut, Device, Result, Waiting};
use warpmath_test_support::{RngExt, delay, devices, gpu, seeded};

const LEN: usize = 10_000;

fn holds(array: &Array<u32>, value: u32) -> bool {
    array.to_vec().unwrap() == [value; LEN]
}

/// Copies of `array`, each made on a new stream that is held back.
fn read_late(dev: &AnyDevice, array: &Array<u32>, count: usize) -> Result<Vec<Array<u32>>> {
    let read = |_| {
        let stream = dev.new_stream()?;
        delay(&stream);
        stream.upload(array)
    };
    (0..count).map(read).collect()
}

#[test]
fn reads_on_other_streams_see_the_data_from_before_a_write() -> Result<()> {
    for dev in devices() {
        for readers in [2, 20] {
            let mut array = dev.full(LEN, 1)?;
            let copies = read_late(&dev, &array, readers)?;
            dev.copy(&[2], &mut array)?;
            assert!(holds(&array, 2) && copies.iter().all(|copy| holds(copy, 1)));
        }
    }
    Ok(())
}

#[test]
fn reads_on_other_streams_see_the_data_from_before_a_drop() -> Result<()> {
    for dev in devices() {
        let array = dev.full(LEN, 1)?;
        let mut copies = read_late(&dev, &array, 2)?;
        copies.push(dev.upload(&array)?);
        drop(array);
        let successor = dev.full(LEN, 2)?;
        assert!(holds(&successor, 2) && copies.iter().all(|copy| holds(copy, 1)));
    }
    Ok(())
}

#[test]
fn a_read_follows_a_write_on_another_stream() -> Result<()> {
    for dev in devices() {
        let (mut array, ones, reader) = (dev.zeros(LEN)?, dev.full(LEN, 1)?, dev.new_stream()?);
        delay(&dev);
        dev.copy(&ones, &mut array)?;
        assert!(holds(&reader.upload(&array)?, 1));
    }
    Ok(())
}

#[test]
fn threads_write_the_parts_of_one_array_on_their_own_streams() -> Result<()> {
    for dev in devices() {
        let mut array = dev.zeros::<u32>([2, LEN])?;
        let (top, bottom) = array.as_view_mut().split_at(0, 1)?;
        thread::scope(|scope| {
            for (mut part, value) in [(top, 100), (bottom, 200)] {
                let stream = dev.new_stream().unwrap();
                scope.spawn(move || {
                    (0..=20).for_each(|step| stream.copy(&[value + step], &mut part).unwrap())
                });
            }
        });
        assert!(array.to_vec()? == [[120; LEN], [220; LEN]].concat());
    }
    Ok(())
}

#[test]
fn random_copies_on_random_streams_act_in_program_order() -> Result<()> {
    for dev in devices() {
        let random = &mut seeded(1);
        let streams: Vec<_> = (0..4).map(|_| dev.new_stream()).collect::<Result<_>>()?;
        let mut arrays = [
            dev.zeros::<u32>(LEN)?,
            dev.zeros(LEN)?,
            dev.zeros(LEN)?,
            dev.pinned(LEN)?,
            dev.pinned(LEN)?,
        ];
        let mut expected = [0; 5];
        for step in 1..600 {
            let (stream, from, to) = (
                &streams[random.random_range(0..4)],
                random.random_range(0..5),
                random.random_range(0..5),
            );
            match (random.random_range(0..20), arrays.get_disjoint_mut([from, to])) {
                (0, _) => assert!(holds(&arrays[to], expected[to]), "at step {step}"),
                (1, _) => delay(stream),
                (2, Ok([from_array, to_array])) => {
                    (*to_array, expected[to]) = (stream.upload(from_array)?, expected[from])
                }
                (_, Ok([from_array, to_array])) => {
                    stream.copy(from_array, to_array)?;
                    expected[to] = expected[from];
                }
                (_, Err(_)) => {
                    stream.copy(&[step], &mut arrays[to])?;
                    expected[to] = step;
                }
            }
        }
        assert!(arrays.iter().zip(expected).all(|(array, value)| holds(array, value)));
    }
    Ok(())
}

#[test]
fn pinned_memory_can_be_overwritten_right_after_a_copy_from_it() -> Result<()> {
    for dev in devices() {
        let (mut pinned, mut from_slice, mut from_array) =
            (dev.pinned(LEN)?, dev.zeros(LEN)?, dev.zeros(LEN)?);
        pinned.host_mut()?.fill(1);
        delay(&dev);
        dev.copy(pinned.host()?, &mut from_slice)?;
        pinned.host_mut()?.fill(2);
        dev.copy(&pinned, &mut from_array)?;
        pinned.host_mut()?.fill(3);
        let last = dev.upload(&pinned)?;
        drop(pinned);
        assert!(holds(&from_slice, 1) && holds(&from_array, 2) && holds(&last, 3));
    }
    Ok(())
}

#[test]
fn kernels_read_and_write_pinned_memory_directly() -> Result<()> {
    for dev in devices() {
        let (mut from, mut to) = (dev.pinned::<u32>(4)?, dev.pinned(4)?);
        from.host_mut()?.copy_from_slice(&[1, 2, 3, 4]);
        dev.copy(&from.slice(s![..;-1])?, &mut to)?;
        assert_eq!(to.host()?, [4, 3, 2, 1]);
    }
    Ok(())
}

#[test]
fn a_transfer_of_more_chunks_than_there_are_slots() -> Result<()> {
    let values: Vec<u32> = (0..20_000_003).collect();
    for dev in devices() {
        assert!(dev.upload(&values)?.to_vec()? == values);
    }
    Ok(())
}

#[test]
fn events_order_streams_and_measure_time_however_the_host_waits() -> Result<()> {
    let sleeping =
        gpu().map(|gpu| gpu.as_cuda().unwrap().clone().with_waiting(Waiting::Sleep).into());
    for dev in devices().into_iter().chain(sleeping) {
        let (other, start) = (dev.new_stream()?, dev.record()?);
        let array = dev.full(LEN, 5)?;
        other.wait_for(&dev.record()?)?;
        let end = other.record()?;
        assert!(!end.since(&start)?.is_zero() && start.since(&end)?.is_zero());
        other.synchronize()?;
        assert!(holds(&array, 5));
    }
    Ok(())
}
