// What changes from call to call, laid out as in arguments.rs.
//
// Parameters: the number of SCALARS; the LINE_LOOPS along a line, and the BATCH_LOOPS over the
// lines; whether the list of words SPILLS, or has INLINE_WORDS; the HEAD_WORDS before
// an operand's strides; Index.

constexpr int LOOPS = LINE_LOOPS + BATCH_LOOPS;

// The step of each loop.
struct Point {
    Index steps[LOOPS];
};

struct Header {
    u64 lines, len, chunk, chunks, group_bits;
    const u64* spilled;
    u32* counter;
    void* partials;
};

struct Arguments : Header {
    u64 words[INLINE_WORDS];

    INLINE u64 word(int index) const {
        if constexpr (SPILLS)
            return spilled[index];
        else
            return words[index];
    }

    INLINE u64 field(int operand, int index) const {
        return word(SCALARS + LOOPS + operand * (HEAD_WORDS + LOOPS) + index);
    }

    template <typename T>
    INLINE T* origin(int operand) const {
        return reinterpret_cast<T*>(field(operand, 0));
    }

    // The stride from chunk to chunk, or from entry to entry of a table.
    INLINE i64 own_stride(int operand) const { return field(operand, 1); }

    INLINE u64 last_entry(int operand) const { return field(operand, 2); }

    // Moves `point` to number `index` among the loops from FIRST up to END.
    template <int FIRST, int END>
    INLINE Point moved(Point point, Index index) const {
#pragma unroll
        for (int loop = FIRST; loop < END; ++loop) {
            const Index len = Index(word(SCALARS + loop)), outer = loop + 1 < END ? index / len : 0;
            point.steps[loop] = index - outer * len;
            index = outer;
        }
        return point;
    }

    INLINE Point start_of(Index line) const { return moved<LINE_LOOPS, LOOPS>({}, line); }

    INLINE Point along(Point line, Index index) const { return moved<0, LINE_LOOPS>(line, index); }

    // The slowest loops come first, so that their sum is found once.
    INLINE i64 offset(int operand, Point point) const {
        i64 offset = 0;
#pragma unroll
        for (int loop = LOOPS - 1; loop >= 0; --loop)
            offset += i64(point.steps[loop]) * i64(field(operand, HEAD_WORDS + loop));
        return offset;
    }
};
