// What CUDA C++ takes for granted, for a host compiler. It comes before each kernel's text.

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads, blocks)

namespace emulator {

struct Index {
    unsigned x;
};

// All of these are in runtime.cpp.
Index thread_index();
Index block_index();
void* shared_memory();
// The place in the shared memory of another block of the cluster that `own` is in this one's.
void* in_block(unsigned rank, const void* own);
void cluster_barrier();
// Lets the other threads run, in a loop that waits for one of them.
void poll();
// Returns true if any thread of the block brought a `vote` that is.
bool block_barrier(bool vote = false);
void warp_barrier();
// The steps of a `TransactionBarrier`. Bytes count up when they are announced, and down as they
// come.
void init_barrier(void* barrier, unsigned arrivals);
void arrive(void* barrier, unsigned arrivals, int bytes);
void await_phase(void* barrier, unsigned parity);
// Waits for the warp, and returns the value that each of its lanes brought.
const unsigned long long* exchange(unsigned mask, unsigned long long value);

}  // namespace emulator

#define threadIdx (emulator::thread_index())
#define blockIdx (emulator::block_index())
#define __syncthreads emulator::block_barrier
#define __syncthreads_or emulator::block_barrier
#define __syncwarp emulator::warp_barrier
#define __ffs __builtin_ffs
#define __popc __builtin_popcount
#define memcpy __builtin_memcpy

#define MATH(NAME)                     \
    inline float NAME(float x) {       \
        return __builtin_##NAME##f(x); \
    }                                  \
    inline double NAME(double x) {     \
        return __builtin_##NAME(x);    \
    }
MATH(fabs)
MATH(floor)
MATH(log)
MATH(sqrt)

inline int ilogb(double x) {
    return __builtin_ilogb(x);
}

template <typename T>
T fmod(T a, T b) {
    return __builtin_fmod(a, b);
}

inline float fma(float a, float b, float c) {
    return __builtin_fmaf(a, b, c);
}

inline double fma(double a, double b, double c) {
    return __builtin_fma(a, b, c);
}

inline unsigned __umulhi(unsigned a, unsigned b) {
    return 1ull * a * b >> 32;
}

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return static_cast<unsigned __int128>(a) * b >> 64;
}

inline unsigned __brev(unsigned word) {
    unsigned reversed = 0;
    for (int bit = 0; bit < 32; ++bit) reversed |= (word >> bit & 1) << (31 - bit);
    return reversed;
}

template <typename T>
T rsqrt(T x) {
    return 1 / sqrt(x);
}

template <typename T>
T __shfl_sync(unsigned mask, T value, int lane) {
    unsigned long long bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = emulator::exchange(mask, bits)[lane % 32];
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
    return __shfl_sync(mask, value, threadIdx.x ^ distance);
}

inline unsigned __ballot_sync(unsigned mask, bool vote) {
    const unsigned long long* const votes = emulator::exchange(mask, vote);
    unsigned ballot = 0;
    for (int lane = 0; lane < 32; ++lane) ballot |= unsigned(votes[lane]) << lane;
    return ballot;
}

// One thread runs at a time, so memory is always in order.
inline void __threadfence() {}

inline unsigned atomicInc(unsigned* counter, unsigned last) {
    const unsigned old = *counter;
    *counter = old >= last ? 0 : old + 1;
    return old;
}

// Atomic accesses are no race, so the detector must not see them.
#define ATOMIC(NAME, RESULT, ...)                                                   \
    template <typename T>                                                           \
    __attribute__((no_sanitize("thread"), noinline)) T NAME(T* word, __VA_ARGS__) { \
        const T old = *word;                                                        \
        *word = RESULT;                                                             \
        return old;                                                                 \
    }
ATOMIC(atomicAdd, old + value, T value)
ATOMIC(atomicOr, old | value, T value)
ATOMIC(atomicMax, old < value ? value : old, decltype(T()) value)
ATOMIC(atomicCAS, old == expected ? value : old, T expected, T value)
