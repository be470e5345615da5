// The arguments of a phase, and how it finds a line in the caller's arrays.
//
// Parameters: the stored types From and To; UNIT_STRIDES, PAIRED and STREAMED, for each operand;
// WEIGHTED, the step whose input is multiplied by the weights; DEPTH, the number of loops over the
// batch; Index.

constexpr int TO = 0, FROM = 1, WEIGHTS = 2;

struct Arguments {
    To* to;
    From* from;
    Value* weights;
    f64 weight_sign;  // -1 to conjugate the weights, and else 1.
    u64 items;        // The number of lines, or of planes.
    u64 first;        // The block's first line, plane or subsequence, which it fills in itself.
    u64 lookahead;    // A block prefetches the lines so many after its own, unless this is 0.
    Loop<3> axes[2];  // The axis of each step.
    StepArguments steps[2];
    TileTables tiles[2];
    // The fields from here to `neighbours` are only for four_step.cuh.
    Value* work;
    const Value* four_step_twiddles;
    const Value* chirp;
    const Value* bluestein_weights;
    u64 neighbours;
    LoopNest<3> batch;

    // The line of `item` along the axis of STEP. In a plane, `cross` is its index on the other
    // axis.
    template <int STEP, int OPERAND, typename Stored>
    INLINE auto line(Stored* origin, Index item, int cross) const {
        constexpr bool UNIT_STRIDE = UNIT_STRIDES[OPERAND], IS_PAIRED = PAIRED[OPERAND],
                       IS_STREAMED = STREAMED[OPERAND];
        const i64 offset = batch.offsets<DEPTH>(smaller(item, Index(items - 1))).of[OPERAND];
        return Line<Stored, IS_PAIRED, IS_STREAMED>{
            origin + offset + cross * axes[1 - STEP].strides[OPERAND],
            UNIT_STRIDE ? 1 : axes[STEP].strides[OPERAND], item < items};
    }

    // Returns `input`, multiplied by the weights if STEP is the weighted one.
    template <int STEP, typename Input>
    INLINE auto weighted(Input input, Index item, int cross) const {
        if constexpr (STEP == WEIGHTED)
            return Weighted<Input>{input, line<STEP, WEIGHTS>(weights, item, cross),
                                   Real(weight_sign)};
        else
            return input;
    }
};
