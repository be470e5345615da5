// Zeroes an allocation, in a recording, whose graph has only kernels.

struct Arguments {
    u8* to;
    u64 bytes;
};

KERNEL(const Arguments args) {
    const u64 first = (u64(blockIdx.x) * THREADS + threadIdx.x) * 16;
    if (first + 16 <= args.bytes) {
        *reinterpret_cast<Bytes<16>*>(args.to + first) = {};
    } else {
        for (u64 at = first; at < args.bytes; ++at) args.to[at] = 0;
    }
}
