// The systems of a launch, as in systems.rs.
//
// Parameters: the numbers of the operands; DEPTH, the loops over the batch; the LIMITS.

constexpr Real RANGE = LIMITS[0], SINGULAR_GROWTH = LIMITS[1], LARGEST_B = LIMITS[2],
               SHRINK = LIMITS[3];

struct Systems {
    void* origins[OPERANDS];
    Loop<OPERANDS> rows;
    // The launch takes `count` systems from `first` on.
    u64 first, count;
    u64 is_periodic;
    LoopNest<OPERANDS> batch;
};

// One of the systems.
struct System {
    const Systems& all;
    Offsets<OPERANDS> offsets;

    INLINE System(const Systems& systems, u64 number)
        : all(systems), offsets(systems.batch.offsets<DEPTH>(systems.first + number)) {}

    INLINE Scalar& at(int operand, u64 row) const {
        Scalar* const origin = static_cast<Scalar*>(all.origins[operand]);
        return origin[offsets.of[operand] + i64(row) * all.rows.strides[operand]];
    }

    INLINE u32& status() const {
        return static_cast<u32*>(all.origins[STATUS])[offsets.of[STATUS]];
    }
};
