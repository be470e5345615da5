// Fills an array from Philox. A thread turns groups of four words into values.
//
// Parameters: Value; SKEW, the first word's place in its group; VECTORS, whether the output is
// contiguous and aligned; groups PER_THREAD; DEPTH of the nest; Index.

constexpr int WORDS_PER_VALUE = sizeof(Value) / 4, PER_GROUP = 4 / WORDS_PER_VALUE;
using Values = Vector<Value, PER_GROUP>;

struct Arguments {
    Value* out;
    u64 count;
    u64 seed;
    u64 stream;
    u64 first_group[2];
    Interval interval;
    Nest<1> nest;
};

INLINE Vector<u32, 4> words_of(const Arguments& args, u64 group) {
    const u64 low = args.first_group[0] + group;
    // A position has 128 bits, so the number of a group wraps at 126.
    const u64 high = (args.first_group[1] + (low < group)) << 2 >> 2;
    return philox(low, high + args.stream, args.seed);
}

INLINE Values values_of(const Arguments& args, u64 group) {
    const auto own = words_of(args, group), next = SKEW > 0 ? words_of(args, group + 1) : own;
    u32 words[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) words[i] = (i + SKEW < 4 ? own : next).at[(i + SKEW) % 4];
    Values values;
#pragma unroll
    for (int i = 0; i < PER_GROUP; ++i)
        sample(values.at[i], words + i * WORDS_PER_VALUE, args.interval);
    return values;
}

KERNEL(const Arguments args) {
    const Index first = Index(blockIdx.x) * (THREADS * PER_THREAD);
    if (VECTORS && (first + THREADS * PER_THREAD) * PER_GROUP <= args.count) {
#pragma unroll
        for (int step = 0; step < PER_THREAD; ++step) {
            const Index group = first + step * THREADS + threadIdx.x;
            reinterpret_cast<Values*>(args.out)[group] = values_of(args, group);
        }
        return;
    }
    for (int step = 0; step < PER_THREAD; ++step) {
        const Index group = first + step * THREADS + threadIdx.x;
        const Values values = values_of(args, group);
#pragma unroll
        for (int i = 0; i < PER_GROUP; ++i) {
            const Index index = group * PER_GROUP + i;
            if (index < args.count) args.out[args.nest.offsets<DEPTH>(index).of[0]] = values.at[i];
        }
    }
}
