// The lines of a sort, and what it writes for them.
//
// Parameters: the GOAL; the numbers of the operands; the VALUE_SIZE; whether each line IS_DENSE in
// all of them; DEPTH; Index.

constexpr bool HAS_POSITIONS = GOAL != KEYS;

struct Arguments {
    u8* origins[4];
    Loop<4> line;
    LoopNest<4> batch;
    // The launch has so many lines, from the first on.
    u64 first, lines;
    // The bitonic sort pads a line to so many bits.
    u64 line_bits;
    // The rest is for the radix sort, whose digits.cuh describes the workspace.
    u64 pass, passes;
    Bits* keys;
    void* positions;
    u64* counters;
};

// Only a goal that has positions can tell tied keys apart.
INLINE Key sorting_key(Bits bits) {
    return HAS_POSITIONS ? tying_key_of(bits) : key_of(bits);
}

struct Line {
    const Arguments& args;
    Offsets<4> offsets;

    INLINE Line(const Arguments& args, Index number)
        : args(args), offsets(args.batch.offsets<DEPTH>(Index(args.first) + number)) {}

    INLINE i64 stride(int operand) const { return IS_DENSE ? 1 : args.line.strides[operand]; }

    template <typename T>
    INLINE T& at(int operand, Index index) const {
        return reinterpret_cast<T*>(
            args.origins[operand])[offsets.of[operand] + i64(index) * stride(operand)];
    }

    // Writes the results at `index` for the key that was at `position`.
    INLINE void write_key(Index index, Bits bits) const {
        if (GOAL != POSITIONS) at<Bits>(OUT, index) = bits;
    }

    INLINE void write_position(Index index, Index position) const {
        using Value = Bytes<VALUE_SIZE>;
        if (GOAL == POSITIONS) at<i64>(OUT, index) = position;
        if (GOAL == KEYS_AND_POSITIONS) at<i64>(MOVED, index) = position;
        if (GOAL == PAIRS) at<Value>(MOVED, index) = at<Value>(VALUES, position);
    }
};
