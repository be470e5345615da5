// The tensor memory accelerator (TMA) of sm_90. Each function has a plain C++ twin for the
// emulator.

#ifdef __CUDA_ARCH__

// What `Stream::tensor_map` makes. It must stay among the kernel's arguments.
struct alignas(64) TensorMap {
    u64 words[16];
};
#define GRID_CONSTANT __grid_constant__

// Starts to copy a box to shared memory, swizzled, with zeros for what lies outside the tensor. If
// it is a MULTICAST, every block of the cluster gets it. The `barrier` of each counts the bytes.
template <bool MULTICAST>
INLINE void copy_box(void* to, const TensorMap& map, const int (&corner)[4],
                     TransactionBarrier& barrier) {
#define COPY_BOX(SCOPE, MASK)                                                               \
    asm volatile(                                                                           \
        "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes" SCOPE \
        " [%0], [%1, {%2, %3, %4, %5}], [%6]" MASK ";" ::"r"(shared_address(to)),           \
        "l"(&map), "r"(corner[0]), "r"(corner[1]), "r"(corner[2]), "r"(corner[3]),          \
        "r"(shared_address(&barrier)), "h"(u16((1 << CLUSTER) - 1))                         \
        : "memory")
    if constexpr (MULTICAST)
        COPY_BOX(".multicast::cluster", ", %7");
    else
        COPY_BOX("", "");
}

// Changes the registers of each thread of a warpgroup to COUNT, giving them up or waiting for more.
template <int COUNT>
INLINE void give_up_registers() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT));
}

template <int COUNT>
INLINE void take_registers() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT));
}

#else

struct TensorMap {
    u64 words[16];
};

// What the emulator keeps in those words.
struct TensorLayout {
    const u8* start;
    u64 element_bytes, lens[4], strides[3], box_rows, unused[6];
};
#define GRID_CONSTANT

template <bool MULTICAST>
INLINE void copy_box(void* to, const TensorMap& words, const int (&corner)[4],
                     TransactionBarrier& barrier) {
    const auto map = bit_cast<TensorLayout>(words);
    for (u32 rank = 0; rank < CLUSTER; ++rank) {
        if (!MULTICAST && rank != cluster_rank()) continue;
        u16* const box = static_cast<u16*>(emulator::in_block(rank, to));
        for (u64 row = 0; row < map.box_rows; ++row) {
            const u64 outer[] = {corner[1] + row, u64(corner[2]), u64(corner[3])};
            const u8* from = map.start;
            bool exists = true;
            for (int i = 0; i < 3; ++i)
                from += outer[i] * map.strides[i], exists &= outer[i] < map.lens[i + 1];
            for (int half = 0; half < 64; ++half) {
                const u64 at = corner[0] * map.element_bytes + 2 * half;
                box[swizzled<1>(row, half)] = exists && at < map.lens[0] * map.element_bytes
                                                  ? *reinterpret_cast<const u16*>(from + at)
                                                  : 0;
            }
        }
        emulator::arrive(emulator::in_block(rank, &barrier), 0, -128 * int(map.box_rows));
    }
}

template <int COUNT>
INLINE void give_up_registers() {}

template <int COUNT>
INLINE void take_registers() {}

#endif
