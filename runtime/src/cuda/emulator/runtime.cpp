// Runs a grid on the host, one cluster of blocks at a time, with each thread as a fiber.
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

constexpr unsigned WARP = 32, MAX_THREADS = 1024, MAX_CLUSTER = 16;
constexpr size_t STACK_BYTES = 64 << 10, MAX_SHARED_BYTES = 227 << 10;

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
    unsigned blocks, cluster, threads, shared_bytes;
};

enum class State { RUNNABLE, AT_BARRIER, AT_CLUSTER_BARRIER, IN_EXCHANGE, POLLING, DONE };

struct Fiber {
    ucontext_t context;
    State state;
    unsigned long long offer;
};

// The accesses of one kind to a byte of shared memory, since the cluster's last barrier.
struct Accesses {
    static constexpr short NOBODY = -1, SEVERAL = -2;
    // Threads and warps are numbered through the cluster, with room for the largest blocks.
    short thread = NOBODY, warp = NOBODY, rank = NOBODY;
    uint32_t warp_phase = 0, block_phase = 0;
};

struct Touch {
    uint64_t phase;
    Accesses writes, reads;
};

Grid grid;
unsigned first_block, thread;
// Each counts barriers: of the cluster, of each of its blocks, and of each warp.
uint64_t phase;
uint32_t block_phases[MAX_CLUSTER], warp_phases[MAX_CLUSTER * MAX_THREADS / WARP];
// Counts what could end another thread's polling.
uint64_t progress;
char fault[200];
ucontext_t scheduler;
Fiber fibers[MAX_CLUSTER * MAX_THREADS];
unsigned long long exchanged[WARP];
alignas(16) char stacks[MAX_CLUSTER * MAX_THREADS][STACK_BYTES];
alignas(1024) char shared[MAX_CLUSTER][MAX_SHARED_BYTES];
Touch touches[MAX_CLUSTER][MAX_SHARED_BYTES];
bool has_ended[MAX_CLUSTER];
// One more than the last even and odd phase in which a thread of each block voted.
uint32_t votes[MAX_CLUSTER][2];

unsigned rank() {
    return thread / MAX_THREADS;
}

Range range_of(const void* start, size_t size) {
    return {uintptr_t(start), uintptr_t(start) + size};
}

void report(const char* what) {
    std::snprintf(fault, sizeof fault, "%s, in thread %u of block %u", what, thread % MAX_THREADS,
                  first_block + rank());
}

void suspend(State state) {
    fibers[thread].state = state;
    progress += state != State::POLLING;
    swapcontext(&fibers[thread].context, &scheduler);
}

void fail(const char* what) {
    report(what);
    suspend(State::DONE);
}

// True if they come before what this thread does now.
bool are_ordered(const Accesses& accesses) {
    return accesses.thread == Accesses::NOBODY || accesses.thread == short(thread) ||
           (accesses.warp == short(thread / WARP) &&
            accesses.warp_phase != warp_phases[thread / WARP]) ||
           (accesses.rank == short(rank()) && accesses.block_phase != block_phases[rank()]);
}

void check_race(Touch* first, size_t size, bool writes) {
    const Accesses now = {short(thread), short(thread / WARP), short(rank()),
                          warp_phases[thread / WARP], block_phases[rank()]};
    const auto common = [](short a, short b) { return a == b ? a : Accesses::SEVERAL; };
    for (Touch* touch = first; touch < first + size; ++touch) {
        if (touch->phase != phase) *touch = {phase};
        if (!are_ordered(touch->writes) || (writes && !are_ordered(touch->reads)))
            fail("a race in shared memory");
        Accesses& own = writes ? touch->writes : touch->reads;
        own = are_ordered(own)
                  ? now
                  : Accesses{Accesses::SEVERAL, common(own.warp, now.warp),
                             common(own.rank, now.rank), now.warp_phase, now.block_phase};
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
    for (unsigned owner = 0; owner < grid.cluster; ++owner) {
        if (!range_of(shared[owner], grid.shared_bytes).holds(address, size)) continue;
        if (has_ended[owner]) fail("an access to a block that has ended");
        return check_race(touches[owner] + (address - uintptr_t(shared[owner])), size, writes);
    }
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

// Runs a warp until each of its lanes is done, at a barrier, or waits for one that polls.
void run_warp(unsigned first) {
    const unsigned end = std::min(first + WARP, first - first % MAX_THREADS + grid.threads);
    while (true) {
        unsigned exchanging = 0, polling = 0;
        for (thread = first; thread < end; ++thread) {
            const State& state = fibers[thread].state;
            if (state == State::RUNNABLE || state == State::POLLING)
                swapcontext(&scheduler, &fibers[thread].context);
            if (*fault) return;
            exchanging += state == State::IN_EXCHANGE, polling += state == State::POLLING;
        }
        thread = first;
        if (exchanging == 0 || polling > 0) return;
        if (exchanging < WARP)
            return report("a shuffle or vote that only a part of the warp reaches");
        for (unsigned lane = 0; lane < WARP; ++lane) {
            exchanged[lane] = fibers[first + lane].offer;
            fibers[first + lane].state = State::RUNNABLE;
        }
    }
}

// The threads in some `state`, of the blocks from `first` up to `end`.
unsigned count(unsigned first, unsigned end, State state) {
    unsigned count = 0;
    for (const Fiber* all = fibers + first * MAX_THREADS; first < end; ++first, all += MAX_THREADS)
        count +=
            std::count_if(all, all + grid.threads, [&](auto& it) { return it.state == state; });
    return count;
}

// Lets those blocks go on, and returns true, if all their threads are at the `barrier` or done.
bool release(unsigned first, unsigned end, State barrier) {
    const unsigned waiting = count(first, end, barrier);
    if (waiting == 0 || waiting + count(first, end, State::DONE) < (end - first) * grid.threads)
        return false;
    for (Fiber* all = fibers + first * MAX_THREADS; first < end; ++first, all += MAX_THREADS) {
        for (Fiber* fiber = all; fiber < all + grid.threads; ++fiber) {
            if (fiber->state == barrier) fiber->state = State::RUNNABLE;
        }
    }
    return true;
}

// Runs a block as far as it gets without the others.
void run_block(unsigned rank) {
    while (true) {
        for (unsigned first = 0; first < grid.threads && !*fault; first += WARP)
            run_warp(rank * MAX_THREADS + first);
        if (*fault || !release(rank, rank + 1, State::AT_BARRIER)) break;
        ++block_phases[rank];
    }
    has_ended[rank] = count(rank, rank + 1, State::DONE) == grid.threads;
}

void run_cluster() {
    for (unsigned rank = 0; rank < grid.cluster; ++rank) {
        std::memset(shared[rank], 0xff, grid.shared_bytes);
        has_ended[rank] = false;
        for (thread = rank * MAX_THREADS; thread < rank * MAX_THREADS + grid.threads; ++thread) {
            Fiber& fiber = fibers[thread];
            getcontext(&fiber.context);
            fiber.context.uc_stack = {stacks[thread], 0, STACK_BYTES};
            makecontext(&fiber.context, start_thread, 0);
            fiber.state = State::RUNNABLE;
        }
    }
    for (++phase; !*fault && std::count(has_ended, has_ended + grid.cluster, false) > 0;) {
        const uint64_t before = progress;
        for (unsigned rank = 0; rank < grid.cluster; ++rank) run_block(rank);
        if (release(0, grid.cluster, State::AT_CLUSTER_BARRIER))
            ++phase;
        else if (progress == before && !*fault)
            report("a wait that cannot end");
    }
}

}  // namespace

namespace emulator {

struct Index {
    unsigned x;
};

Index thread_index() {
    return {thread % MAX_THREADS};
}
Index block_index() {
    return {first_block + rank()};
}
void* shared_memory() {
    return shared[rank()];
}
void* in_block(unsigned owner, const void* own) {
    if (owner >= grid.cluster) fail("an access to a block beyond the cluster");
    return shared[owner] + (static_cast<const char*>(own) - shared[rank()]);
}
void cluster_barrier() {
    suspend(State::AT_CLUSTER_BARRIER);
}
void poll() {
    suspend(State::POLLING);
}
bool block_barrier(bool vote) {
    const uint32_t own_phase = block_phases[rank()];
    uint32_t& last_vote = votes[rank()][own_phase % 2];
    if (vote) last_vote = own_phase + 1;
    suspend(State::AT_BARRIER);
    return last_vote == own_phase + 1;
}

const unsigned long long* exchange(unsigned mask, unsigned long long value) {
    if (mask != ~0u) fail("a partial mask, which is not emulated");
    fibers[thread].offer = value;
    suspend(State::IN_EXCHANGE);
    return exchanged;
}

struct TransactionBarrier {
    uint8_t arrivals, pending, parity;
    int32_t bytes;
};

void init_barrier(void* at, unsigned arrivals) {
    *static_cast<TransactionBarrier*>(at) = {uint8_t(arrivals), uint8_t(arrivals), 0, 0};
}

void arrive(void* at, unsigned arrivals, int bytes) {
    if (has_ended[(static_cast<char*>(at) - shared[0]) / MAX_SHARED_BYTES])
        fail("an access to a block that has ended");
    TransactionBarrier& barrier = *static_cast<TransactionBarrier*>(at);
    if (barrier.pending < arrivals) fail("an arrival too many at a barrier");
    barrier.pending -= arrivals, barrier.bytes += bytes, ++progress;
    if (barrier.pending == 0 && barrier.bytes == 0)
        barrier.pending = barrier.arrivals, barrier.parity ^= 1;
}

void await_phase(void* at, unsigned parity) {
    while (static_cast<TransactionBarrier*>(at)->parity == parity) poll();
    // Whose accesses the barrier has ordered is not followed, so all count as ordered.
    ++phase;
}

void warp_barrier() {
    exchange(~0u, 0);
    // The first lane is the first to go on.
    warp_phases[thread / WARP] += thread % WARP == 0;
}

}  // namespace emulator

extern "C" {

// Returns a description of the first fault, or an empty string.
const char* run_grid(const Grid* launched) {
    grid = *launched;
    *fault = 0;
    // Backwards, since a GPU promises no order either.
    for (first_block = grid.blocks; !*fault && first_block > 0; run_cluster())
        first_block -= grid.cluster;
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
