// Where a fill's values go, and how they are made from their bits.
//
// Parameters: the Distribution; the Value; the DEPTH of the nest; Index.

constexpr int WORDS_PER_VALUE = sizeof(Word) / 4;

struct Output {
    Value* values;
    u64 count;
    RetryStream retry_stream;
    LoopNest<1> nest;
    union {
        Distribution own;
        SurvivalTable largest;
    } distribution;

    // Turns bits into values. `index_of(i)` is the number of value `i` within the fill.
    template <int N, typename IndexOf>
    INLINE Vector<Value, N> sample(Vector<Word, N> bits, const IndexOf& index_of) const {
        const auto inputs = prepared(distribution.own, bits);
        Vector<Value, N> values;
#pragma unroll
        for (int i = 0; i < N; ++i) {
            const u64 position = retry_stream.position + index_of(i) * WORDS_PER_VALUE;
            values.at[i] = Value(distribution.own(inputs.at[i], {retry_stream.key, position}));
        }
        return values;
    }

    INLINE void store(Index index, Value value) const {
        values[nest.offsets<DEPTH>(index).of[0]] = value;
    }
};
