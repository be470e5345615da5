// Forward transforms of 1 to 16 values in registers.

// `value` times exp(-2 pi i turn / 16). Once loops are unrolled, `turn` is a constant below 8.
template <typename T>
INLINE Complex<T> turned(Complex<T> value, int turn) {
    if (turn >= 4) value = {value.im, -value.re};
    constexpr T COS = 0.92387953251128675613, SIN = 0.38268343236508977173,
                DIAGONAL = 0.70710678118654752440;
    switch (turn % 4) {
        case 1:
            return value * Complex<T>{COS, -SIN};
        case 2:
            return Complex<T>{value.re + value.im, value.im - value.re} * DIAGONAL;
        case 3:
            return value * Complex<T>{SIN, -COS};
        default:
            return value;
    }
}

// Transforms values[0], values[STEP], ... in place.
template <int RADIX, int STEP, typename T>
INLINE void butterfly(Complex<T>* values) {
    if constexpr (RADIX > 1) {
        butterfly<RADIX / 2, 2 * STEP>(values);
        butterfly<RADIX / 2, 2 * STEP>(values + STEP);
        Complex<T> merged[RADIX];
#pragma unroll
        for (int k = 0; k < RADIX / 2; ++k) {
            const Complex<T> even = values[2 * k * STEP];
            const Complex<T> odd = turned(values[(2 * k + 1) * STEP], k * 16 / RADIX);
            merged[k] = even + odd;
            merged[k + RADIX / 2] = even - odd;
        }
#pragma unroll
        for (int k = 0; k < RADIX; ++k) values[k * STEP] = merged[k];
    }
}
