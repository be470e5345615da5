// FFTW's interface in one precision, against the sums that its manual defines.
//
// With the argument `original` it runs on FFTW itself, which checks these tests and our header.

#include <fftw3.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <limits>
#include <random>
#include <string>
#include <thread>
#include <vector>

#ifdef SINGLE
using Real = float;
#define X(name) fftwf_##name
#else
using Real = double;
#define X(name) fftw_##name
#endif

#define CHECK(condition) \
    if (!(condition)) printf("line %d: %s\n", __LINE__, #condition), exit(1)

using Exact = std::complex<long double>;
using Lens = std::vector<int>;
// The values of a batch of transforms, in row-major order.
using Values = std::vector<Exact>;

const long double PI = acosl(-1);
// In the lists of kinds, these stand for the complex transforms.
const int FORWARD = -1, BACKWARD = -2;
bool is_original;

// The weight of input j in output k of a transform of n points.
Exact weight(int kind, int n, int j, int k) {
    const long double angle = 2 * PI * (j * k % n) / n, twice = j == 0 ? 1 : 2;
    switch (kind) {
        case FORWARD:
            return std::polar(1.0L, -angle);
        case BACKWARD:
            return std::polar(1.0L, angle);
        case FFTW_R2HC:
            return 2 * k <= n ? cosl(angle) : sinl(angle);
        case FFTW_HC2R:
            return 2 * j == n ? cosl(angle) : twice * (2 * j < n ? cosl(angle) : sinl(angle));
        case FFTW_DHT:
            return cosl(angle) + sinl(angle);
        case FFTW_REDFT00:
            return (j == n - 1 ? 1 : twice) * cosl(PI * j * k / (n - 1));
        case FFTW_REDFT01:
            return twice * cosl(PI * j * (k + 0.5L) / n);
        case FFTW_REDFT10:
            return 2 * cosl(PI * (j + 0.5L) * k / n);
        case FFTW_REDFT11:
            return 2 * cosl(PI * (j + 0.5L) * (k + 0.5L) / n);
        case FFTW_RODFT00:
            return 2 * sinl(PI * (j + 1) * (k + 1) / (n + 1));
        case FFTW_RODFT01:
            return (j == n - 1 ? 1 : 2) * sinl(PI * (j + 1) * (k + 0.5L) / n);
        case FFTW_RODFT10:
            return 2 * sinl(PI * (j + 0.5L) * (k + 1) / n);
        default:
            return 2 * sinl(PI * (j + 0.5L) * (k + 0.5L) / n);
    }
}

Values transformed(Values x, const Lens& lens, const Lens& kinds) {
    size_t stride = 1;
    for (int axis = lens.size(); axis-- > 0; stride *= lens[axis]) {
        const int n = lens[axis];
        Values y(x.size());
        for (size_t at = 0; at < x.size(); ++at)
            for (int j = 0, k = at / stride % n; j < n; ++j)
                y[at] += weight(kinds[axis], n, j, k) * x[at - k * stride + j * stride];
        x = y;
    }
    return x;
}

Values drawn(size_t count, bool is_complex) {
    thread_local std::mt19937 random(1);
    std::uniform_real_distribution<Real> unit(-1, 1);
    Values x(count);
    for (Exact& value : x) value = {unit(random), is_complex ? unit(random) : 0};
    return x;
}

// The points that a real transform keeps of each line of n.
Values halved(const Values& x, int n) {
    Values kept;
    for (size_t at = 0; at < x.size(); ++at)
        if (2 * (at % n) <= size_t(n)) kept.push_back(x[at]);
    return kept;
}

// Where a test's values lie. Strides count reals, and a real array has no `im`.
struct Strided {
    Real *re, *im;
    Lens lens, strides;

    long offset(size_t at) const {
        long sum = 0;
        for (int axis = lens.size(); axis-- > 0; at /= lens[axis])
            sum += long(at % lens[axis]) * strides[axis];
        return sum;
    }

    void put(const Values& x) const {
        for (size_t at = 0; at < x.size(); ++at) {
            re[offset(at)] = x[at].real();
            if (im) im[offset(at)] = x[at].imag();
        }
    }

    bool has(const Values& x, long double scale = 1) const {
        long double errors = 0, squares = 0;
        for (size_t at = 0; at < x.size(); ++at) {
            errors += std::norm(Exact(re[offset(at)], im ? im[offset(at)] : 0) - scale * x[at]);
            squares += std::norm(scale * x[at]);
        }
        return sqrtl(errors) <= 4 * std::numeric_limits<Real>::epsilon() * sqrtl(squares);
    }
};

// Two arrays with room on both sides.
struct Memory {
    std::vector<Real> all = std::vector<Real>(1 << 14);
    Real *a = &all[1 << 12], *b = &all[3 << 12];
};

X(complex) * pairs(Real* reals) {
    return reinterpret_cast<X(complex)*>(reals);
}

// Runs a plan once, from `x` in the input, and tells whether the output then has `y`.
bool maps(X(plan) plan, const Strided& input, const Values& x, const Strided& output,
          const Values& y, long double scale = 1) {
    if (!plan) return false;
    input.put(x);
    X(execute)(plan);
    X(destroy_plan)(plan);
    return output.has(y, scale);
}

// Row-major strides, for entries of so many reals in lines of `pitch` entries.
Lens dense(const Lens& lens, int size, int pitch) {
    Lens strides(lens.size());
    for (int axis = lens.size(); axis-- > 0;
         size *= axis + 1 == int(lens.size()) ? pitch : lens[axis])
        strides[axis] = size;
    return strides;
}

void basic(const Lens& lens, bool is_in_place) {
    Memory memory;
    Real *a = memory.a, *b = is_in_place ? a : memory.b;
    const int rank = lens.size(), n = lens.back(), half = n / 2 + 1, *l = lens.data();
    size_t count = 1;
    for (int len : lens) count *= len;
    const unsigned flags = FFTW_ESTIMATE;

    const Strided from{a, a + 1, lens, dense(lens, 2, n)}, to{b, b + 1, lens, from.strides};
    const Values z = drawn(count, true);
    for (int sign : {FFTW_FORWARD, FFTW_BACKWARD}) {
        const X(plan) plan = rank == 1   ? X(plan_dft_1d)(n, pairs(a), pairs(b), sign, flags)
                             : rank == 2 ? X(plan_dft_2d)(l[0], n, pairs(a), pairs(b), sign, flags)
                             : rank == 3
                                 ? X(plan_dft_3d)(l[0], l[1], n, pairs(a), pairs(b), sign, flags)
                                 : X(plan_dft)(rank, l, pairs(a), pairs(b), sign, flags);
        CHECK(maps(plan, from, z, to,
                   transformed(z, lens, Lens(rank, sign < 0 ? FORWARD : BACKWARD))));
    }

    Lens kept = lens;
    kept.back() = half;
    const Strided signal{a, nullptr, lens, dense(lens, 1, is_in_place ? 2 * half : n)},
        spectrum{b, b + 1, kept, dense(kept, 2, half)};
    const Values x = drawn(count, false), y = halved(transformed(x, lens, Lens(rank, FORWARD)), n);
    const X(plan) forward = rank == 1   ? X(plan_dft_r2c_1d)(n, a, pairs(b), flags)
                            : rank == 2 ? X(plan_dft_r2c_2d)(l[0], n, a, pairs(b), flags)
                            : rank == 3 ? X(plan_dft_r2c_3d)(l[0], l[1], n, a, pairs(b), flags)
                                        : X(plan_dft_r2c)(rank, l, a, pairs(b), flags);
    CHECK(maps(forward, signal, x, spectrum, y));
    const X(plan) inverse = rank == 1   ? X(plan_dft_c2r_1d)(n, pairs(b), a, flags)
                            : rank == 2 ? X(plan_dft_c2r_2d)(l[0], n, pairs(b), a, flags)
                            : rank == 3 ? X(plan_dft_c2r_3d)(l[0], l[1], n, pairs(b), a, flags)
                                        : X(plan_dft_c2r)(rank, l, pairs(b), a, flags);
    CHECK(maps(inverse, spectrum, y, signal, x, count));

    // Each kind comes along each axis, beside itself and beside others.
    const Strided reals{a, nullptr, lens, dense(lens, 1, n)},
        results{b, nullptr, lens, reals.strides};
    for (int turn = 0; turn < 22; ++turn) {
        Lens numbers;
        std::vector<X(r2r_kind)> k;
        for (int axis = 0; axis < rank; ++axis) {
            const int kind = (turn + turn / 11 * 4 * axis) % 11;
            numbers.push_back(kind == FFTW_REDFT00 && l[axis] == 1 ? FFTW_DHT : kind);
            k.push_back(X(r2r_kind)(numbers.back()));
        }
        const X(plan) plan = rank == 1   ? X(plan_r2r_1d)(n, a, b, k[0], flags)
                             : rank == 2 ? X(plan_r2r_2d)(l[0], n, a, b, k[0], k[1], flags)
                             : rank == 3
                                 ? X(plan_r2r_3d)(l[0], l[1], n, a, b, k[0], k[1], k[2], flags)
                                 : X(plan_r2r)(rank, l, a, b, k.data(), flags);
        CHECK(maps(plan, reals, x, results, transformed(x, lens, numbers)));
    }
}

void advanced() {
    Memory memory;
    Real *a = memory.a, *b = memory.b;
    const unsigned flags = FFTW_MEASURE;
    // Down the columns of 24 x 9, in place.
    const int n = 24;
    const Strided columns{a, a + 1, {9, 24}, {2, 18}};
    const Values z = drawn(216, true);
    CHECK(maps(X(plan_many_dft)(1, &n, 9, pairs(a), nullptr, 9, 1, pairs(a), nullptr, 9, 1,
                                FFTW_FORWARD, flags),
               columns, z, columns, transformed(z, {24}, {FORWARD})));

    // Three planes of 4 x 6, within larger ones.
    const int lens[] = {4, 6}, wide[] = {5, 7}, narrow[] = {4, 5};
    const Strided signal{a, nullptr, {3, 4, 6}, {80, 14, 2}},
        spectrum{b, b + 1, {3, 4, 4}, {2, 30, 6}};
    const Values x = drawn(72, false), y = halved(transformed(x, {4, 6}, {FORWARD, FORWARD}), 6);
    CHECK(maps(X(plan_many_dft_r2c)(2, lens, 3, a, wide, 2, 80, pairs(b), narrow, 3, 1, flags),
               signal, x, spectrum, y));
    CHECK(maps(X(plan_many_dft_c2r)(2, lens, 3, pairs(b), narrow, 3, 1, a, wide, 2, 80, flags),
               spectrum, y, signal, x, 24));
    const X(r2r_kind) kinds[] = {FFTW_HC2R, FFTW_RODFT10};
    CHECK(maps(X(plan_many_r2r)(2, lens, 3, a, wide, 2, 80, b, nullptr, 3, 1, kinds, flags), signal,
               x, {b, nullptr, {3, 4, 6}, {1, 18, 3}},
               transformed(x, {4, 6}, {kinds[0], kinds[1]})));
}

// GURU_ is the prefix of the planners that take this type of dimension.
#define GURU(Dimension, GURU_)                                                                     \
    {                                                                                              \
        const Dimension line{6, -1, 5}, batch[] = {{5, 7, 1}, {1, 99, 99}};                        \
        const Strided from{a, a + 1, {5, 6}, {14, -2}}, to{b, b + 1, {5, 6}, {2, 10}};             \
        const Strided reals{a, nullptr, {5, 6}, {7, -1}}, half{b, b + 1, {5, 4}, {2, 10}};         \
        const Strided apart{b, b + 100, {5, 4}, {1, 5}};                                           \
        CHECK(maps(X(GURU_##dft)(1, &line, 2, batch, pairs(a), pairs(b), FFTW_FORWARD, flags),     \
                   from, z, to, spectra));                                                         \
        CHECK(maps(X(GURU_##split_dft)(1, &line, 2, batch, a, a + 100, b, b + 100, flags),         \
                   {a, a + 100, {5, 6}, {7, -1}}, z, {b, b + 100, {5, 6}, {1, 5}}, spectra));      \
        CHECK(maps(X(GURU_##dft_r2c)(1, &line, 2, batch, a, pairs(b), flags), reals, x, half, y)); \
        CHECK(maps(X(GURU_##split_dft_r2c)(1, &line, 2, batch, a, b, b + 100, flags), reals, x,    \
                   apart, y));                                                                     \
        const Dimension back{6, 5, -1}, back_batch{5, 1, 7};                                       \
        CHECK(maps(X(GURU_##dft_c2r)(1, &back, 1, &back_batch, pairs(b), a, flags), half, y,       \
                   reals, x, 6));                                                                  \
        CHECK(maps(X(GURU_##split_dft_c2r)(1, &back, 1, &back_batch, b, b + 100, a, flags), apart, \
                   y, reals, x, 6));                                                               \
        /* A transform of rank 0 transposes in place. */                                           \
        const Dimension swapped[] = {{5, 6, 1}, {6, 1, 5}};                                        \
        CHECK(maps(X(GURU_##r2r)(0, nullptr, 2, swapped, a, a, nullptr, flags),                    \
                   {a, nullptr, {5, 6}, {6, 1}}, x, {a, nullptr, {5, 6}, {1, 5}}, x));             \
    }

void guru() {
    Memory memory;
    Real *a = memory.a, *b = memory.b;
    const unsigned flags = FFTW_ESTIMATE | FFTW_UNALIGNED;
    const Values z = drawn(30, true), spectra = transformed(z, {6}, {FORWARD});
    const Values x = drawn(30, false), y = halved(transformed(x, {6}, {FORWARD}), 6);
    GURU(X(iodim), plan_guru_)
    GURU(X(iodim64), plan_guru64_)
}

void new_arrays() {
    Memory planned, memory;
    Real *a = memory.a + 1, *b = memory.b + 3, *p = planned.a, *q = planned.b;
    const unsigned flags = FFTW_ESTIMATE | FFTW_UNALIGNED | FFTW_PRESERVE_INPUT;
    const X(iodim) line{10, 1, 1};
    const Values x = drawn(10, false), spectrum = transformed(x, {10}, {FORWARD}),
                 y = halved(spectrum, 10);
    const Strided reals{a, nullptr, {10}, {1}}, half{b, b + 1, {6}, {2}},
        apart{b, b + 20, {6}, {1}};
    const X(plan) plans[] = {
        X(plan_dft_r2c_1d)(10, p, pairs(q), flags),
        X(plan_dft_c2r_1d)(10, pairs(q), p, flags),
        X(plan_guru_split_dft_r2c)(1, &line, 0, nullptr, p, q, q + 20, flags),
        X(plan_guru_split_dft_c2r)(1, &line, 0, nullptr, q, q + 20, p, flags),
        X(plan_r2r_1d)(10, p, q, FFTW_DHT, flags),
        X(plan_dft_1d)(10, pairs(p), pairs(q), FFTW_FORWARD, flags),
        X(plan_guru_split_dft)(1, &line, 0, nullptr, p, p + 20, q, q + 20, flags),
    };
    reals.put(x), X(execute_dft_r2c)(plans[0], a, pairs(b)),
        X(execute_dft_c2r)(plans[1], pairs(b), a);
    CHECK(half.has(y) && reals.has(x, 10));
    reals.put(x), X(execute_split_dft_r2c)(plans[2], a, b, b + 20),
        X(execute_split_dft_c2r)(plans[3], b, b + 20, a);
    CHECK(apart.has(y) && reals.has(x, 10));
    reals.put(x), X(execute_r2r)(plans[4], a, b);
    CHECK((Strided{b, nullptr, {10}, {1}}.has(transformed(x, {10}, {FFTW_DHT}))));
    Strided{a, a + 1, {10}, {2}}.put(x), X(execute_dft)(plans[5], pairs(a), pairs(b));
    CHECK((Strided{b, b + 1, {10}, {2}}.has(spectrum)));
    Strided{a, a + 20, {10}, {1}}.put(x), X(execute_split_dft)(plans[6], a, a + 20, b, b + 20);
    CHECK((Strided{b, b + 20, {10}, {1}}.has(spectrum)));
    for (X(plan) plan : plans) X(destroy_plan)(plan);
}

void bad_arguments() {
    Memory memory;
    Real *a = memory.a, *b = memory.b;
    const int n = 4;
    CHECK(!X(plan_dft_1d)(0, pairs(a), pairs(b), FFTW_FORWARD, 0));
    CHECK(!X(plan_dft_r2c_2d)(4, -4, a, pairs(b), 0));
    CHECK(!X(plan_dft)(-1, &n, pairs(a), pairs(b), FFTW_FORWARD, 0));
    CHECK(!X(plan_r2r_1d)(1, a, b, FFTW_REDFT00, 0));
    const auto many = [&](int count) {
        return X(plan_many_dft)(1, &n, count, pairs(a), nullptr, 1, 4, pairs(b), nullptr, 1, 4,
                                FFTW_FORWARD, FFTW_ESTIMATE);
    };
    CHECK(!many(-1));
    const Strided first{a, nullptr, {1}, {1}};
    CHECK(maps(many(0), first, {1}, {b, nullptr, {1}, {1}}, {0}));
    X(destroy_plan)(nullptr);
}

// The transform of an impulse, at a size that is shared among threads.
bool is_flat(X(plan) plan, Real* data, int count) {
    std::fill(data, data + 2 * count, 0), data[0] = 3;
    X(execute_dft)(plan, pairs(data), pairs(data));
    return Strided{data, data + 1, {count}, {2}}.has(Values(count, 3));
}

void threads_and_fork() {
    CHECK(X(init_threads)() && X(planner_nthreads)() == 1);
    X(make_planner_thread_safe)(), X(plan_with_nthreads)(2);
    Real* const data = X(alloc_real)(2 << 18);
    CHECK(X(planner_nthreads)() == 2 && X(alignment_of)(data) == 0 &&
          X(alignment_of)(data + 1) != 0);
    const auto planned = [&] {
        return X(plan_dft_2d)(512, 512, pairs(data), pairs(data), FFTW_FORWARD, FFTW_ESTIMATE);
    };
    const X(plan) plan = planned();
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; ++i)
        threads.emplace_back([&] {
            X(complex)* const own = X(alloc_complex)(1 << 18);
            for (int turn = 0; turn < 5; ++turn) CHECK(is_flat(plan, *own, 1 << 18));
            basic({5, 8}, true), X(free)(own);
        });
    for (int turn = 0; turn < 20 && !is_original; ++turn) {
        const pid_t child = fork();
        if (child == 0)
            alarm(100), _exit(!(is_flat(plan, data, 1 << 18) && is_flat(planned(), data, 1 << 18)));
        int status = 1;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    for (std::thread& thread : threads) thread.join();
    if (!is_original) {
        X(cleanup_threads)(), X(cleanup)();
        CHECK(is_flat(plan, data, 1 << 18));
    }
    X(destroy_plan)(plan), X(free)(data);
}

void wisdom() {
    char* const text = X(export_wisdom_to_string)();
    CHECK(X(import_wisdom_from_string)(text) && !X(import_wisdom_from_string)("wisdom"));
    std::string written;
    X(export_wisdom)([](char byte, void* to) { *static_cast<std::string*>(to) += byte; }, &written);
    CHECK(written.size() == strlen(text));
    const char* next = text;
    CHECK(X(import_wisdom)([](void* from) -> int { return *(*static_cast<const char**>(from))++; },
                           &next));
    FILE* const file = tmpfile();
    X(export_wisdom_to_file)(file), fputs("!", file), rewind(file);
    CHECK(X(import_wisdom_from_file)(file) && !X(import_wisdom_from_filename)("absent"));
    CHECK(X(export_wisdom_to_filename)("wisdom") && X(import_wisdom_from_filename)("wisdom"));
    fclose(file), free(text);
    if (is_original) return;
    const char theirs[] = "(fftw-3.3.10 fftw_wisdom\n  (a_codelet 0 #x1 #x2)\n)\n";
    CHECK(X(import_wisdom_from_string)(theirs) && !strcmp(X(export_wisdom_to_string)(), theirs));
}

int main(int count, char** arguments) {
    is_original = count > 1 && !strcmp(arguments[1], "original");
    CHECK(!strstr(X(version), "warpmath") == is_original);
    for (const Lens& lens : std::vector<Lens>{
             {1}, {2}, {3}, {16}, {37}, {90}, {6, 7}, {5, 1}, {1, 4}, {3, 4, 10}, {2, 3, 1, 5}})
        basic(lens, false), basic(lens, true);
    advanced(), guru(), new_arrays(), bad_arguments(), wisdom(), threads_and_fork();
    printf("%s has passed.\n", X(version));
}
