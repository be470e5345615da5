// The kernel in which a cluster keeps one signal in its shared memory through all the phases, and
// so reads and writes global memory once. A block's last access to another comes before a barrier.
//
// It cannot deadlock: the hardware starts all the blocks of a cluster together, each reaches every
// barrier, and no cluster waits for another.

// Prefetches this block's part of a later signal, so that the memory stays busy while blocks
// compute.
INLINE void prefetch_after(const Arguments& args, Index signal) {
    const u64 later = signal + args.lookahead;
    const u32 bytes = u32(args.signal_bytes) / CLUSTER;
    if (threadIdx.x == 0 && later < args.signals)
        prefetch(args.input + later * args.signal_bytes + cluster_rank() * bytes, bytes);
}

KERNEL(const Arguments args) {
    const Index signal = blockIdx.x / CLUSTER;
    wait_for_previous_kernel();
    prefetch_after(args, signal);
    run_phase<0>(args, signal, signal + 1, cluster_rank());
    cluster_barrier();
    run_phase<1>(args, signal, signal + 1, cluster_rank());
    if constexpr (PHASES > 2) {
        cluster_barrier();
        run_phase<2>(args, signal, signal + 1, cluster_rank());
    }
}
