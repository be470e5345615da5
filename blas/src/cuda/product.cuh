// c = alpha a b + beta c for a batch, as `Product` describes it.
//
// Parameters: Real; BY_COLUMNS, whether each operand's columns run along memory; DEPTH of the
// batch; Index.

constexpr int C = 0, A = 1, B = 2;

struct Strides {
    i64 row, column;
};

struct Arguments {
    Real* origins[3];
    u64 m, n, k;
    u64 count;
    f64 alpha, beta;
    Strides strides[3];
    Nest<3> batch;

    template <int OPERAND>
    INLINE Real* entry(Index matrix, i64 row, i64 column) const {
        return origins[OPERAND] + batch.offsets<DEPTH>(matrix).of[OPERAND] +
               row * strides[OPERAND].row + column * strides[OPERAND].column;
    }
};
