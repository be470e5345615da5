// Where a fill's values go, and how they are made from their bits.
//
// Parameters: the Law; the Value; the DEPTH of the nest; Index.

constexpr int WORDS_PER_VALUE = sizeof(Word) / 4;

struct Output {
    Value* values;
    u64 count;
    Retries retries;
    LoopNest<1> nest;
    union {
        Law law;
        Table largest_law;
    };

    // Of the values whose numbers `index_of` gives.
    template <int N, typename IndexOf>
    INLINE Vector<Value, N> sample(Vector<Word, N> bits, const IndexOf& index_of) const {
        const auto inputs = prepared(law, bits);
        Vector<Value, N> values;
#pragma unroll
        for (int i = 0; i < N; ++i) {
            const u64 position = retries.position + index_of(i) * WORDS_PER_VALUE;
            values.at[i] = Value(law(inputs.at[i], {retries.key, position}));
        }
        return values;
    }

    INLINE void store(Index index, Value value) const {
        values[nest.offsets<DEPTH>(index).of[0]] = value;
    }
};
