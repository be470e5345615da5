// The records of DIA and SELL-C-sigma, which plan/dia.rs and plan/sell.rs explain.

constexpr int WINDOW_ROWS = 256;

struct alignas(16) Band {
    u64 first_diagonal;
    u32 first_row;
    u32 diagonals;
};

struct alignas(8) Diagonal {
    i32 offset;
    u32 rows;
};

struct alignas(8) Window {
    u64 first_slot, first_code, first_segment;
    u32 first_row, reach;
    u16 ends[WINDOW_ROWS / WARP];
    u32 coding, rows;
    u8 places[WINDOW_ROWS], lens[WINDOW_ROWS];
};
