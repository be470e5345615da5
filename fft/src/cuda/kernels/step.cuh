// Reduces a step of any kind to a complex forward transform, by a map of its inputs and a map of
// its outputs. A real line of even length is PACKED into a complex one of half the length.
// plan/algorithms/trig.rs explains the cosine and sine transforms.
//
// Parameters, for each step of the kernel: KINDS, LENS, REAL_LENS, COMPLEX_LENS, SINES and
// ORTHOGONALS. FACTORED says whether twiddles are made by `root` or read from a table.

struct StepArguments {
    const Value* real_twiddles;  // The twiddles that untangle a packed real line.
    const Value* trig_twiddles;  // The twiddles of a cosine or sine transform.
    f64 scale;
    u64 inverse;  // Nonzero if a complex step is an inverse.
};

template <int STEP>
struct Step {
    static constexpr int KIND = KINDS[STEP];
    static constexpr Point N = LENS[STEP], REAL_LEN = REAL_LENS[STEP], LEN = COMPLEX_LENS[STEP];
    static constexpr bool SINE = SINES[STEP], ORTHOGONAL = ORTHOGONALS[STEP];
    static constexpr bool IS_REAL_INVERSE = KIND == TO_REAL || KIND == TYPE3,
                          PACKED = REAL_LEN == 2 * LEN;
    // True if the outputs come from points k and LEN - k together, through `untangle`.
    static constexpr bool UNTANGLES = PACKED && !IS_REAL_INVERSE;
    static constexpr Point INPUTS = KIND == TO_REAL ? N / 2 + 1 : N,
                           OUTPUTS = KIND == FROM_REAL ? N / 2 + 1 : N;

    StepArguments args;

    // Point j of the complex transform's input, made from the line `x`.
    template <typename In>
    INLINE Value input(const In& x, Point j) const {
        if constexpr (KIND == COMPLEX) {
            return args.inverse ? swapped(x.get(j)) : x.get(j);
        } else if constexpr (REAL_LEN == 0) {
            return Value{trig_input(x, 2 * j), trig_input(x, N - 1 - 2 * j)} * trig_twiddle(j);
        } else if constexpr (IS_REAL_INVERSE && PACKED) {
            const Value a = spectrum(x, j), b = conjugate(spectrum(x, LEN - j));
            return swapped(a + b + (a - b) * conjugate(real_twiddle(j)));
        } else if constexpr (IS_REAL_INVERSE) {
            const Value value = spectrum(x, smaller(j, LEN - j));
            return swapped(2 * j < LEN ? value : conjugate(value));
        } else if constexpr (!PACKED) {
            return {sample(x, j), 0};
        } else if constexpr (KIND == FROM_REAL) {
            return x.get_pair(j);
        } else {
            return {sample(x, 2 * j), sample(x, 2 * j + 1)};
        }
    }

    // Writes what point k of the complex transform contributes to the line `y`.
    template <typename Out>
    INLINE void output(const Out& y, Point k, Value value) const {
        value = value * Real(args.scale);
        if constexpr (KIND == COMPLEX) {
            y.put(k, args.inverse ? swapped(value) : value);
        } else if constexpr (REAL_LEN == 0) {
            value = value * trig_twiddle(k);
            trig_output(y, 2 * k, value.re);
            trig_output(y, N - 1 - 2 * k, -value.im);
        } else if constexpr (KIND == TO_REAL && PACKED) {
            y.put_pair(k, swapped(value));
        } else if constexpr (IS_REAL_INVERSE && PACKED) {
            put_sample(y, 2 * k, value.im);
            put_sample(y, 2 * k + 1, value.re);
        } else if constexpr (IS_REAL_INVERSE) {
            put_sample(y, k, value.im);
        } else if (2 * k < LEN) {
            put_spectrum(y, k, {value.re, k == 0 ? 0 : value.im});
        }
    }

    // Writes points k and LEN - k of a real line's spectrum, from the same points `a` and `b` of
    // its packed transform. Point LEN of that transform is point 0.
    template <typename Out>
    INLINE void untangle(const Out& y, Point k, Value a, Value b) const {
        const Real scale = Real(args.scale / 2);
        const Value even = (a + conjugate(b)) * scale,
                    odd = (a - conjugate(b)) * scale * real_twiddle(k);
        const bool is_end = k == 0 || k == LEN;
        const auto put = [&](Point at, Value value) {
            put_spectrum(y, at, {value.re, is_end ? 0 : value.im});
        };
        put(k, even + odd);
        if (2 * k != LEN) put(LEN - k, conjugate(even - odd));
    }

    // Sample j of a folded line, which always gets a forward real transform. An inverse is computed
    // as the forward transform of the spectrum's re - im, by way of the Hartley transform.
    template <typename In>
    INLINE Real folded_input(const In& x, Point j) const {
        if constexpr (IS_REAL_INVERSE) {
            const Value value = spectrum(x, smaller(j, REAL_LEN - j));
            return 2 * j < REAL_LEN ? value.re - value.im : value.re + value.im;
        } else {
            return sample(x, j);
        }
    }

    // Writes what point k of a folded line's transform contributes, for k up to REAL_LEN / 2.
    template <typename Out>
    INLINE void folded_output(const Out& y, Point k, Value value) const {
        value = Value{value.re, k == 0 ? 0 : value.im} * Real(args.scale);
        if constexpr (IS_REAL_INVERSE) {
            put_sample(y, k, value.re - value.im);
            if (k > 0) put_sample(y, REAL_LEN - k, value.re + value.im);
        } else {
            put_spectrum(y, k, value);
        }
    }

private:
    static constexpr Real SQRT_2 = 1.4142135623730950488;

    // Exchanging the real and imaginary parts before and after makes the transform its inverse.
    static INLINE Value swapped(Value value) { return {value.im, value.re}; }

    INLINE Value real_twiddle(Point k) const {
        if constexpr (FACTORED)
            return times_minus_i(root<REAL_LEN>(args.real_twiddles, k));
        else
            return times_minus_i(load_constant(args.real_twiddles + k));
    }

    INLINE Value trig_twiddle(Point k) const {
        if constexpr (!FACTORED)
            return load_constant(args.trig_twiddles + k);
        else if constexpr (KIND == TYPE4)
            return root<16 * u64(N)>(args.trig_twiddles, 8 * u64(k) + 1);
        else
            return root<4 * u64(N)>(args.trig_twiddles, k);
    }

    // A sine transform is computed as a cosine transform whose input and output are reversed or
    // alternate in sign. This reads the input of that cosine transform.
    template <typename In>
    static INLINE Real trig_input(const In& x, Point j) {
        if constexpr (SINE && KIND == TYPE2)
            return j % 2 ? -x.get(j) : x.get(j);
        else
            return x.get(SINE ? N - 1 - j : j);
    }

    template <typename Out>
    static INLINE void trig_output(const Out& y, Point k, Real value) {
        if constexpr (SINE && KIND == TYPE2)
            y.put(N - 1 - k, value);
        else
            y.put(k, SINE && k % 2 ? -value : value);
    }

    // Makhoul's reordering: the even points, and then the odd ones backwards.
    static INLINE Point makhoul(Point i) { return smaller(2 * i, 2 * (N - i) - 1); }

    // Point i of the real signal.
    template <typename In>
    INLINE Real sample(const In& x, Point i) const {
        if constexpr (KIND == FROM_REAL) {
            return x.get(i);
        } else if constexpr (KIND == TYPE1 && SINE) {
            const Point j = smaller(i, REAL_LEN - i);
            if (j == 0 || j == N + 1) return 0;
            return j == i ? x.get(j - 1) : -x.get(j - 1);
        } else if constexpr (KIND == TYPE1) {
            const Point j = smaller(i, REAL_LEN - i);
            return x.get(j) * (ORTHOGONAL && (j == 0 || j == N - 1) ? SQRT_2 : 1);
        } else if constexpr (KIND == TYPE2) {
            return trig_input(x, makhoul(i));
        } else {
            // The extended line is even about -1/2, and odd about N - 1/2.
            const Point ahead = (N / 2 + 4 * i) % (4 * N), j = smaller(ahead, 4 * N - 1 - ahead);
            return trig_input(x, smaller(j, 2 * N - 1 - j)) * (j < N ? 1 : -1);
        }
    }

    template <typename Out>
    INLINE void put_sample(const Out& y, Point i, Real value) const {
        if constexpr (KIND == TO_REAL)
            y.put(i, value);
        else
            trig_output(y, makhoul(i), value);
    }

    // Point k of the half spectrum, whose ends are real whatever is stored beside them.
    template <typename In>
    INLINE Value spectrum(const In& x, Point k) const {
        Value value;
        if constexpr (KIND == TO_REAL) {
            value = x.get(k);
        } else {
            value = conjugate(Value{trig_input(x, k), trig_input(x, k == 0 ? 0 : N - k)} *
                              trig_twiddle(k));
            if (ORTHOGONAL && k == 0) value.re *= SQRT_2;
        }
        return {value.re, k == 0 || 2 * k == REAL_LEN ? 0 : value.im};
    }

    template <typename Out>
    INLINE void put_spectrum(const Out& y, Point k, Value value) const {
        if constexpr (KIND == FROM_REAL) {
            y.put(k, value);
        } else if constexpr (KIND == TYPE1 && SINE) {
            if (k > 0 && k <= N) y.put(k - 1, -value.im);
        } else if constexpr (KIND == TYPE1) {
            y.put(k, value.re * (ORTHOGONAL && (k == 0 || k == N - 1) ? SQRT_2 / 2 : 1));
        } else if constexpr (KIND == TYPE2) {
            value = value * trig_twiddle(k);
            trig_output(y, k, value.re * (ORTHOGONAL && k == 0 ? SQRT_2 / 2 : 1));
            if (k > 0 && 2 * k < N) trig_output(y, N - k, -value.im);
        } else {
            // Output j is point 2j + 1 of the spectrum, rotated by as many eighths of a turn.
            const auto put = [&](Point j, Value point) {
                const Real sum = j % 2 ? point.im - point.re : point.re + point.im;
                trig_output(y, j, j % 4 < 2 ? sum : -sum);
            };
            const Point j = (k % 2 ? k : k + N) / 2;
            put(j, value);
            if (k > 0) put(N - 1 - j, conjugate(value));
        }
    }
};
