//! A mock of NVIDIA's driver. It copies and zeroes memory, but its kernels do nothing.
//!
//! Work runs only when something waits for it, so a missing dependency shows in the data. Misuse,
//! such as freeing memory that queued work needs, aborts the process.
//!
//! | Variable | Meaning | Default |
//! |---|---|---|
//! | `MOCK_GPUS` | The architecture of each GPU, such as `61,86` | `90` |
//! | `MOCK_CUDA` | The driver's version | `13000` |
//! | `MOCK_POOLS` | Whether the GPUs claim to have memory pools | `1` |
//! | `MOCK_MEMORY` | The size of a GPU's memory, in MiB | `64` |
//! | `MOCK_FILL` | The byte that new memory is filled with | `255` |
//! | `MOCK_FAIL` | A function that fails and its code, such as `cuInit=803` | None |

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::Mutex;

const POOL: usize = 0x9001;

/// A stream, and how many of its operations lie before the point.
type Point = (usize, usize);

#[derive(Clone, Copy)]
enum Operation {
    Set { to: u64, value: u8, bytes: usize },
    Copy { to: u64, from: u64, bytes: usize },
    Wait(Point),
    Free(u64),
}

#[derive(Default)]
struct Stream {
    operations: Vec<Operation>,
    done: usize,
}

struct Block {
    bytes: Vec<u8>,
    is_pinned: bool,
}

struct Machine {
    streams: Vec<Stream>,
    /// `None` before an event is recorded and after it is destroyed.
    events: Vec<Option<Point>>,
    blocks: BTreeMap<u64, Block>,
}

static MACHINE: Mutex<Machine> =
    Mutex::new(Machine { streams: Vec::new(), events: Vec::new(), blocks: BTreeMap::new() });

thread_local! {
    /// The ordinal of the GPU whose context is current, plus 1.
    static CONTEXT: Cell<usize> = const { Cell::new(0) };
}

fn setting(name: &str, default: &str) -> String {
    std::env::var(name).unwrap_or(default.into())
}

fn memory_bytes() -> usize {
    setting("MOCK_MEMORY", "64").parse::<usize>().unwrap() << 20
}

fn gpus() -> Vec<i32> {
    setting("MOCK_GPUS", "90").split_terminator(',').map(|each| each.parse().unwrap()).collect()
}

fn require(condition: bool, status: u32) -> Result<(), u32> {
    if condition { Ok(()) } else { Err(status) }
}

impl Machine {
    fn allocate(&mut self, bytes: usize, is_pinned: bool) -> Result<u64, u32> {
        let on_gpu = self.blocks.values().filter(|block| !block.is_pinned);
        let used: usize = on_gpu.map(|block| block.bytes.len()).sum();
        require(is_pinned || used + bytes <= memory_bytes(), 2)?;
        let mut bytes = vec![setting("MOCK_FILL", "255").parse().unwrap(); bytes];
        let address = bytes.as_mut_ptr() as u64;
        self.blocks.insert(address, Block { bytes, is_pinned });
        Ok(address)
    }

    /// Frees at once, without the wait that the real driver makes but does not promise.
    fn free(&mut self, address: u64) {
        let block = self.blocks.remove(&address).expect("freed twice");
        let range = address..address + block.bytes.len() as u64;
        let mut queued = self.streams.iter().flat_map(|stream| &stream.operations[stream.done..]);
        let is_needed = queued.any(|operation| match operation {
            Operation::Set { to, .. } => range.contains(to),
            Operation::Copy { to, from, .. } => range.contains(to) || range.contains(from),
            Operation::Wait(_) | Operation::Free(_) => false,
        });
        assert!(!is_needed, "freed memory that queued work uses");
    }

    fn pointer(&self, address: u64, bytes: usize) -> *mut u8 {
        let (start, block) = self.blocks.range(..=address).next_back().expect("not allocated");
        assert!((address - start) as usize + bytes <= block.bytes.len(), "outside an allocation");
        address as *mut u8
    }

    fn enqueue(&mut self, stream: usize, operation: Operation) {
        self.streams[stream - 1].operations.push(operation);
    }

    fn end_of(&self, stream: usize) -> Point {
        (stream, self.streams[stream - 1].operations.len())
    }

    fn point(&self, event: usize) -> Point {
        self.events[event - 1].expect("the event is not recorded")
    }

    fn run_to(&mut self, (stream, end): Point) {
        while self.streams[stream - 1].done < end {
            let queue = &mut self.streams[stream - 1];
            queue.done += 1;
            match queue.operations[queue.done - 1] {
                Operation::Set { to, value, bytes } => unsafe {
                    self.pointer(to, bytes).write_bytes(value, bytes)
                },
                Operation::Copy { to, from, bytes } => unsafe {
                    self.pointer(to, bytes).copy_from(self.pointer(from, bytes), bytes)
                },
                Operation::Wait(point) => self.run_to(point),
                Operation::Free(address) => self.free(address),
            }
        }
    }
}

/// Exports functions that first obey `MOCK_FAIL`, and then evaluate `$check` and their body.
macro_rules! export {
    ($check:expr; $(fn $name:ident($($argument:ident: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> u32 {
            let failure = setting("MOCK_FAIL", "");
            if let Some(code) = failure.strip_prefix(concat!(stringify!($name), "=")) {
                return code.parse().unwrap();
            }
            let outcome = $check.and_then(|()| {
                $body;
                Ok(())
            });
            outcome.err().unwrap_or(0)
        }
    )*};
}

#[repr(C)]
pub struct LaunchConfig {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: usize,
    attribute: &'static [u32; 18],
    attribute_count: u32,
}

fn machine() -> std::sync::MutexGuard<'static, Machine> {
    MACHINE.lock().unwrap()
}

// These need no context.
export! {
    Ok::<(), u32>(());

    fn cuInit(flags: u32) {
        require(flags == 0, 1)?;
        require(!gpus().is_empty(), 100)?;
    }
    fn cuDriverGetVersion(version: &mut i32) {
        *version = setting("MOCK_CUDA", "13000").parse().unwrap();
    }
    fn cuGetErrorString(status: u32, text: &mut *const c_char) {
        *text = std::ptr::null();
        require(status < 1000, 1)?;
        *text = c"the mock's explanation".as_ptr();
    }
    // The real NVRTC 13 looks for the driver's cache with this, and crashes if the symbol is absent.
    fn cuGetExportTable(table: &mut usize, _id: usize) {
        *table = 0;
        require(false, 801)?;
    }
    fn cuDeviceGetCount(count: &mut i32) {
        *count = gpus().len() as i32;
    }
    fn cuDeviceGet(device: &mut i32, ordinal: i32) {
        *device = ordinal;
    }
    fn cuDeviceGetName(name: *mut u8, len: i32, device: i32) {
        let text = format!("Mock {device}\0");
        unsafe { name.copy_from(text.as_ptr(), text.len().min(len as usize)) };
    }
    fn cuDeviceTotalMem_v2(bytes: &mut usize, _device: i32) {
        *bytes = memory_bytes();
    }
    fn cuDeviceGetAttribute(value: &mut i32, attribute: u32, device: i32) {
        let architecture = gpus()[device as usize];
        *value = match attribute {
            16 => 40,
            38 => 4 << 20,
            75 => architecture / 10,
            76 => architecture % 10,
            97 if architecture < 80 => 64 << 10,
            97 if architecture == 90 => 227 << 10,
            97 => 99 << 10,
            115 => setting("MOCK_POOLS", "1").parse().unwrap(),
            _ => return Err(1),
        };
    }
    fn cuDevicePrimaryCtxRetain(context: &mut usize, device: i32) {
        *context = device as usize + 1;
    }
    fn cuCtxGetCurrent(context: &mut usize) {
        *context = CONTEXT.get();
    }
    fn cuCtxSetCurrent(context: usize) {
        CONTEXT.set(context);
    }
}

// These need a context.
export! {
    require(CONTEXT.get() != 0, 201);

    fn cuCtxSynchronize() {
        let machine = &mut *machine();
        (1..=machine.streams.len()).for_each(|stream| machine.run_to(machine.end_of(stream)));
    }
    fn cuStreamCreate(stream: &mut usize, flags: u32) {
        require(flags == 1, 1)?;
        let streams = &mut machine().streams;
        streams.push(Stream::default());
        *stream = streams.len();
    }
    fn cuStreamDestroy_v2(_stream: usize) {}
    fn cuStreamSynchronize(stream: usize) {
        let machine = &mut *machine();
        machine.run_to(machine.end_of(stream));
    }
    fn cuStreamWaitEvent(stream: usize, event: usize, _flags: u32) {
        let machine = &mut *machine();
        machine.enqueue(stream, Operation::Wait(machine.point(event)));
    }

    fn cuEventCreate(event: &mut usize, _flags: u32) {
        let events = &mut machine().events;
        events.push(None);
        *event = events.len();
    }
    fn cuEventDestroy_v2(event: usize) {
        machine().events[event - 1] = None;
    }
    fn cuEventRecord(event: usize, stream: usize) {
        let machine = &mut *machine();
        machine.events[event - 1] = Some(machine.end_of(stream));
    }
    fn cuEventQuery(event: usize) {
        let machine = machine();
        let (stream, end) = machine.point(event);
        require(machine.streams[stream - 1].done >= end, 600)?;
    }
    fn cuEventSynchronize(event: usize) {
        let machine = &mut *machine();
        machine.run_to(machine.point(event));
    }
    // Each operation takes a millisecond.
    fn cuEventElapsedTime(milliseconds: &mut f32, start: usize, end: usize) {
        let machine = machine();
        *milliseconds = machine.point(end).1 as f32 - machine.point(start).1 as f32;
    }

    fn cuMemAlloc_v2(address: &mut u64, bytes: usize) {
        *address = machine().allocate(bytes, false)?;
        println!("cuMemAlloc {bytes}");
    }
    fn cuMemFree_v2(address: u64) {
        machine().free(address);
        println!("cuMemFree");
    }
    fn cuMemHostAlloc(start: &mut u64, bytes: usize, _flags: u32) {
        *start = machine().allocate(bytes, true)?;
    }
    fn cuMemFreeHost(start: u64) {
        machine().free(start);
    }
    fn cuMemsetD8Async(to: u64, value: u8, bytes: usize, stream: usize) {
        machine().enqueue(stream, Operation::Set { to, value, bytes });
    }
    fn cuMemcpyAsync(to: u64, from: u64, bytes: usize, stream: usize) {
        machine().enqueue(stream, Operation::Copy { to, from, bytes });
    }

    // The image is text: the real NVRTC's PTX, or the mock's description of its output.
    fn cuModuleLoadData(module: &mut usize, image: *const c_char) {
        println!("loaded {}", unsafe { CStr::from_ptr(image) }.to_string_lossy());
        *module = 1;
    }
    fn cuModuleUnload(_module: usize) {}
    fn cuModuleGetFunction(function: &mut usize, module: usize, _name: *const c_char) {
        *function = module;
    }
    fn cuFuncSetAttribute(_function: usize, attribute: u32, _value: i32) {
        require(matches!(attribute, 8 | 14), 1)?;
    }
    // No kernel reads the map, so it stays as it is.
    fn cuTensorMapEncodeTiled(map: usize, _element: u32, rank: u32, start: usize) {
        require(map % 64 == 0 && (1..=5).contains(&rank) && start % 16 == 0, 1)?;
    }
    fn cuLaunchKernelEx(config: &LaunchConfig, function: usize, parameters: usize, extra: usize) {
        let LaunchConfig { grid, block, stream, attribute, attribute_count, .. } = *config;
        require(function == 1 && (1..=machine().streams.len()).contains(&stream), 400)?;
        require(grid[0] > 0 && block[0] % 32 == 0 && grid[1..] == [1; 2] && block[1..] == [1; 2], 1)?;
        let can_start_early = gpus()[CONTEXT.get() - 1] >= 90 && (attribute[0], attribute[2]) == (6, 1);
        require(attribute_count <= u32::from(can_start_early), 1)?;
        require(parameters != 0 && extra == 0, 1)?;
    }
}

// These need memory pools.
export! {
    require(CONTEXT.get() != 0, 201).and(require(setting("MOCK_POOLS", "1") == "1", 801));

    fn cuMemPoolCreate(pool: &mut usize, properties: &[u32; 22]) {
        let pinned_on_this_gpu = [1, 0, 1, CONTEXT.get() as u32 - 1];
        require(properties[..4] == pinned_on_this_gpu && properties[4..] == [0; 18], 1)?;
        *pool = POOL;
    }
    fn cuMemPoolSetAttribute(pool: usize, attribute: u32, value: &u64) {
        require((pool, attribute, *value) == (POOL, 4, memory_bytes() as u64 / 8), 1)?;
    }
    fn cuMemPoolTrimTo(pool: usize, _kept_bytes: usize) {
        require(pool == POOL, 1)?;
    }
    fn cuMemAllocFromPoolAsync(address: &mut u64, bytes: usize, pool: usize, _stream: usize) {
        require(pool == POOL, 1)?;
        *address = machine().allocate(bytes, false)?;
    }
    fn cuMemFreeAsync(address: u64, stream: usize) {
        machine().enqueue(stream, Operation::Free(address));
    }
}
