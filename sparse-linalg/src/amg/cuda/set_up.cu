// One step of the set-up of multigrid, with a thread for each row.
//
// Parameters: the enum Step, and the STEP among it.

KERNEL(const Arguments args) {
    const u32 row = blockIdx.x * THREADS + threadIdx.x;
    if (row >= args.rows) return;
    if (STEP == FINE_PIVOTS || STEP == COARSE_PIVOTS) pivots<STEP == FINE_PIVOTS>(args, row);
    if (STEP == COARSE_SIZES) coarse_sizes(args, row);
    if (STEP == WEIGHTS) weights(args, row);
    if (STEP == JACOBI) jacobi(args, row);
    if (STEP == LARGEST) largest(args, row);
    if (STEP == NEIGHBOURS) neighbours(args, row);
    if (STEP == SEED) seed(args, row);
    if (STEP == SPREAD) spread(args, row);
    if (STEP == DECIDE) decide(args, row);
    if (STEP == GATHER) gather(args, row);
    if (STEP == JOIN) join(args, row);
    if (STEP == NUMBER) number(args, row);
    if (STEP == EXPAND) expand(args, row);
    if (STEP == ORTHONORMALISE) orthonormalise(args, row);
}
