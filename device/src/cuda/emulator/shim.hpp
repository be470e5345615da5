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
void block_barrier();
// Waits for the warp, and returns the value that each of its lanes brought.
const unsigned long long* exchange(unsigned mask, unsigned long long value);

}  // namespace emulator

#define threadIdx (emulator::thread_index())
#define blockIdx (emulator::block_index())
#define __syncthreads emulator::block_barrier
#define __ffs __builtin_ffs

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    bits = emulator::exchange(mask, bits)[threadIdx.x % 32 ^ distance];
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

inline unsigned __ballot_sync(unsigned mask, bool vote) {
    const unsigned long long* const votes = emulator::exchange(mask, vote);
    unsigned ballot = 0;
    for (int lane = 0; lane < 32; ++lane) ballot |= unsigned(votes[lane]) << lane;
    return ballot;
}
