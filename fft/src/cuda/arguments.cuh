// The arguments of both kernels, and the lines of the caller's arrays.
//
// Parameters: the stored types From and To; for each operand UNIT_STRIDES and PAIRED; the WEIGHTED
// stage; DEPTH of the batch; Index.

constexpr int TO = 0, FROM = 1, WEIGHTS = 2;

struct Arguments {
    To* to;
    From* from;
    Value* weights;
    f64 weight_sign;
    u64 items;  // Lines, or planes.
    Loop<3> axes[2];
    StepArguments steps[2];
    TileTables tiles[2];
    // Only for long lines.
    Value* work;
    const Value* twist;
    const Value* chirp;
    const Value* chirp_weights;
    u64 neighbours;
    LoopNest<3> batch;

    // A line of an item along the axis of STAGE. In a plane, it is at `cross` on the other axis.
    template <int STAGE, int OPERAND, typename Stored>
    INLINE auto line(Stored* origin, Index item, int cross) const {
        constexpr bool UNIT_STRIDE = UNIT_STRIDES[OPERAND], IS_PAIRED = PAIRED[OPERAND];
        const i64 offset = batch.offsets<DEPTH>(smaller(item, Index(items - 1))).of[OPERAND];
        return Line<Stored, IS_PAIRED>{origin + offset + cross * axes[1 - STAGE].strides[OPERAND],
                                       UNIT_STRIDE ? 1 : axes[STAGE].strides[OPERAND],
                                       item < items};
    }

    // `input`, times the weights if this is their stage.
    template <int STAGE, typename Input>
    INLINE auto weighted(Input input, Index item, int cross) const {
        if constexpr (STAGE == WEIGHTED)
            return Weighted<Input>{input, line<STAGE, WEIGHTS>(weights, item, cross),
                                   Real(weight_sign)};
        else
            return input;
    }
};
