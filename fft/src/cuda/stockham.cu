// Transforms lines that fit a block, reading and writing memory once.
//
// A team of threads shares a line. Before each pass, and after the last, member `t` holds points
// t, t + TEAM, t + 2 TEAM, ..., so loads and stores are coalesced. Between passes the points change
// hands through shared memory.
//
// Parameters: Real, LEN, values PER_THREAD, RADICES, UNIT_STRIDES, DEPTH of the batch, Index.

using Value = Complex<Real>;
constexpr int TO = 0, FROM = 1;
constexpr int TEAM = LEN / PER_THREAD;

struct Arguments {
    Value* to;
    const Value* from;
    const Value* twiddles;
    f64 scale;
    u64 inverse;
    u64 lines;
    Loop<2> line;
    Nest<2> batch;
};

// Where a point of this thread's line waits between passes. The first pass writes with a stride of
// PER_THREAD, which the swizzle spreads over all banks.
INLINE Value& exchange(u32 point) {
    constexpr u32 ROW = PER_THREAD < 8 ? 8 : PER_THREAD;
    const u32 index = threadIdx.x / TEAM * LEN + point;
    return shared_memory<Value>()[index ^ (index / ROW % 8)];
}

// Merges transforms of SPAN points into ones that are RADICES[PASS] times as long, and goes on.
template <int PASS, int SPAN>
INLINE void run_passes(Value (&values)[PER_THREAD], const Value* __restrict__ twiddles) {
    constexpr int RADIX = RADICES[PASS], BUTTERFLIES = PER_THREAD / RADIX;
    const u32 member = threadIdx.x % TEAM;
#pragma unroll
    for (int b = 0; b < BUTTERFLIES; ++b) {
        if constexpr (PASS > 0) {
#pragma unroll
            for (int input = 1; input < RADIX; ++input) {
                Value& value = values[b + input * BUTTERFLIES];
                value = value * twiddles[(input - 1) * SPAN + (member + b * TEAM) % SPAN];
            }
        }
        butterfly<RADIX, BUTTERFLIES>(values + b);
    }
    if constexpr (SPAN * RADIX < LEN) {
        static_assert(BUTTERFLIES == 1, "only the last pass has a smaller radix");
        if (PASS > 0) __syncthreads();
#pragma unroll
        for (int k = 0; k < RADIX; ++k)
            exchange((member / SPAN * RADIX + k) * SPAN + member % SPAN) = values[k];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < PER_THREAD; ++i) values[i] = exchange(member + i * TEAM);
        run_passes<PASS + 1, SPAN * RADIX>(values, twiddles + (PASS > 0 ? (RADIX - 1) * SPAN : 0));
    }
}

KERNEL(const Arguments args) {
    const Index line = Index(blockIdx.x) * (THREADS / TEAM) + threadIdx.x / TEAM;
    const auto start = args.batch.offsets<DEPTH>(line);
    const auto offset = [&](int side, int i) {
        return start.of[side] +
               i64(threadIdx.x % TEAM + i * TEAM) * (UNIT_STRIDES ? 1 : args.line.strides[side]);
    };
    // Exchanging the real and imaginary parts before and after makes the transform its inverse.
    const auto oriented = [&](Value value) {
        return args.inverse ? Value{value.im, value.re} : value;
    };

    // Teams past the end of the batch only keep the barriers company.
    const bool active = line < args.lines;
    Value values[PER_THREAD] = {};
    if (active) {
#pragma unroll
        for (int i = 0; i < PER_THREAD; ++i) values[i] = oriented(args.from[offset(FROM, i)]);
    }
    run_passes<0, 1>(values, args.twiddles);
    if (active) {
#pragma unroll
        for (int i = 0; i < PER_THREAD; ++i)
            args.to[offset(TO, i)] = oriented(values[i] * Real(args.scale));
    }
}
