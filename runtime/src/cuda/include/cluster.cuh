// Clusters of CLUSTER neighbouring blocks, which read and write each other's shared memory.
//
// A GPU starts all the blocks of a cluster together or not at all, so a barrier among them cannot
// deadlock, whatever else it runs. A block must not end while another may still touch its memory.

INLINE u32 cluster_rank() {
    return blockIdx.x % CLUSTER;
}

#if __CUDA_ARCH__ >= 900

// Waits for every thread of the cluster, and then sees all that they wrote before.
INLINE void cluster_barrier() {
    if constexpr (CLUSTER == 1)
        __syncthreads();
    else
        asm volatile("barrier.cluster.arrive;\n\tbarrier.cluster.wait;" ::: "memory");
}

// The address of the place in block `rank` that `own` is in this block's shared memory.
INLINE u32 cluster_address(u32 rank, const void* own) {
    u32 address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;"
        : "=r"(address)
        : "r"(u32(__cvta_generic_to_shared(own))), "r"(rank));
    return address;
}

template <typename T>
INLINE T load_from_block(u32 rank, const T* own) {
    Bytes<sizeof(T)> value;
    auto& words = value.at;
    const u32 at = cluster_address(rank, own);
    if constexpr (sizeof(T) == 4)
        asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(words[0]) : "r"(at) : "memory");
    else if constexpr (sizeof(T) == 8)
        asm volatile("ld.shared::cluster.v2.u32 {%0, %1}, [%2];"
                     : "=r"(words[0]), "=r"(words[1])
                     : "r"(at)
                     : "memory");
    else
        asm volatile("ld.shared::cluster.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(at)
                     : "memory");
    return bit_cast<T>(value);
}

// A barrier in shared memory. A phase ends once it has had all its arrivals and all the bytes that
// they announce.
struct TransactionBarrier {
    u64 state;

    INLINE u32 address() const { return __cvta_generic_to_shared(this); }

    // A `cluster_barrier` must come between this and any use.
    INLINE void init(u32 arrivals) {
        asm volatile(
            "mbarrier.init.shared::cta.b64 [%0], %1;\n\tfence.mbarrier_init.release.cluster;" ::"r"(
                address()),
            "r"(arrivals)
            : "memory");
    }

    INLINE void arrive_expecting(u32 bytes) {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()),
                     "r"(bytes)
                     : "memory");
    }

    // Arrives at this barrier's place in block `rank` of the cluster.
    INLINE void arrive_in(u32 rank) {
        if constexpr (CLUSTER == 1)
            asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory");
        else
            asm volatile(
                "mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(cluster_address(rank, this))
                : "memory");
    }

    // Writes a value to its place in block `rank`, whose barrier counts its bytes. Unlike a
    // `cluster_barrier`, that waits for no other writes.
    template <typename T>
    INLINE void send(u32 rank, T* own, T value) {
        const u32 to = cluster_address(rank, own), barrier = cluster_address(rank, this);
        constexpr int SIZE = alignof(T) >= 8 ? 8 : 4;
        struct Parts {
            Bytes<SIZE> at[sizeof(T) / SIZE];
        } parts = bit_cast<Parts>(value);
#pragma unroll
        for (int i = 0; i < sizeof(T) / SIZE; ++i) {
            if constexpr (SIZE == 8)
                asm volatile(
                    "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, "
                    "[%2];" ::"r"(to + 8 * i),
                    "l"(bit_cast<u64>(parts.at[i])), "r"(barrier)
                    : "memory");
            else
                asm volatile(
                    "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, "
                    "[%2];" ::"r"(to + 4 * i),
                    "r"(bit_cast<u32>(parts.at[i])), "r"(barrier)
                    : "memory");
        }
    }

    // Waits for the end of the phase with this `parity`. The one before the first counts as odd.
    INLINE void await(u32 parity) {
        for (u32 has_ended = 0; !has_ended;) {
            asm volatile(
                "{ .reg .pred ended; mbarrier.try_wait.parity.shared::cta.b64 ended, [%1], %2; "
                "selp.u32 %0, 1, 0, ended; }"
                : "=r"(has_ended)
                : "r"(address()), "r"(parity)
                : "memory");
        }
    }
};

#elif defined(__CUDA_ARCH__)

// Before sm_90 a cluster is one block.
INLINE void cluster_barrier() {
    __syncthreads();
}

template <typename T>
INLINE T load_from_block(u32, const T* own) {
    return *own;
}

#else

INLINE void cluster_barrier() {
    emulator::cluster_barrier();
}

template <typename T>
INLINE T load_from_block(u32 rank, const T* own) {
    return *static_cast<const T*>(emulator::in_block(rank, own));
}

struct TransactionBarrier {
    u64 state;

    INLINE void init(u32 arrivals) { emulator::init_barrier(this, arrivals); }
    INLINE void arrive_expecting(u32 bytes) { emulator::arrive(this, 1, bytes); }
    INLINE void arrive_in(u32 rank) { emulator::arrive(emulator::in_block(rank, this), 1, 0); }

    template <typename T>
    INLINE void send(u32 rank, T* own, T value) {
        *static_cast<T*>(emulator::in_block(rank, own)) = value;
        emulator::arrive(emulator::in_block(rank, this), 0, -int(sizeof(T)));
    }

    INLINE void await(u32 parity) { emulator::await_phase(this, parity); }
};

#endif
