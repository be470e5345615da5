// What the kernels of several phases share. A phase is block.cuh or four_step.cuh, in a namespace
// with its own parameters. A signal is a long line, a plane or a volume that all phases work on.
//
// Parameters: the number of PHASES, which are `first`, any `middle`, and `last`. In each, a signal
// has LINES_OF_SIGNAL, of which a block takes BLOCK_LINES. They make ITEMS_OF_SIGNAL, which is 0
// for a strip of columns.

// With two phases, the names of the middle one are those of the last.
namespace middle {
using namespace last;
}

struct Arguments {
    u64 signals;
    // Where the input starts, and the size of a signal there. That is 0 unless it is contiguous.
    const u8* input;
    u64 signal_bytes;
    // The signals between the one that a cluster works on and the one that it prefetches.
    u64 lookahead;
    u32* counters;
    ::first::Arguments first;
    ::middle::Arguments middle;
    ::last::Arguments last;
};

constexpr int SIGNAL_LINES[] = {first::LINES_OF_SIGNAL, middle::LINES_OF_SIGNAL,
                                last::LINES_OF_SIGNAL};
constexpr int LINES_IN_BLOCK[] = {first::BLOCK_LINES, middle::BLOCK_LINES, last::BLOCK_LINES};
constexpr int SIGNAL_ITEMS[] = {first::ITEMS_OF_SIGNAL, middle::ITEMS_OF_SIGNAL,
                                last::ITEMS_OF_SIGNAL};

// Runs one `block` of a phase on the signals from `signal` up to `end`. Their place in the
// workspace is `shift` points before where it would be if that held the whole batch.
template <int PHASE>
INLINE void run_phase(const Arguments& args, Index signal, Index end, u32 block, u64 shift = 0) {
    constexpr int NUMBER = PHASE + 1 == PHASES ? 2 : PHASE, LINES = SIGNAL_LINES[NUMBER],
                  IN_BLOCK = LINES_IN_BLOCK[NUMBER], ITEMS = SIGNAL_ITEMS[NUMBER];
    const auto run_with = [&](auto own) {
        own.first = signal * LINES + block * IN_BLOCK;
        if constexpr (ITEMS > 0) own.items = smaller<Index>(end * ITEMS, own.items);
        own.work -= shift, own.lookahead = 0;
        run(own);
    };
    if constexpr (NUMBER == 0) run_with(args.first);
    if constexpr (NUMBER == 1) run_with(args.middle);
    if constexpr (NUMBER == 2) run_with(args.last);
}
