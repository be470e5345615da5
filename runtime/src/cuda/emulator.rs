//! A [`Driver`] that runs the real kernels on the host, for tests. See CONTRIBUTING.md.

mod compiler;
mod scheduler;

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::driver::{
    Driver, EventHandle, FunctionHandle, GraphHandle, LaunchConfig, Program, Properties,
    StreamHandle,
};
use super::{TensorLayout, TensorMap, Waiting};
use crate::{Result, ensure};
use scheduler::{MEMORY_BYTES, Operation, Point, Scheduler};

const GPUS: usize = 21;
/// The GPU that is planned for as an sm_80, so that the kernels for tensor cores run too.
const AMPERE: usize = 15;
/// The GPUs from this one on are planned for as an sm_90, with its clusters and its shared memory.
const HOPPER: usize = 16;
/// The last has so little shared memory that small problems take the routes of huge ones.
const SMALL_HOPPER: usize = GPUS - 1;
const MAX_THREADS: u32 = 1024;
const MAX_ARGUMENT_BYTES: usize = 4096;
static SCHEDULER: Mutex<Scheduler> = Mutex::new(Scheduler::new());
/// The events of all GPUs by handle, since a stream can wait for another GPU's event.
static EVENTS: Mutex<Vec<(Point, Instant)>> = Mutex::new(Vec::new());

pub(super) fn open(ordinal: usize) -> Result<Box<dyn Driver>> {
    ensure!(
        ordinal < GPUS,
        Unavailable,
        "there is no emulated GPU {ordinal}; choose an ordinal below {GPUS}"
    );
    compiler::runtime()?;
    let (architecture, shared_bytes) = match ordinal {
        SMALL_HOPPER => (90, 8 << 10),
        HOPPER.. => (90, 227 << 10),
        AMPERE => (80, 64 << 10),
        _ => (75, 64 << 10),
    };
    let properties = Properties {
        name: "Emulated GPU".into(),
        architecture,
        multiprocessors: 4,
        memory_bytes: MEMORY_BYTES,
        l2_bytes: 1 << 20,
        shared_bytes,
        max_cluster: Properties::max_cluster_of(architecture, usize::MAX),
    };
    Ok(Box::new(Emulator {
        gpu: ordinal,
        properties,
        kernels: Mutex::default(),
        graphs: Mutex::default(),
    }))
}

struct Emulator {
    gpu: usize,
    properties: Properties,
    /// The name of each kernel and the blocks in its clusters, by the handle of its module.
    kernels: Mutex<Vec<(String, u32)>>,
    /// The launches of each graph, by its handle.
    graphs: Mutex<Vec<Vec<Operation>>>,
}

impl Emulator {
    fn operation(&self, launch: LaunchConfig) -> Result<Operation> {
        let LaunchConfig { function, blocks, threads, shared_bytes, arguments } = launch;
        let (name, cluster) = self.kernels.lock()[function.module].clone();
        let fits = (1..=i32::MAX as u32).contains(&blocks)
            && (1..=MAX_THREADS).contains(&threads)
            && blocks.is_multiple_of(cluster)
            && cluster as usize <= self.properties.max_cluster
            && shared_bytes as usize <= self.properties.shared_bytes
            && arguments.len() <= MAX_ARGUMENT_BYTES;
        ensure!(
            fits,
            Backend,
            "{name} exceeds a GPU's limits, with {blocks} blocks in clusters of {cluster}, {threads} \
             threads and {shared_bytes} shared bytes"
        );
        let (entry, arguments) = (function.function, bytemuck::pod_collect_to_vec(arguments));
        Ok(Operation::Launch { name, entry, blocks, cluster, threads, shared_bytes, arguments })
    }
}

fn point(event: EventHandle) -> Point {
    EVENTS.lock()[event.0].0
}

impl Driver for Emulator {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn create_stream(&self) -> Result<StreamHandle> {
        Ok(StreamHandle(SCHEDULER.lock().create_stream(self.gpu)))
    }

    fn destroy_stream(&self, _: StreamHandle) -> Result<()> {
        Ok(())
    }

    fn synchronize(&self, stream: StreamHandle) -> Result<()> {
        let mut scheduler = SCHEDULER.lock();
        let end = scheduler.end_of(stream.0);
        scheduler.run_to(end)
    }

    fn wait_for(&self, stream: StreamHandle, event: EventHandle) -> Result<()> {
        SCHEDULER.lock().enqueue(stream.0, Operation::Wait(point(event)))
    }

    fn record_event(&self, stream: StreamHandle, _timed: bool, _: Waiting) -> Result<EventHandle> {
        let end = SCHEDULER.lock().end_of(stream.0);
        let mut events = EVENTS.lock();
        events.push((end, Instant::now()));
        Ok(EventHandle(events.len() - 1))
    }

    fn destroy_event(&self, _: EventHandle) -> Result<()> {
        Ok(())
    }

    fn is_reached(&self, event: EventHandle) -> Result<bool> {
        Ok(SCHEDULER.lock().has_reached(point(event)))
    }

    fn wait_on_host(&self, event: EventHandle) -> Result<()> {
        SCHEDULER.lock().run_to(point(event))
    }

    /// The time between the calls that recorded them: emulated work has no meaningful duration.
    fn elapsed(&self, start: EventHandle, end: EventHandle) -> Result<Duration> {
        let events = EVENTS.lock();
        Ok(events[end.0].1.duration_since(events[start.0].1))
    }

    fn allocate(&self, _: StreamHandle, bytes: usize) -> Result<u64> {
        SCHEDULER.lock().allocate(self.gpu, bytes)
    }

    unsafe fn free(&self, stream: StreamHandle, address: u64, _: usize) -> Result<()> {
        SCHEDULER.lock().enqueue(stream.0, Operation::Free(address))
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<u64> {
        SCHEDULER.lock().allocate(self.gpu, bytes)
    }

    unsafe fn free_pinned(&self, address: u64) -> Result<()> {
        SCHEDULER.lock().free(address)
    }

    unsafe fn zero(&self, stream: StreamHandle, to: u64, bytes: usize) -> Result<()> {
        SCHEDULER.lock().enqueue(stream.0, Operation::Zero { to, bytes })
    }

    unsafe fn copy(&self, stream: StreamHandle, from: u64, to: u64, bytes: usize) -> Result<()> {
        SCHEDULER.lock().enqueue(stream.0, Operation::Copy { from, to, bytes })
    }

    fn tensor_map(&self, layout: &TensorLayout) -> Result<TensorMap> {
        let fits = layout.is_supported() && layout.box_rows <= 256;
        ensure!(fits, Backend, "a tensor map cannot describe {layout:?}");
        let (fields, mut words): (&[u64], _) =
            (bytemuck::cast_slice(std::slice::from_ref(layout)), [0; 16]);
        words[..fields.len()].copy_from_slice(fields);
        Ok(TensorMap { words })
    }

    fn load(&self, program: &Program) -> Result<FunctionHandle> {
        let function = compiler::kernel(program)?;
        let mut kernels = self.kernels.lock();
        kernels.push((program.entry.clone(), program.cluster as u32));
        Ok(FunctionHandle { module: kernels.len() - 1, function, starts_early: false })
    }

    fn unload(&self, _: FunctionHandle) -> Result<()> {
        Ok(())
    }

    unsafe fn launch(&self, stream: StreamHandle, launch: LaunchConfig) -> Result<()> {
        let operation = self.operation(launch)?;
        SCHEDULER.lock().enqueue(stream.0, operation)
    }

    fn create_graph(&self, launches: &[LaunchConfig]) -> Result<GraphHandle> {
        let operations = launches.iter().map(|&launch| self.operation(launch));
        let (operations, mut graphs) = (operations.collect::<Result<_>>()?, self.graphs.lock());
        let graph = graphs.len();
        graphs.push(operations);
        Ok(GraphHandle { graph, executable: graph, nodes: (0..launches.len()).collect() })
    }

    fn update_graph(&self, graph: &GraphHandle, node: usize, launch: LaunchConfig) -> Result<()> {
        self.graphs.lock()[graph.executable][node] = self.operation(launch)?;
        Ok(())
    }

    fn destroy_graph(&self, graph: &GraphHandle) -> Result<()> {
        self.graphs.lock()[graph.graph] = Vec::new();
        Ok(())
    }

    unsafe fn launch_graph(&self, stream: StreamHandle, graph: &GraphHandle) -> Result<()> {
        let operations = self.graphs.lock()[graph.executable].clone();
        let mut scheduler = SCHEDULER.lock();
        operations.into_iter().try_for_each(|operation| scheduler.enqueue(stream.0, operation))
    }
}
