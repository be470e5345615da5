//! Queues of work on a GPU, and events in them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

use super::Waiting;
use super::allocation::Allocation;
use super::capture::{Capture, forbid_wait, interrupt};
use super::driver::{Driver, EventHandle, Properties, StreamHandle};
use super::gpu::{DriverKind, Gpu};
use super::kernel::{Function, Kernel};
use super::memory::{Access, Memory};
use super::scratch::GridScratch;
use super::sequence::Launch;
use crate::{RawView, RawViewMut, Result, error};

/// An in-order queue of work on one GPU. Clones share it.
#[derive(Clone, Debug)]
pub struct Stream {
    queue: Arc<Queue>,
    waiting: Waiting,
}

#[derive(Debug)]
struct Queue {
    gpu: &'static Gpu,
    handle: StreamHandle,
    /// Unlike a handle, never given out twice.
    id: u64,
    /// Made when it is first needed.
    scratch: Mutex<Option<GridScratch>>,
}

impl Stream {
    /// Opens a new stream on NVIDIA's GPU number `ordinal`.
    pub fn open(ordinal: usize) -> Result<Self> {
        Self::new(Gpu::open(DriverKind::Nvidia, ordinal)?, Waiting::default())
    }

    /// Opens a new stream on the emulator's GPU number `ordinal`.
    pub fn open_emulated(ordinal: usize) -> Result<Self> {
        Self::new(Gpu::open(DriverKind::Emulated, ordinal)?, Waiting::default())
    }

    fn new(gpu: &'static Gpu, waiting: Waiting) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let handle = gpu.call(|driver| driver.create_stream())?;
        Ok(Self {
            queue: Arc::new(Queue {
                gpu,
                handle,
                id: NEXT_ID.fetch_add(1, Relaxed),
                scratch: Mutex::default(),
            }),
            waiting,
        })
    }

    /// Another stream of the same GPU.
    pub fn sibling(&self) -> Result<Self> {
        Self::new(self.gpu(), self.waiting)
    }

    /// Returns a handle of this stream through which the host waits as `waiting` says.
    pub fn with_waiting(self, waiting: Waiting) -> Self {
        Self { waiting, ..self }
    }

    /// Describes the GPU.
    pub fn properties(&self) -> &Properties {
        self.queue.gpu.properties()
    }

    /// The number of the GPU.
    pub fn ordinal(&self) -> usize {
        self.gpu().ordinal()
    }

    /// The `CUstream`.
    pub fn raw(&self) -> usize {
        self.queue.handle.0
    }

    #[inline]
    pub(crate) fn gpu(&self) -> &'static Gpu {
        self.queue.gpu
    }

    #[inline]
    pub(super) fn id(&self) -> u64 {
        self.queue.id
    }

    pub(super) fn spins(&self) -> bool {
        self.waiting == Waiting::Spin
    }

    pub(super) fn scratch(&self) -> &Mutex<Option<GridScratch>> {
        &self.queue.scratch
    }

    #[inline]
    pub(super) fn call<T>(
        &self,
        call: impl FnOnce(&dyn Driver, StreamHandle) -> Result<T>,
    ) -> Result<T> {
        self.queue.gpu.call(|driver| call(driver, self.queue.handle))
    }

    /// Waits for the work queued so far.
    pub fn synchronize(&self) -> Result<()> {
        interrupt("synchronize")?;
        match self.waiting {
            Waiting::Spin => self.call(|driver, stream| driver.synchronize(stream)),
            // Only an event can sleep without changing the flags of the application's context.
            Waiting::Sleep => self.record()?.wait_on_host(),
        }
    }

    /// Records an event after the work queued so far.
    pub fn record(&self) -> Result<GpuEvent> {
        self.record_event(false)
    }

    /// Records an event that also keeps its time.
    pub fn record_timed(&self) -> Result<GpuEvent> {
        interrupt("record")?;
        self.record_event(true)
    }

    fn record_event(&self, timed: bool) -> Result<GpuEvent> {
        let handle =
            self.call(|driver, stream| driver.record_event(stream, timed, self.waiting))?;
        Ok(GpuEvent { gpu: self.gpu(), handle })
    }

    /// True if this stream can wait for `event` without the host.
    pub fn can_wait_for(&self, event: &GpuEvent) -> bool {
        self.gpu().shares_events_with(event.gpu)
    }

    /// Makes later work on this stream wait for `event`.
    pub fn wait_for(&self, event: &GpuEvent) -> Result<()> {
        interrupt("wait_for")?;
        self.follow(event)
    }

    pub(super) fn follow(&self, event: &GpuEvent) -> Result<()> {
        self.call(|driver, stream| driver.wait_for(stream, event.handle))
    }

    /// Makes later work on this stream wait for what another `CUstream` has queued so far.
    ///
    /// # Safety
    /// `other` must be a live stream of this GPU's primary context, or a default stream.
    pub unsafe fn follow_raw(&self, other: usize) -> Result<()> {
        let record =
            |driver: &dyn Driver| driver.record_event(StreamHandle(other), false, self.waiting);
        self.follow(&GpuEvent { gpu: self.gpu(), handle: self.gpu().call(record)? })
    }

    /// Calls `enqueue`, whose work reads `inputs` and writes `outputs`, and orders that work after
    /// what other streams do to them.
    pub(super) fn ordered(
        &self,
        inputs: &[&RawView],
        outputs: &[&RawViewMut],
        enqueue: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let uses = uses(inputs, outputs);
        uses.clone().try_for_each(|(memory, access)| memory.before_use(self, access))?;
        self.gpu().submissions.fetch_add(1, Relaxed);
        let enqueued = enqueue();
        // Also after a failure, since a part of the work may be queued.
        uses.for_each(|(memory, access)| memory.after_use(self, access));
        enqueued
    }

    /// Copies between views that have the same strides, all positive, and no gaps.
    pub(crate) fn copy_contiguous(&self, from: &RawView, to: &mut RawViewMut) -> Result<()> {
        let (source, target, bytes) =
            (from.address(), to.address(), to.layout().count() * to.element().size());
        let _span = tracing::debug_span!("copy", bytes).entered();
        self.ordered(&[from], &[to], &mut || {
            // SAFETY: the ranges are the two views, which `ordered` reserves for this stream.
            self.call(|driver, stream| unsafe { driver.copy(stream, source, target, bytes) })
        })
    }

    /// Zeroes a contiguous view.
    pub(crate) fn zero(&self, to: &mut RawViewMut) -> Result<()> {
        let (address, bytes) = (to.address(), to.layout().count() * to.element().size());
        self.ordered(&[], &[to], &mut || {
            // SAFETY: the range is the view, which `ordered` reserves for this stream.
            self.call(|driver, stream| unsafe { driver.zero(stream, address, bytes) })
        })
    }

    /// Starts to compile `kernel` on another thread.
    pub fn start_preparing(&self, kernel: &impl Kernel) {
        self.gpu().kernels.get(self.gpu(), kernel).load_in_background();
    }

    /// Compiles `kernel` now, so that its first launch does not have to.
    pub fn prepare(&self, kernel: &impl Kernel) -> Result<()> {
        self.gpu().kernels.get(self.gpu(), kernel).handle().map(drop)
    }

    /// Queues `blocks` blocks of `kernel`.
    ///
    /// # Safety
    /// With these `arguments` the kernel must read only `inputs` and `outputs`, and write only
    /// `outputs`, apart from the [`grid_scratch`](Self::grid_scratch).
    /// This stream's backend must have acquired all of them.
    pub unsafe fn launch<K: Kernel>(
        &self,
        kernel: &K,
        blocks: usize,
        arguments: &K::Arguments,
        inputs: &[&RawView],
        outputs: &[&RawViewMut],
    ) -> Result<()> {
        if blocks == 0 {
            return Ok(());
        }
        let function = self.gpu().kernels.get(self.gpu(), kernel);
        let block = [kernel.threads(), kernel.shared_bytes()];
        // SAFETY: the caller vouches for what the kernel does with these arguments.
        unsafe {
            self.enqueue(
                function,
                blocks,
                block,
                &bytemuck::bytes_of(arguments)[..kernel.argument_bytes()],
                inputs,
                outputs,
            )
        }
    }

    /// The part of [`launch`](Self::launch) that is compiled once for all types of kernel.
    ///
    /// # Safety
    /// The function and its `arguments` must be fit for that launch.
    unsafe fn enqueue(
        &self,
        function: Arc<Function>,
        blocks: usize,
        [threads, shared_bytes]: [usize; 2],
        arguments: &[u8],
        inputs: &[&RawView],
        outputs: &[&RawViewMut],
    ) -> Result<()> {
        let name = function.name();
        let blocks = i32::try_from(blocks)
            .map_err(|_| error!(TooLarge, "{name}: {blocks} blocks exceed a grid"))?;
        let _span = tracing::debug_span!("launch", kernel = name, blocks).entered();
        let capture = Capture::of_launch(self, function.is_loaded())?;
        let launch = Launch {
            function,
            blocks: blocks.cast_unsigned(),
            threads: threads as u32,
            shared_bytes: shared_bytes as u32,
        };
        if let Some(capture) = capture {
            return capture.push(launch, arguments, uses(inputs, outputs));
        }
        let launch = launch.config(arguments)?;
        self.ordered(inputs, outputs, &mut || {
            // SAFETY: the kernel touches only the views, which `ordered` reserves for this stream.
            self.call(|driver, stream| unsafe { driver.launch(stream, launch) })
        })
    }
}

fn uses<'a>(
    inputs: &'a [&RawView],
    outputs: &'a [&RawViewMut],
) -> impl Iterator<Item = (&'a Arc<Memory>, Access)> + Clone {
    let reads = inputs.iter().map(|view| (view.allocation(), Access::Read));
    let writes = outputs.iter().map(|view| (view.view().allocation(), Access::Write));
    let memory = |(owner, access): (Option<&'a Allocation>, _)| {
        (&owner.expect("views were acquired").0, access)
    };
    reads.chain(writes).map(memory).filter(|(memory, _)| !memory.is_empty())
}

impl Drop for Queue {
    fn drop(&mut self) {
        // Only a lost GPU fails here, and it has nothing left to free.
        if let Some(scratch) = *self.scratch.get_mut() {
            // SAFETY: only this stream has used it.
            let _ = self.gpu.call(|driver| unsafe {
                driver.free(self.handle, scratch.counters, GridScratch::BYTES)
            });
        }
        let _ = self.gpu.call(|driver| driver.destroy_stream(self.handle));
    }
}

/// A point in a stream.
#[derive(Debug)]
pub struct GpuEvent {
    gpu: &'static Gpu,
    handle: EventHandle,
}

impl GpuEvent {
    /// True if both events are from streams of one GPU.
    pub fn same_gpu(&self, other: &Self) -> bool {
        self.gpu == other.gpu
    }

    /// True if the stream has reached this point.
    pub fn is_reached(&self) -> Result<bool> {
        self.gpu.call(|driver| driver.is_reached(self.handle))
    }

    /// Makes later work on a `CUstream` wait for this point.
    ///
    /// # Safety
    /// `stream` must be a live stream of this GPU's primary context, or a default stream.
    pub unsafe fn precede_raw(&self, stream: usize) -> Result<()> {
        self.gpu.call(|driver| driver.wait_for(StreamHandle(stream), self.handle))
    }

    /// Waits until the stream has reached this point.
    pub fn wait(&self) -> Result<()> {
        forbid_wait("wait")?;
        self.wait_on_host()
    }

    pub(super) fn wait_on_host(&self) -> Result<()> {
        self.gpu.call(|driver| driver.wait_on_host(self.handle))
    }

    /// The time between two timed events of one GPU. Waits for both.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        earlier.wait()?;
        self.wait()?;
        self.gpu.call(|driver| driver.elapsed(earlier.handle, self.handle))
    }
}

impl Drop for GpuEvent {
    fn drop(&mut self) {
        // Only a lost GPU fails here, and it has nothing left to free.
        let _ = self.gpu.call(|driver| driver.destroy_event(self.handle));
    }
}
