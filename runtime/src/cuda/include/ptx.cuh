// What needs inline PTX or the real compiler, but for the tensor cores. Each has a plain C++ twin
// for other compilers, which says what it means.

#ifdef __CUDA_ARCH__

// The block's shared memory, whose size the kernel's `shared_bytes` gives.
template <typename T>
INLINE T* shared_memory() {
    // Swizzled tiles for the tensor cores need this alignment.
    extern __shared__ __align__(1024) Vector<u32, 4> shared_words[];
    return reinterpret_cast<T*>(shared_words);
}

// Reads a value that the kernel never writes and will not need again, sparing the caches.
template <typename T>
INLINE T load_once(const T* from) {
    // The compiler could move a read of constant memory above `wait_for_previous_kernel`.
    if constexpr (STARTS_EARLY) return *from;
    Bytes<sizeof(T)> value;
    auto& words = value.at;
    if constexpr (sizeof(T) == 2)
        asm("ld.global.cs.nc.u16 %0, [%1];" : "=h"(words[0]) : "l"(from));
    else if constexpr (sizeof(T) == 4)
        asm("ld.global.cs.nc.u32 %0, [%1];" : "=r"(words[0]) : "l"(from));
    else if constexpr (sizeof(T) == 8)
        asm("ld.global.cs.nc.v2.u32 {%0, %1}, [%2];" : "=r"(words[0]), "=r"(words[1]) : "l"(from));
    else
        asm("ld.global.cs.nc.v4.u32 {%0, %1, %2, %3}, [%4];"
            : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
            : "l"(from));
    return bit_cast<T>(value);
}

// Reads or writes a value that is the first to leave L2, so that other data can stay there.
template <typename T>
INLINE T load_streaming(const T* from) {
    if constexpr (sizeof(T) == 2) return bit_cast<T>(__ldcs(reinterpret_cast<const u16*>(from)));
    if constexpr (sizeof(T) == 4) return bit_cast<T>(__ldcs(reinterpret_cast<const u32*>(from)));
    if constexpr (sizeof(T) == 8) return bit_cast<T>(__ldcs(reinterpret_cast<const uint2*>(from)));
    if constexpr (sizeof(T) == 16) return bit_cast<T>(__ldcs(reinterpret_cast<const uint4*>(from)));
}

template <typename T>
INLINE void store_streaming(T* to, T value) {
    if constexpr (sizeof(T) == 2) __stcs(reinterpret_cast<u16*>(to), bit_cast<u16>(value));
    if constexpr (sizeof(T) == 4) __stcs(reinterpret_cast<u32*>(to), bit_cast<u32>(value));
    if constexpr (sizeof(T) == 8) __stcs(reinterpret_cast<uint2*>(to), bit_cast<uint2>(value));
    if constexpr (sizeof(T) == 16) __stcs(reinterpret_cast<uint4*>(to), bit_cast<uint4>(value));
}

// Reads a value that the kernel never writes, so that the read can move past any write.
INLINE u32 load_constant(const u32* from) {
    return __ldg(from);
}

INLINE Complex<f32> load_constant(const Complex<f32>* from) {
    const float2 value = __ldg(reinterpret_cast<const float2*>(from));
    return {value.x, value.y};
}

INLINE Complex<f64> load_constant(const Complex<f64>* from) {
    const double2 value = __ldg(reinterpret_cast<const double2*>(from));
    return {value.x, value.y};
}

// a / b, correctly rounded, where both and the result are far from the ends of the range, or a is
// 0. It is the compiler's division without the branch to its slow path, which nothing can overlap.
INLINE f32 quotient(f32 a, f32 b) {
    f32 inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
    inverse = fma(inverse, fma(-b, inverse, 1.0f), inverse);
    const f32 rough = a * inverse;
    return fma(inverse, fma(-b, rough, a), rough);
}

INLINE f64 quotient(f64 a, f64 b) {
    f64 inverse;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(b));
    inverse = __hiloint2double(__double2hiint(inverse), 1);
    const f64 error = fma(-b, inverse, 1.0);
    inverse = fma(inverse, fma(error, error, error), inverse);
    inverse = fma(inverse, fma(-b, inverse, 1.0), inverse);
    const f64 rough = a * inverse;
    return fma(inverse, fma(-b, rough, a), rough);
}

// Rounds to nearest, ties to even.
INLINE f16 narrow_to_f16(f32 wide) {
    f16 narrow;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(wide));
    return narrow;
}

INLINE f16 narrow_to_f16(f64 wide) {
    f16 narrow;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(narrow.bits) : "d"(wide));
    return narrow;
}

INLINE f32 widen(f16 narrow) {
    f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(narrow.bits));
    return wide;
}

#else

template <typename T>
INLINE T* shared_memory() {
    return static_cast<T*>(emulator::shared_memory());
}

template <typename T>
INLINE T load_once(const T* from) {
    return *from;
}

template <typename T>
INLINE T load_streaming(const T* from) {
    return *from;
}

template <typename T>
INLINE void store_streaming(T* to, T value) {
    *to = value;
}

template <typename T>
INLINE T load_constant(const T* from) {
    return *from;
}

template <typename T>
INLINE T quotient(T a, T b) {
    return a / b;
}

template <typename T>
INLINE f16 narrow_to_f16(T wide) {
    return {__builtin_bit_cast(u16, _Float16(wide))};
}

INLINE f32 widen(f16 narrow) {
    return __builtin_bit_cast(_Float16, narrow.bits);
}

#endif

// Waits until the stream's earlier work has ended, and lets the next kernel start. Before sm_90 the
// stream itself does the waiting.
INLINE void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// Starts to bring `count` values of global memory into L2. It is only a hint, which sm_90 and later
// take.
template <typename T>
INLINE void prefetch([[maybe_unused]] const T* from, [[maybe_unused]] u32 count) {
#if __CUDA_ARCH__ >= 900
    const u64 start = (u64(from) + 15) & ~15ull, end = u64(from + count) & ~15ull;
    if (start < end)
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(start),
                     "r"(u32(end - start)));
#endif
}

// Lets so many cycles pass. It only tunes the timing, so the emulator skips it.
INLINE void wait_cycles([[maybe_unused]] int cycles) {
#ifdef __CUDA_ARCH__
    for (const i64 start = clock64(); clock64() - start < cycles;) {
    }
#endif
}

// The largest value of the warp, in every lane.
INLINE u32 warp_max(u32 value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL_LANES, value);
#else
    for (int distance = 1; distance < WARP; distance *= 2)
        value = larger(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
#endif
}
