// A k-tile: STEPS of k of the rows of a, or of the columns of b, that a block's tile needs. Those
// rows or columns are its "lines". It is copied to shared memory asynchronously.
//
// Parameters: the MMA_UNIT that multiplies; STEPS; for each slot, the entries in one access
// (WIDTHS) and the distance between its rows in shared memory (PITCHES).

template <int SLOT, int LINES>
struct KTile {
    static constexpr bool ALONG_K = (SLOT == A) != BY_COLUMNS[SLOT];
    // The plain cores want the lines side by side, so their copies transpose.
    static constexpr bool KEPT_ALONG_K = ALONG_K && MMA_UNIT != CORES;
    // The tensor cores read 16-bit entries from swizzled tiles.
    static constexpr bool SWIZZLED = sizeof(In) == 2 && MMA_UNIT != CORES;
    static constexpr bool CONJUGATE = CONJUGATES[SLOT];
    static constexpr int WIDTH = WIDTHS[SLOT], PITCH = PITCHES[SLOT];
    static constexpr int ROWS = KEPT_ALONG_K ? LINES : STEPS, SIZE = ROWS * PITCH;

    // In the order of global memory, each thread copies one vector from every so many rows.
    static constexpr int INNER = ALONG_K ? STEPS : LINES, OUTER = ALONG_K ? LINES : STEPS;
    static constexpr int ROWS_AT_ONCE = THREADS / (INNER / WIDTH);
    static_assert(THREADS % (INNER / WIDTH) == 0, "a thread keeps to one place in each row");

    const In* next;
    i64 outer_stride, step_stride;
    int lines;

    INLINE static int place(int line, int step) {
        const int row = KEPT_ALONG_K ? line : step, column = KEPT_ALONG_K ? step : line;
        return SWIZZLED ? swizzled<ROWS>(row, column) : row * PITCH + column;
    }

    // The entry that is a constant number of lines and steps further on. Kept apart from the rest
    // of the address, they become part of the instruction.
    template <typename T>
    INLINE static T* at(T* k_tile, int line, int step, int more_lines, int more_steps) {
        if (SWIZZLED) return k_tile + place(line + more_lines, step + more_steps);
        return k_tile + place(line, step) + place(more_lines, more_steps);
    }

    INLINE static int inner() { return threadIdx.x % (INNER / WIDTH) * WIDTH; }
    INLINE static int outer() { return threadIdx.x / (INNER / WIDTH); }

    INLINE KTile(const In* origin, i64 line_stride, i64 step_stride, int lines)
        : outer_stride(ALONG_K ? line_stride : step_stride),
          step_stride(step_stride),
          lines(lines) {
        next = origin + outer() * outer_stride + inner() * (ALONG_K ? step_stride : line_stride);
    }

    // Starts on the next k-tile, which has so many `steps`. What does not exist is zero.
    INLINE void fetch(In* shared, int steps) {
        const int rows_left =
            inner() < (ALONG_K ? steps : lines) ? (ALONG_K ? lines : steps) - outer() : 0;
#pragma unroll
        for (int skipped = 0; skipped < OUTER; skipped += ROWS_AT_ONCE) {
            if (OUTER % ROWS_AT_ONCE != 0 && outer() + skipped >= OUTER) break;
            In* const to = ALONG_K ? at(shared, outer(), inner(), skipped, 0)
                                   : at(shared, inner(), outer(), 0, skipped);
            copy_async(reinterpret_cast<Vector<In, WIDTH>*>(to), next + skipped * outer_stride,
                       skipped < rows_left);
        }
        next += STEPS * step_stride;
    }
};

using KTileOfA = KTile<A, TILE[0]>;
using KTileOfB = KTile<B, TILE[1]>;
