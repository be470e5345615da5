// Divides two scalars, which cuBLAS has no routine for.
//
// Parameters: Real.

struct Arguments {
    const Real* dividend;
    const Real* divisor;
    Real* quotient;
    Real* negated;
};

KERNEL(const Arguments args) {
    const Real quotient = *args.dividend / *args.divisor;
    *args.quotient = quotient;
    *args.negated = -quotient;
}
