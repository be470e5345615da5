// Turns the lists of calls that listing.rs makes into code. Each step runs for all of a thread's
// items before the next, so that their loads are in flight together.
//
// Parameters: EXPRESSION and STORES, the lists; the WORD_SIZES of the results; ITEMS, and
// EACH_ITEM, which calls the macro that suits their number.

constexpr int WORDS = sizeof(WORD_SIZES) / sizeof(int);

// The results at one point.
struct State {
    u64 words[WORDS];
};

template <typename Stored, typename T>
INLINE Stored narrowed(T word) {
    if constexpr (IS_FLOAT<T>) {
        Stored stored;
        store_rounded(&stored, word);
        return stored;
    } else {
        return Stored(word);
    }
}

// The word that a Stored value is loaded as.
template <typename Stored>
using WordOf = decltype(+widened(Stored()));

template <typename Stored, int PARTS>
INLINE Stored load(const Arguments& args, int operand, i64 offset, int part) {
    const auto element = args.origin<Vector<Stored, PARTS>>(operand)[offset];
    return element.at[part];
}

template <typename Stored, int PARTS>
INLINE void store(const Arguments& args, int operand, i64 offset, const u64* words) {
    Vector<Stored, PARTS> element;
#pragma unroll
    for (int part = 0; part < PARTS; ++part)
        element.at[part] = narrowed<Stored>(from_word<WordOf<Stored>>(words[part]));
    args.origin<Vector<Stored, PARTS>>(operand)[offset] = element;
}

// Unrolling thousands of loops takes the compiler minutes, so a single item gets none.
constexpr int item = 0;
#define ONE_ITEM()
#define ALL_ITEMS() _Pragma("unroll") for (int item = 0; item < COUNT; ++item)
#define VALUE(id) value_##id[item]
#define STEP(T, id, ...) \
    T value_##id[COUNT]; \
    EACH_ITEM VALUE(id) = __VA_ARGS__;

#define UNARY(name, T, id, a) STEP(T, id, steps::name<T>(VALUE(a)))
#define BINARY(name, T, id, a, b) STEP(T, id, steps::name<T>(VALUE(a), VALUE(b)))
#define TERNARY(name, T, id, a, b, c) STEP(T, id, steps::name<T>(VALUE(a), VALUE(b), VALUE(c)))
#define SERIES(T, id, x, ...) STEP(T, id, steps::series(VALUE(x), __VA_ARGS__))
#define NARROW(T, Stored, id, a) STEP(T, id, widened(narrowed<Stored>(VALUE(a))))
#define LITERAL(T, id, bits) STEP(T, id, from_word<T>(bits))
#define SCALAR(T, id, index) STEP(T, id, from_word<T>(args.word(index)))
#define STATE(T, id, word) STEP(T, id, from_word<T>(states[word / WORDS].words[word % WORDS]))
#define OFFSET(id, operand) STEP(i64, id, args.offset(operand, points[item]))
#define LOAD(T, Stored, id, PARTS, operand, part) \
    STEP(T, id,                                   \
         widened(load<Stored, PARTS>(args, operand, args.offset(operand, points[item]), part)))
#define LOOKUP(T, Stored, id, place, PARTS, operand, part) \
    STEP(T, id,                                            \
         widened(load<Stored, PARTS>(args, operand, entry(args, operand, VALUE(place)), part)))
#define RESULT(word, id) EACH_ITEM results[item].words[word] = to_word(VALUE(id));
#define STORE(Stored, PARTS, operand, word)                                              \
    store<Stored, PARTS>(args, operand,                                                  \
                         args.offset(operand, point) + chunk * args.own_stride(operand), \
                         state.words + word);

template <typename T>
INLINE u64 to_word(T value) {
    return bit_cast<Bits<T>>(value);
}

INLINE i64 entry(const Arguments& args, int table, u64 place) {
    return i64(smaller(place, args.last_entry(table))) * args.own_stride(table);
}

// Runs the program for the points of a `line` from `first` on, `step` apart. Points beyond `end`
// repeat the last one, which spares the loads a branch.
INLINE void evaluate(const Arguments& args, Point line, Index first, int step, Index end,
                     Point (&points)[ITEMS], State (&results)[ITEMS]) {
    constexpr int COUNT = ITEMS;
    EACH_ITEM points[item] = args.along(line, smaller<Index>(first + item * step, end - 1));
    EXPRESSION
}

INLINE void store(const Arguments& args, Point point, i64 chunk, State state) {
    STORES
}
