// The steps that need nothing but their arguments, as in cpu/interpreter/arithmetic.rs. The first
// template parameter of each is the type of its result.

// The Bits of a word, and the type in which its arithmetic cannot overflow.
template <typename B, typename A>
struct WordTraits {
    using Bits = B;
    using Arithmetic = A;
};
WordTraits<u32, u32> traits_of(i32), traits_of(u32);
WordTraits<u64, u64> traits_of(i64), traits_of(u64);
WordTraits<u32, f32> traits_of(f32);
WordTraits<u64, f64> traits_of(f64);

template <typename T>
using Bits = typename decltype(traits_of(T()))::Bits;
template <typename T>
using Arithmetic = typename decltype(traits_of(T()))::Arithmetic;

template <typename T>
constexpr bool IS_FLOAT = T(0.5) != 0;
template <typename T>
constexpr bool IS_SIGNED = T(-1) < T(1);
template <typename T>
constexpr int WIDTH = 8 * sizeof(T);

template <typename T>
INLINE T from_word(u64 word) {
    return bit_cast<T>(Bits<T>(word));
}

namespace steps {

template <typename T, typename From>
INLINE T reinterpret(From a) {
    return bit_cast<T>(a);
}

template <typename T, typename From>
INLINE T cast(From a) {
    if constexpr (IS_FLOAT<From> && !IS_FLOAT<T>) {
        constexpr T HIGHEST = ~Bits<T>(0) >> IS_SIGNED<T>, LOWEST = ~HIGHEST;
        // Where it is rounded, HIGHEST becomes the first value that is too large.
        return a >= From(HIGHEST) ? HIGHEST : a > From(LOWEST) ? T(a) : a == a ? LOWEST : 0;
    } else {
        return T(a);
    }
}

#define OPERATOR(name, symbol)                           \
    template <typename T>                                \
    INLINE T name(T a, T b) {                            \
        return Arithmetic<T>(a) symbol Arithmetic<T>(b); \
    }
OPERATOR(add, +)
OPERATOR(subtract, -)
OPERATOR(multiply, *)
OPERATOR(bit_and, &)
OPERATOR(bit_or, |)
OPERATOR(bit_xor, ^)

#define COMPARISON(name, symbol)         \
    template <typename Mask, typename T> \
    INLINE Mask name(T a, T b) {         \
        return a symbol b ? -1 : 0;      \
    }
COMPARISON(less, <)
COMPARISON(less_or_equal, <=)
COMPARISON(equal, ==)

#define FUNCTION(name, value) \
    template <typename T>     \
    INLINE T name(T x) {      \
        return value;         \
    }
FUNCTION(floor, ::floor(x))
FUNCTION(sqrt, ::sqrt(x))
FUNCTION(exp, exponential(x))
FUNCTION(ln, natural_log(x))
FUNCTION(sin, sin_cos(x).at[0])
FUNCTION(cos, sin_cos(x).at[1])

template <typename T>
INLINE T divide(T a, T b) {
    if constexpr (IS_FLOAT<T>)
        return a / b;
    else
        return b == 0 ? 0 : IS_SIGNED<T> && b == T(-1) ? subtract<T>(0, a) : a / b;
}

template <typename T>
INLINE T multiply_add(T a, T b, T c) {
    return fma(a, b, c);
}

template <typename T>
INLINE T remainder(T a, T b) {
    return fmod(a, b);
}

template <typename T>
INLINE T minimum(T a, T b) {
    if constexpr (IS_FLOAT<T>)
        return from_bits(to_bits(a < b ? a : b) | to_bits(b < a ? b : a));
    else
        return smaller(a, b);
}

template <typename T>
INLINE T maximum(T a, T b) {
    if constexpr (IS_FLOAT<T>)
        return -minimum(-a, -b);
    else
        return larger(a, b);
}

template <typename T, typename Mask>
INLINE T select(Mask mask, T yes, T no) {
    return mask < 0 ? yes : no;
}

template <typename T>
INLINE T shift_left(T a, T count) {
    return Bits<T>(a) << (count & (WIDTH<T> - 1));
}

template <typename T>
INLINE T shift_right(T a, T count) {
    return a >> (count & (WIDTH<T> - 1));
}

// Does to a word what `reverse` does to 32 bits.
template <typename T, typename Reverse>
INLINE T reversed(T a, Reverse reverse) {
    const u64 low = reverse(u32(a));
    return WIDTH<T> == 32 ? low : low << 32 | reverse(u32(u64(a) >> 32));
}

template <typename T>
INLINE T reverse_bits(T a) {
    return reversed(a, [](u32 x) { return __brev(x); });
}

template <typename T>
INLINE T swap_bytes(T a) {
    return reversed(
        a, [](u32 x) { return x << 24 | (x & 0xff00) << 8 | (x >> 8 & 0xff00) | x >> 24; });
}

// A polynomial by Horner's rule. The bits of its terms start with the constant one.
template <typename T, typename... Terms>
INLINE T series(T x, u64 first, Terms... later) {
    if constexpr (sizeof...(later) == 0)
        return from_word<T>(first);
    else
        return fma(series(x, later...), x, from_word<T>(first));
}

}  // namespace steps
