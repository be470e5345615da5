// Runs a grid on the host, one block at a time, with each thread as a fiber.
//
// Kernels are compiled with -fsanitize=thread,alignment but linked to this file instead of the
// sanitizers. So every access to memory comes here first, to be checked for bounds and for races
// in shared memory. One launch runs at a time.

#include <dlfcn.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>

namespace {

constexpr unsigned WARP = 32, MAX_THREADS = 1024;
constexpr size_t STACK_BYTES = 64 << 10, MAX_SHARED_BYTES = 64 << 10;

struct Range {
    uintptr_t start, end;

    bool holds(uintptr_t address, size_t size) const {
        return address >= start && address <= end && size <= end - address;
    }
};

// compiler.rs checks this against its own `Grid`, field by field.
struct Grid {
    void (*entry)(const void* arguments);
    Range arguments;
    const Range* allocations;  // Sorted.
    size_t allocation_count;
    unsigned blocks, threads, shared_bytes;
};

enum class State { RUNNABLE, AT_BARRIER, IN_EXCHANGE, DONE };

struct Fiber {
    ucontext_t context;
    State state;
    unsigned long long offer;
};

// The accesses of one kind to a byte of shared memory, since the block's last barrier.
struct Accesses {
    static constexpr short NOBODY = -1, SEVERAL = -2;
    short thread = NOBODY, warp = NOBODY;
    uint64_t warp_phase = 0;
};

struct Touch {
    uint64_t phase;
    Accesses writes, reads;
};

Grid grid;
unsigned block, thread;
// Each counts barriers. A warp runs from one barrier of the block to the next without a break.
uint64_t phase, warp_phase;
char fault[200];
ucontext_t scheduler;
Fiber fibers[MAX_THREADS];
unsigned long long exchanged[WARP];
alignas(16) char stacks[MAX_THREADS][STACK_BYTES];
alignas(16) char shared[MAX_SHARED_BYTES];
Touch touches[MAX_SHARED_BYTES];

Range range_of(const void* start, size_t size) {
    return {uintptr_t(start), uintptr_t(start) + size};
}

void report(const char* what) {
    std::snprintf(fault, sizeof fault, "%s, in thread %u of block %u", what, thread, block);
}

void suspend(State state) {
    fibers[thread].state = state;
    swapcontext(&fibers[thread].context, &scheduler);
}

void fail(const char* what) {
    report(what);
    suspend(State::DONE);
}

// True if they come before what this thread does now.
bool are_ordered(const Accesses& accesses) {
    return accesses.thread == Accesses::NOBODY || accesses.thread == short(thread) ||
           (accesses.warp == short(thread / WARP) && accesses.warp_phase != warp_phase);
}

void check_race(size_t offset, size_t size, bool writes) {
    for (Touch* touch = touches + offset; touch < touches + offset + size; ++touch) {
        if (touch->phase != phase) *touch = {phase};
        if (!are_ordered(touch->writes) || (writes && !are_ordered(touch->reads)))
            fail("a race in shared memory");
        Accesses& own = writes ? touch->writes : touch->reads;
        const short warp = short(thread / WARP);
        if (are_ordered(own))
            own = {short(thread), warp, warp_phase};
        else
            own = {Accesses::SEVERAL, own.warp == warp ? warp : Accesses::SEVERAL, warp_phase};
    }
}

// True if the memory is among the tables that were compiled with the kernel.
bool is_constant(const void* pointer) {
    Dl_info own, kernel;
    return dladdr(pointer, &own) && dladdr(reinterpret_cast<void*>(grid.entry), &kernel) &&
           own.dli_fbase == kernel.dli_fbase;
}

void check(const void* pointer, size_t size, bool writes) {
    const auto address = uintptr_t(pointer);
    if (range_of(stacks[thread], STACK_BYTES).holds(address, size)) return;
    if (range_of(shared, grid.shared_bytes).holds(address, size))
        return check_race(address - uintptr_t(shared), size, writes);
    if (!writes && grid.arguments.holds(address, size)) return;
    if (!writes && range_of(exchanged, sizeof exchanged).holds(address, size)) return;
    const Range* const end = grid.allocations + grid.allocation_count;
    const Range* const next = std::partition_point(
        grid.allocations, end, [&](Range range) { return range.end <= address; });
    if (next != end && next->holds(address, size)) return;
    if (writes || !is_constant(pointer))
        fail(writes ? "a write out of bounds" : "a read out of bounds");
}

void start_thread() {
    grid.entry(reinterpret_cast<const void*>(grid.arguments.start));
    suspend(State::DONE);
}

// Runs a warp until each of its lanes is done or at a barrier.
void run_warp(unsigned first) {
    const unsigned end = std::min(first + WARP, grid.threads);
    while (true) {
        unsigned exchanging = 0;
        for (thread = first; thread < end; ++thread) {
            if (fibers[thread].state == State::RUNNABLE)
                swapcontext(&scheduler, &fibers[thread].context);
            if (*fault) return;
            exchanging += fibers[thread].state == State::IN_EXCHANGE;
        }
        thread = first;
        if (exchanging == 0) return;
        if (exchanging < WARP)
            return report("a shuffle or vote that only a part of the warp reaches");
        for (unsigned lane = 0; lane < WARP; ++lane) {
            exchanged[lane] = fibers[first + lane].offer;
            fibers[first + lane].state = State::RUNNABLE;
        }
    }
}

void run_block() {
    std::memset(shared, 0xff, grid.shared_bytes);
    for (thread = 0; thread < grid.threads; ++thread) {
        Fiber& fiber = fibers[thread];
        getcontext(&fiber.context);
        fiber.context.uc_stack = {stacks[thread], 0, STACK_BYTES};
        makecontext(&fiber.context, start_thread, 0);
        fiber.state = State::RUNNABLE;
    }
    for (bool waiting = true; waiting && !*fault;) {
        ++phase;
        for (unsigned first = 0; first < grid.threads && !*fault; first += WARP) run_warp(first);
        waiting = false;
        for (Fiber* fiber = fibers; fiber < fibers + grid.threads; ++fiber) {
            if (fiber->state == State::AT_BARRIER) fiber->state = State::RUNNABLE, waiting = true;
        }
    }
}

}  // namespace

namespace emulator {

struct Index {
    unsigned x;
};

Index thread_index() {
    return {thread};
}
Index block_index() {
    return {block};
}
void* shared_memory() {
    return shared;
}
void block_barrier() {
    suspend(State::AT_BARRIER);
}

const unsigned long long* exchange(unsigned mask, unsigned long long value) {
    if (mask != ~0u) fail("a partial mask, which is not emulated");
    fibers[thread].offer = value;
    suspend(State::IN_EXCHANGE);
    return exchanged;
}

void warp_barrier() {
    exchange(~0u, 0);
    // The first lane is the first to go on.
    warp_phase += thread % WARP == 0;
}

}  // namespace emulator

extern "C" {

// Returns a description of the first fault, or an empty string.
const char* run_grid(const Grid* launched) {
    grid = *launched;
    *fault = 0;
    // Backwards, since a GPU promises no order either.
    for (block = grid.blocks; !*fault && block-- > 0;) run_block();
    return fault;
}

#define ACCESSES(SIZE)                  \
    void __tsan_read##SIZE(void* at) {  \
        check(at, SIZE, false);         \
    }                                   \
    void __tsan_write##SIZE(void* at) { \
        check(at, SIZE, true);          \
    }
ACCESSES(1)
ACCESSES(2)
ACCESSES(4)
ACCESSES(8)
ACCESSES(16)

void __tsan_read_range(void* at, size_t size) {
    check(at, size, false);
}
void __tsan_write_range(void* at, size_t size) {
    check(at, size, true);
}
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __ubsan_handle_type_mismatch_v1(void*, void*) {
    fail("a misaligned access");
}
}
