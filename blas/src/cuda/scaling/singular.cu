// The kernel that only tests factors for singularity, with singular.cuh.

struct Arguments {
    Task task;
    f64 tolerance;
    // A vector for each matrix, if a team is more than a warp.
    Entry* vectors;
};

KERNEL(const Arguments args) {
    find_singular(args.task, args.tolerance, args.vectors, [](Index, bool, const Scalar*) {});
}
