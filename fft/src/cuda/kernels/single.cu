// The kernel of one phase, in which a block takes BLOCK_LINES lines, planes or subsequences.

KERNEL(Arguments args) {
    args.first = Index(blockIdx.x) * BLOCK_LINES;
    wait_for_previous_kernel();
    run(args);
}
