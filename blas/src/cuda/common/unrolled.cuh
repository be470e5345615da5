// A loop that is written out in full, whose body gets each index as a Constant.

template <int END, int FIRST = 0, typename Body>
INLINE void unrolled(const Body& body) {
    if constexpr (FIRST < END) {
        body(Constant<FIRST>{});
        unrolled<END, FIRST + 1>(body);
    }
}
