//! Finds the pitch of a long recording, chunk by chunk. While one stream copies and transforms a
//! chunk, the host fills the next for the other stream.

use std::f32::consts::TAU;

use warpmath::elementwise::argmax;
use warpmath::fft::RealFft;
use warpmath::prelude::*;
use warpmath::{Array, Result};

const CHUNKS: usize = 16;
const FRAMES: usize = 256;
const SAMPLES: usize = 2048;

/// One half of the double buffering: a stream, with a plan and buffers of its own.
struct Worker {
    stream: AnyDevice,
    plan: RealFft<f32>,
    staged: Array<f32>,
    frames: Array<f32>,
    spectra: Array<Complex32>,
    pitches: Array<i64>,
}

impl Worker {
    fn new(dev: &AnyDevice, plan: &RealFft<f32>) -> Result<Self> {
        let stream = dev.new_stream()?;
        Ok(Self {
            plan: plan.on(&stream)?,
            staged: stream.pinned([FRAMES, SAMPLES])?,
            frames: stream.zeros([FRAMES, SAMPLES])?,
            spectra: stream.zeros(plan.spectrum_shape())?,
            pitches: stream.pinned(FRAMES)?,
            stream,
        })
    }

    /// Fills the staging buffer with a chunk, and queues the work on it. A GPU is not waited for.
    fn start(&mut self, chunk: usize) -> Result<()> {
        synthesize(chunk, self.staged.host_mut()?);
        self.stream.copy(&self.staged, &mut self.frames)?;
        self.plan.forward(&self.frames, &mut self.spectra)?;
        argmax(&self.stream, &[-1], &self.spectra, &mut self.pitches, |bin| bin.norm_sqr())
    }
}

/// The frequency of a frame's tone, in cycles for each frame.
fn pitch(frame: usize) -> usize {
    1 + frame * 37 % 1000
}

/// Stands in for a recording: each frame is a pure tone.
fn synthesize(chunk: usize, samples: &mut [f32]) {
    for (at, sample) in samples.iter_mut().enumerate() {
        let phase = pitch(chunk * FRAMES + at / SAMPLES) * at % SAMPLES;
        *sample = (TAU * phase as f32 / SAMPLES as f32).sin();
    }
}

fn main() -> Result<()> {
    let dev = AnyDevice::auto()?;
    let plan = RealFft::<f32>::last_axis(&dev, [FRAMES, SAMPLES])?;
    let mut workers = [Worker::new(&dev, &plan)?, Worker::new(&dev, &plan)?];
    let mut found = Vec::new();
    for chunk in 0..CHUNKS + workers.len() {
        let worker = &mut workers[chunk % 2];
        if chunk >= 2 {
            // This waits for the worker's last chunk, and not for the other worker's.
            found.extend_from_slice(worker.pitches.host()?);
        }
        if chunk < CHUNKS {
            worker.start(chunk)?;
        }
    }
    println!("{} frames in {CHUNKS} chunks; the first pitches are {:?}.", found.len(), &found[..4]);
    assert!(found.into_iter().eq((0..CHUNKS * FRAMES).map(|frame| pitch(frame) as i64)));
    Ok(())
}
