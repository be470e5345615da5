// Sobol points, from the table of plan/sobol.rs. A thread keeps to one column, and goes down the
// rows by a power of two, which changes two bits of the Gray code.
//
// Parameters: whether it SCRAMBLES; the table's FIRST_STEP and FIRST_KEY.

struct RowLayout {
    u64 width, first;
};

struct Engine {
    const u32* table;
    RowLayout rows;
    u64 stride_bits;
};

struct Arguments {
    Output output;
    Engine engine;
};

// Owen's scrambling as a hash, which plan/sobol.rs explains.
INLINE u64 scramble(u32 reversed, const u32 (&keys)[4]) {
    u32 x = reversed + keys[0];
    x ^= x * 0x6C50B47C;
    x *= keys[1] | 1;
    x ^= x * 0xB82F1E52;
    x += keys[2];
    x ^= x * 0xC7AFE638;
    x ^= x * 0x8D22F6E6;
    u32 low = x ^ keys[3];
    low = (low ^ low >> 16) * 0x85EBCA6B;
    low = (low ^ low >> 13) * 0xC2B2AE35;
    return u64(__brev(x)) << 32 | (low ^ low >> 16);
}

KERNEL(const Arguments args) {
    const Engine& engine = args.engine;
    const Index stride = Index(engine.rows.width << engine.stride_bits),
                count = Index(args.output.count);
    Index index = Index(blockIdx.x) * THREADS + threadIdx.x;
    if (index >= smaller(stride, count)) return;

    const u32 width = u32(engine.rows.width), shift = u32(engine.stride_bits),
              row = u32((engine.rows.first + index) / width);
    const u32* const column = engine.table + (engine.rows.first + index - u64(row) * width);
    const auto table_row = [&](u32 number) { return load_constant(column + number * width); };
    u32 coordinate = table_row(0), keys[4];
    for (u32 steps = row ^ row >> 1; steps != 0; steps &= steps - 1)
        coordinate ^= table_row(FIRST_STEP + __ffs(steps) - 1);
#pragma unroll
    for (int i = 0; i < 4; ++i) keys[i] = table_row(FIRST_KEY + i);
    const u32 carried = shift > 0 ? table_row(FIRST_STEP + shift - 1) : 0;

    for (u32 lap = row >> shift;;) {
        const u64 bits = SCRAMBLES ? scramble(coordinate, keys) : u64(coordinate) << 32;
        const Vector<Word, 1> word = {{Word(bits >> (64 - 8 * sizeof(Word)))}};
        args.output.store(index, args.output.sample(word, [&](int) { return index; }).at[0]);
        if (count - index <= stride) return;
        index += stride;
        coordinate ^= carried ^ table_row(FIRST_STEP + shift + __ffs(++lap) - 1);
    }
}
