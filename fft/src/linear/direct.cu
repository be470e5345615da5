// A filter by direct sums. Neighbouring threads take neighbouring results, so their windows meet in
// L1.
//
// Parameters: whether it CONJUGATES each tap and each sum; the DEPTHS of the two loop nests;
// whether every result SHARES_TAPS; the ITEMS of a thread; MAX_RANK; Index.

constexpr int SIGNAL = 0, TAPS = 1, OUT = 2;

// Where a padded copy of the signal has its zeros, as in ../padding.rs.
struct Margins {
    u64 rank, axes[MAX_RANK][3];

    INLINE bool hold(u64 offset) const {
        bool is_outside = false;
#pragma unroll
        for (u64 axis = 0; axis < MAX_RANK; ++axis) {
            if (axis >= rank) break;
            const u64 index = offset % axes[axis][0];
            is_outside |= index < axes[axis][1] || index >= axes[axis][2];
            offset /= axes[axis][0];
        }
        return is_outside;
    }
};

struct Arguments {
    Scalar* origins[3];
    u64 count, taps;
    LoopNest<3> results;
    LoopNest<2> window;
    Margins margins;
};

KERNEL(const Arguments args) {
    wait_for_previous_kernel();
    const Index first = Index(blockIdx.x) * (THREADS * ITEMS) + threadIdx.x;
    Offsets<3> own[ITEMS];
    Scalar sums[ITEMS] = {};
#pragma unroll
    for (int i = 0; i < ITEMS; ++i)
        own[i] =
            args.results.offsets<DEPTHS[0]>(smaller<Index>(first + i * THREADS, args.count - 1));
    // The fastest loop over the taps needs no division.
    const Loop<2> row = args.window.loops[0];
#pragma unroll 1
    for (u32 start = 0; start < args.taps; start += row.len) {
        Offsets<2> term = args.window.offsets<DEPTHS[1]>(start);
#pragma unroll 4
        for (u32 step = 0; step < u32(row.len); ++step) {
#pragma unroll
            for (int i = 0; i < ITEMS; ++i) {
                const Scalar tap =
                    args.origins[TAPS][(SHARES_TAPS ? 0 : own[i].of[TAPS]) + term.of[TAPS]];
                sums[i] = multiply_add(args.origins[SIGNAL][own[i].of[SIGNAL] + term.of[SIGNAL]],
                                       conjugate_if<CONJUGATES[0]>(tap), sums[i]);
            }
            term.of[SIGNAL] += row.strides[SIGNAL], term.of[TAPS] += row.strides[TAPS];
        }
    }
#pragma unroll
    for (int i = 0; i < ITEMS; ++i)
        if (first + i * THREADS < args.count)
            args.origins[OUT][own[i].of[OUT]] = conjugate_if<CONJUGATES[1]>(sums[i]);

    // A zero of the padding makes NaN of a tap that is not finite, so such a sum is taken again.
#pragma unroll 1
    for (Index i = first; args.margins.rank > 0 && i < args.count && i < first + ITEMS * THREADS;
         i += THREADS) {
        const Offsets<3> result = args.results.offsets<DEPTHS[0]>(i);
        Scalar &out = args.origins[OUT][result.of[OUT]], sum = {};
        // The compiler takes `fabs(x) >= 0` to be true in f32, even for NaN.
        const Real re = real_part(out), im = imaginary_part(out);
        if (re == re && im == im) continue;
#pragma unroll 1
        for (u32 tap = 0; tap < args.taps; ++tap) {
            const Offsets<2> term = args.window.offsets<DEPTHS[1]>(tap);
            const i64 place = result.of[SIGNAL] + term.of[SIGNAL];
            if (args.margins.hold(place)) continue;
            sum = multiply_add(
                args.origins[SIGNAL][place],
                conjugate_if<CONJUGATES[0]>(args.origins[TAPS][result.of[TAPS] + term.of[TAPS]]),
                sum);
        }
        out = conjugate_if<CONJUGATES[1]>(sum);
    }
}
