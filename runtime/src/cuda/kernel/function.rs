//! A kernel of one GPU, which is compiled and loaded when it is first needed.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tracing::{Dispatch, dispatcher};

use crate::Result;
use crate::cuda::driver::{FunctionHandle, Program};
use crate::cuda::gpu::Gpu;
use crate::cuda::tuning::COMPILER_STACK_BYTES;

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog { queue: VecDeque::new(), threads: 0 });

/// The kernels that wait for a compiler's thread.
struct Backlog {
    /// Each has the subscriber of its caller, which gets the compiler's span.
    queue: VecDeque<(Arc<Function>, Dispatch)>,
    threads: usize,
}

pub(in crate::cuda) struct Function {
    gpu: &'static Gpu,
    name: String,
    /// The `Kernel` that it was made of.
    pub(super) kernel: Box<dyn Any + Send + Sync>,
    /// The text, until it is loaded. Its compiler has the lock.
    program: Mutex<Option<Program>>,
    is_queued: AtomicBool,
    handle: OnceLock<FunctionHandle>,
}

impl Function {
    pub(super) fn new(
        gpu: &'static Gpu,
        program: Program,
        kernel: Box<dyn Any + Send + Sync>,
    ) -> Self {
        let (name, program) = (program.entry.clone(), Mutex::new(Some(program)));
        Self { gpu, name, kernel, program, is_queued: false.into(), handle: OnceLock::new() }
    }

    pub(in crate::cuda) fn name(&self) -> &str {
        &self.name
    }

    pub(in crate::cuda) fn is_loaded(&self) -> bool {
        self.handle.get().is_some()
    }

    /// Loads the kernel, or waits for the thread that is doing so. A failure is not remembered.
    #[inline]
    pub(in crate::cuda) fn handle(&self) -> Result<FunctionHandle> {
        self.handle.get().map_or_else(|| self.load(), |&handle| Ok(handle))
    }

    #[cold]
    fn load(&self) -> Result<FunctionHandle> {
        let mut program = self.program.lock();
        if let Some(text) = &*program {
            let handle = self.gpu.call(|driver| driver.load(text))?;
            self.handle.get_or_init(|| handle);
            *program = None;
        }
        Ok(*self.handle.get().expect("the text is dropped only once it is loaded"))
    }

    /// Has another thread load the kernel, with up to one such thread for each core. If none can
    /// start, or if it fails, [`handle`](Self::handle) does the work.
    pub(in crate::cuda) fn load_in_background(self: &Arc<Self>) {
        if self.is_loaded() || self.is_queued.swap(true, Relaxed) {
            return;
        }
        let Backlog { queue, threads } = &mut *BACKLOG.lock();
        if *threads < std::thread::available_parallelism().map_or(1, usize::from) {
            let builder = std::thread::Builder::new().name("warpmath-compiler".into());
            *threads += usize::from(
                builder.stack_size(COMPILER_STACK_BYTES).spawn(work_off_backlog).is_ok(),
            );
        }
        if *threads > 0 {
            queue.push_back((self.clone(), dispatcher::get_default(Dispatch::clone)));
        }
    }
}

fn work_off_backlog() {
    let next = || {
        let Backlog { queue, threads } = &mut *BACKLOG.lock();
        *threads -= usize::from(queue.is_empty());
        queue.pop_front()
    };
    while let Some((function, subscriber)) = next() {
        // A kernel that is locked has a compiler already.
        if !function.program.is_locked() {
            drop(dispatcher::with_default(&subscriber, || function.handle()));
        }
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        if let Some(&handle) = self.handle.get() {
            // Only a lost GPU fails here, and it has nothing left to free.
            let _ = self.gpu.call(|driver| driver.unload(handle));
        }
    }
}
