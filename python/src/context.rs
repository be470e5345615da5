//! Where a call runs, and who allocates its results.

use std::num::NonZero;
use std::sync::LazyLock;

use lru::LruCache;
use parking_lot::Mutex;
use pyo3::prelude::*;
use warpmath::{AnyDevice, Cpu, Cuda, Device};

use crate::error::exception;

/// Our stream for each GPU and stream of the caller's. Work for different streams can then overlap.
static STREAMS: LazyLock<Mutex<LruCache<(usize, usize), Cuda>>> =
    LazyLock::new(|| Mutex::new(LruCache::new(NonZero::new(32).unwrap())));

#[pyclass(frozen, module = "warpmath._core")]
pub struct Context {
    pub device: AnyDevice,
    /// The `CUstream` within whose order a GPU's work runs.
    pub callers_stream: usize,
    /// The caller's library's `empty(shape, name_of_type)`, or `None` for NumPy.
    pub empty: Option<Py<PyAny>>,
}

#[pymethods]
impl Context {
    /// Without a number of threads, it has rayon's global pool.
    #[staticmethod]
    fn cpu(threads: Option<usize>) -> PyResult<Self> {
        let cpu = threads.map_or(Ok(Cpu::new()), Cpu::with_threads).map_err(exception)?;
        Ok(Self { device: cpu.into(), callers_stream: 0, empty: None })
    }

    /// `stream` must be alive during each call, as the current stream of an array library is.
    #[staticmethod]
    fn gpu(ordinal: usize, stream: usize, empty: Py<PyAny>) -> PyResult<Self> {
        let mut streams = STREAMS.lock();
        let own = streams.try_get_or_insert((ordinal, stream), || Cuda::new(ordinal));
        Ok(Self {
            device: own.map_err(exception)?.to_any(),
            callers_stream: stream,
            empty: Some(empty),
        })
    }

    /// A context with this device and stream, whose results `empty` allocates.
    fn with_empty(&self, empty: Py<PyAny>) -> Self {
        Self {
            device: self.device.clone(),
            callers_stream: self.callers_stream,
            empty: Some(empty),
        }
    }
}
