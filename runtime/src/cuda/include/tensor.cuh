// Asynchronous copies and tensor cores. Each has a plain C++ twin, which says what it means, for
// other compilers and for GPUs that lack the instruction.
//
// In the fragments of a product, lane 4g + t of a warp has the sums of rows g and g + 8 and of
// columns 2t and 2t + 1, in row-major order.

#ifdef __CUDA_ARCH__
#define ARCHITECTURE __CUDA_ARCH__

INLINE u32 shared_address(const void* pointer) {
    return u32(__cvta_generic_to_shared(pointer));
}
#else
#define ARCHITECTURE 0
#endif

// Starts copying a vector from global to shared memory, or zeros if it does not `exist`.
template <typename T, int N>
INLINE void copy_async(Vector<T, N>* to, const T* from, bool exists) {
#if ARCHITECTURE >= 800
#define COPY_ASYNC(CACHE)                                                                       \
    asm volatile("{ .reg .pred absent; setp.eq.u32 absent, %3, 0; cp.async." CACHE              \
                 ".shared.global.L2::128B [%0], [%1], %2, absent; }" ::"r"(shared_address(to)), \
                 "l"(from), "n"(sizeof(*to)), "r"(u32(exists))                                  \
                 : "memory")
    if constexpr (sizeof(*to) == 16)
        COPY_ASYNC("cg");
    else if constexpr (sizeof(*to) >= 4)
        COPY_ASYNC("ca");
    else
#endif
        *to = exists ? *reinterpret_cast<const Vector<T, N>*>(from) : Vector<T, N>{};
}

// Makes a group of the copies that this thread has started since the last one.
INLINE void commit_copies() {
#if ARCHITECTURE >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until at most PENDING of this thread's groups are under way.
template <int PENDING>
INLINE void await_copies() {
#if ARCHITECTURE >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

// sums += a b, of 16 x 8 x 8. Lane 4g + t has the rows g and g + 8 of a at step t and then at step
// t + 4, and column g of b at those steps.
INLINE void mma(f64 (&sums)[4], const f64 (&a)[4], const f64 (&b)[2]) {
#if ARCHITECTURE >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, "
        "%9}, {%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#elif ARCHITECTURE >= 800
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(sums[i % 2 * 2]), "+d"(sums[i % 2 * 2 + 1])
            : "d"(a[i]), "d"(b[i / 2]));
    }
#else
    const int g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
#pragma unroll
    for (int k = 0; k < 8; ++k) {
        f64 rows[2], columns[2];
        for (int i = 0; i < 2; ++i) {
            rows[i] = __shfl_sync(ALL_LANES, a[k / 4 * 2 + i], 4 * g + k % 4);
            columns[i] = __shfl_sync(ALL_LANES, b[k / 4], 4 * (2 * t + i) + k % 4);
        }
        for (int i = 0; i < 4; ++i) sums[i] += rows[i / 2] * columns[i % 2];
    }
#endif
}

template <typename Half>
constexpr bool IS_BF16 = false;
template <>
constexpr bool IS_BF16<bf16> = true;

// sums += a b, of 16 x 8 x 16, with two steps of f16 or bf16 in each word.
template <typename Half>
INLINE void mma(f32 (&sums)[4], const u32 (&a)[4], const u32 (&b)[2]) {
#if ARCHITECTURE >= 800
#define MMA(TYPE)                                                              \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." TYPE "." TYPE                 \
        ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
    if constexpr (IS_BF16<Half>)
        MMA("bf16");
    else
        MMA("f16");
#else
#if ARCHITECTURE >= 750
    if constexpr (!IS_BF16<Half>) {
#pragma unroll
        for (int i = 0; i < 2; ++i) {
            asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, "
                "{%6}, {%0, %1, %2, %3};"
                : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(b[i]));
        }
        return;
    }
#endif
    const int g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
#pragma unroll
    for (int k = 0; k < 8; ++k) {
        Vector<Half, 2> rows[2], columns[2];
        for (int i = 0; i < 2; ++i) {
            rows[i] =
                bit_cast<Vector<Half, 2> >(__shfl_sync(ALL_LANES, a[k / 4 * 2 + i], 4 * g + k % 4));
            columns[i] = bit_cast<Vector<Half, 2> >(
                __shfl_sync(ALL_LANES, b[k / 4], 4 * (2 * t + i) + k % 4));
        }
        for (int i = 0; i < 8; ++i)
            sums[i / 2] += widened(rows[i / 4].at[i % 2]) * widened(columns[i / 2 % 2].at[i % 2]);
    }
#endif
}

// Reads four 8 x 8 squares of 16-bit entries from shared memory. Lane 8q + r names row r of square
// q. Lane 4g + t gets entries 2t and 2t + 1 of row g of each square, or of its transpose.
template <bool TRANSPOSED>
INLINE void load_squares(u32 (&words)[4], const void* row) {
#if ARCHITECTURE >= 750
#define LOAD_SQUARES(ORDER)                                                                  \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" ORDER ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])            \
                 : "r"(shared_address(row))                                                  \
                 : "memory")
    if constexpr (TRANSPOSED)
        LOAD_SQUARES(".trans");
    else
        LOAD_SQUARES("");
#else
    const int g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
    for (int q = 0; q < 4; ++q) {
        const auto entry = [&](int r, int c) {
            return u32(static_cast<const u16*>(__shfl_sync(ALL_LANES, row, 8 * q + r))[c]);
        };
        words[q] = TRANSPOSED ? entry(2 * t, g) : entry(g, 2 * t);
        words[q] |= (TRANSPOSED ? entry(2 * t + 1, g) : entry(g, 2 * t + 1)) << 16;
    }
#endif
}

// Where entry `inner` of row `outer` lies in a swizzled tile of 16-bit entries. The tile is a
// series of bands, each of ROWS rows of 64 entries. Eight rows hold any vector in different banks.
template <int ROWS>
INLINE constexpr int swizzled(int outer, int inner) {
    return (inner / 64 * ROWS + outer) * 64 + (inner % 64 ^ outer % 8 * 8);
}

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)

#define SUMS_8(I)                                                                                 \
    "+f"(sums[I][0]), "+f"(sums[I][1]), "+f"(sums[I][2]), "+f"(sums[I][3]), "+f"(sums[I + 1][0]), \
        "+f"(sums[I + 1][1]), "+f"(sums[I + 1][2]), "+f"(sums[I + 1][3])
#define SUMS_32(I) SUMS_8(I), SUMS_8(I + 2), SUMS_8(I + 4), SUMS_8(I + 6)
#define SUMS_64 SUMS_32(0), SUMS_32(8)
#define SUMS_128 SUMS_64, SUMS_32(16), SUMS_32(24)
#define NAMES_64                                                                            \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, " \
    "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, " \
    "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, " \
    "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63 "
#define NAMES_128                                                                           \
    NAMES_64                                                                                \
    ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, "    \
    "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, " \
    "%97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, "     \
    "%111, %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, "  \
    "%125, %126, %127 "
// The operands after the sums are the two descriptors, whether it adds, and whether it transposes.
#define WARPGROUP_MMA(TYPE, COLUMNS, COUNT, FACTORS, ADDS, TRANSPOSES)                           \
    asm volatile("{ .reg .pred adds; setp.ne.u32 adds, " ADDS                                    \
                 ", 0; "                                                                         \
                 "wgmma.mma_async.sync.aligned.m64n" #COLUMNS "k16.f32." TYPE "." TYPE           \
                 " {" NAMES_##COUNT "}, " FACTORS ", adds, 1, 1, " TRANSPOSES "; }"              \
                 : SUMS_##COUNT                                                                  \
                 : "l"(descriptor(a + step * (A_ALONG_K ? 1 : 64))),                             \
                   "l"(descriptor(b + step * (B_ALONG_K ? 1 : 64))), "r"(u32(adds || step > 0)), \
                   "n"(int(!A_ALONG_K)), "n"(int(!B_ALONG_K)))
#define WARPGROUP_MMA_OF(TYPE)                                             \
    if constexpr (ACROSS == 32)                                            \
        WARPGROUP_MMA(TYPE, 256, 128, "%128, %129", "%130", "%131, %132"); \
    else                                                                   \
        WARPGROUP_MMA(TYPE, 128, 64, "%64, %65", "%66", "%67, %68")

// Keeps the compiler from moving its own accesses to the sums past this point.
template <int ACROSS>
INLINE void pin(f32 (&sums)[ACROSS][4]) {
#pragma unroll
    for (int i = 0; i < 4 * ACROSS; ++i) asm volatile("" : "+f"(sums[i / 4][i % 4])::"memory");
}

// Its fields, in units of 16 bytes: the start, the size of a band and that of eight rows. The last
// one names the swizzle.
INLINE u64 descriptor(const void* tile) {
    return shared_address(tile) % (1 << 18) / 16 | 512ull << 16 | 64ull << 32 | 1ull << 62;
}

template <bool A_ALONG_K, bool B_ALONG_K, typename Half, int ACROSS>
INLINE void start_warpgroup_mma(f32 (&sums)[ACROSS][4], const Half* a, const Half* b,
                                bool adds = true) {
    pin(sums);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int step = 0; step < 64; step += 16) {
        if constexpr (IS_BF16<Half>) {
            WARPGROUP_MMA_OF("bf16");
        } else {
            WARPGROUP_MMA_OF("f16");
        }
    }
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int PENDING, int ACROSS>
INLINE void await_warpgroup_mma(f32 (&sums)[ACROSS][4]) {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
    pin(sums);
}

INLINE void fence_async_proxy() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

#else

// Four warps start on sums += a b, or unless it `adds` on sums = a b, each for 16 of the 64 rows.
// There are 128 or 256 columns, and 64 steps. The factors are swizzled tiles in shared memory,
// whose rows either run along k or are its steps.
template <bool A_ALONG_K, bool B_ALONG_K, typename Half, int ACROSS>
INLINE void start_warpgroup_mma(f32 (&sums)[ACROSS][4], const Half* a, const Half* b,
                                bool adds = true) {
    for (int i = 0; i < 4 * ACROSS && !adds; ++i) sums[i / 4][i % 4] = 0;
    const int top = threadIdx.x / WARP % 4 * 16 + threadIdx.x % WARP / 4,
              left = threadIdx.x % 4 * 2;
    for (int k = 0; k < 64; ++k) {
        for (int i = 0; i < 4 * ACROSS; ++i) {
            const int row = top + i / 2 % 2 * 8, column = left + i / 4 * 8 + i % 2;
            sums[i / 4][i % 4] +=
                widened(a[A_ALONG_K ? swizzled<64>(row, k) : swizzled<64>(k, row)]) *
                widened(b[B_ALONG_K ? swizzled<64>(column, k) : swizzled<64>(k, column)]);
        }
    }
}

// Waits until at most PENDING of those products are under way.
template <int PENDING, int ACROSS>
INLINE void await_warpgroup_mma(f32 (&)[ACROSS][4]) {}

// Orders this thread's accesses to shared memory before those of such products and of the tensor
// memory accelerator, which take another path to it.
INLINE void fence_async_proxy() {}

#endif
