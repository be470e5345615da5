// Fills an array from a pseudo-random generator. A thread turns groups of words into values.
//
// A Cursor starts at a group, and each call gives that group's words and moves STRIDE groups on.
//
// Parameters: GROUP_WORDS; VECTORS, whether the output is contiguous and aligned; the groups
// PER_THREAD, whether they are CONSECUTIVE, and how many of them go TOGETHER.

constexpr int STRIDE = CONSECUTIVE ? 1 : THREADS;
constexpr int PER_GROUP = GROUP_WORDS / WORDS_PER_VALUE;
using Values = Vector<Value, PER_GROUP>;

struct Arguments {
    Output output;
    Engine engine;
};

// Samples the cursor's next GROUPS groups, the first of which has the number `group`.
template <int GROUPS>
INLINE Vector<Values, GROUPS> next_values(const Output& output, Cursor& cursor, Index group) {
    Vector<Vector<u32, GROUP_WORDS>, GROUPS> words;
#pragma unroll
    for (int i = 0; i < GROUPS; ++i) words.at[i] = cursor.next();
    const auto index_of = [&](int i) {
        return (group + i / PER_GROUP * STRIDE) * PER_GROUP + i % PER_GROUP;
    };
    return bit_cast<Vector<Values, GROUPS>>(
        output.sample(bit_cast<Vector<Word, GROUPS * PER_GROUP>>(words), index_of));
}

KERNEL(const Arguments args) {
    const Output& output = args.output;
    const Index first = Index(blockIdx.x) * (THREADS * PER_THREAD);
    Index group = first + threadIdx.x * (CONSECUTIVE ? PER_THREAD : 1);
    Cursor cursor{args.engine, group};
    if (VECTORS && (first + THREADS * PER_THREAD) * PER_GROUP <= output.count) {
#pragma unroll 1
        for (int step = 0; step < PER_THREAD; step += TOGETHER) {
            const auto values = next_values<TOGETHER>(output, cursor, group);
#pragma unroll
            for (int i = 0; i < TOGETHER; ++i, group += STRIDE)
                reinterpret_cast<Values*>(output.values)[group] = values.at[i];
        }
        return;
    }
#pragma unroll 1
    for (int step = 0; step < PER_THREAD && group * PER_GROUP < output.count;
         ++step, group += STRIDE) {
        const Values values = next_values<1>(output, cursor, group).at[0];
#pragma unroll
        for (int i = 0; i < PER_GROUP; ++i) {
            if (const Index index = group * PER_GROUP + i; index < output.count)
                output.store(index, values.at[i]);
        }
    }
}
