// Types and helpers that every kernel sees. Element types have their Rust names.

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

struct f16 {
    u16 bits;
};

struct bf16 {
    u16 bits;
};

template <typename T>
struct alignas(2 * sizeof(T)) Complex {
    T re, im;
};

// N values that move in one aligned access.
template <typename T, int N>
struct alignas(N * sizeof(T)) Vector {
    T at[N];
};

// An element that is only moved, held in the widest words that make it up.
template <int SIZE>
struct Bytes : Vector<u32, SIZE / 4> {};
template <>
struct Bytes<2> : Vector<u16, 1> {};
template <>
struct Bytes<1> : Vector<u8, 1> {};

constexpr int WARP = 32;
constexpr u32 ALL_LANES = 0xffffffff;

#define INLINE __device__ __forceinline__

#if CLUSTER > 1 && defined(__CUDA_ARCH__)
#define CLUSTER_DIMS __cluster_dims__(CLUSTER, 1, 1)
#else
#define CLUSTER_DIMS
#endif

// The entry point. The runtime supplies its name, THREADS, MIN_BLOCKS and CLUSTER.
#define KERNEL                                                                     \
    extern "C" __global__ void CLUSTER_DIMS __launch_bounds__(THREADS, MIN_BLOCKS) \
    KERNEL_NAME

template <typename T>
INLINE constexpr T ceil_div(T count, int unit) {
    return (count + unit - 1) / unit;
}

template <typename T>
INLINE constexpr T smaller(T a, T b) {
    return b < a ? b : a;
}

template <typename T>
INLINE constexpr T larger(T a, T b) {
    return a < b ? b : a;
}

template <typename To, typename From>
INLINE To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From), "only the type changes");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// Every lane gets the value of the one that it names.
template <typename T>
INLINE T shuffle(T value, int lane) {
    struct Words {
        u32 at[sizeof(T) / 4];
    } words = bit_cast<Words>(value);
#pragma unroll
    for (u32& word : words.at) word = __shfl_sync(ALL_LANES, word, lane);
    return bit_cast<T>(words);
}

// Every lane gets the value of the lane whose number differs by the bits of `distance`.
template <typename T>
INLINE T shuffle_xor(T value, int distance) {
    struct Words {
        u32 at[sizeof(T) / 4];
    } words = bit_cast<Words>(value);
#pragma unroll
    for (u32& word : words.at) word = __shfl_xor_sync(ALL_LANES, word, distance);
    return bit_cast<T>(words);
}
