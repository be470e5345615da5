// The kernel in which each phase follows the one before it closely enough to find its data in L2.
//
// The batch is cut into groups of GROUP signals. Round r of the tickets has the blocks of phase p
// for group r - p LAG. A phase waits for the one before it on its group, and the first phase waits
// for the last on the group SLOTS earlier, whose part of the workspace and whose counters it takes
// over. Both are in earlier rounds, since SLOTS exceeds (PHASES - 1) LAG, so task_graph.cuh's
// argument holds.
//
// Parameters: GROUP, LAG, SLOTS; the BLOCKS of each phase in a group; the WORK_POINTS of a signal.

constexpr u32 FIRST_BLOCKS = BLOCKS[0], SECOND_BLOCKS = BLOCKS[1], LAST_BLOCKS = BLOCKS[PHASES - 1];
constexpr u32 ROUND = FIRST_BLOCKS + SECOND_BLOCKS + (PHASES > 2 ? LAST_BLOCKS : 0);
static_assert(LAG > 0 && SLOTS > (PHASES - 1) * LAG, "a task waits only for earlier rounds");

struct RingTask {
    u32 phase, block;
    // It lies beyond the batch for some tickets of the first and last rounds.
    u32 group;

    INLINE explicit RingTask(u32 ticket) {
        const u32 place = ticket % ROUND;
        phase = (place >= FIRST_BLOCKS) + (place >= FIRST_BLOCKS + SECOND_BLOCKS);
        block = place - (phase > 0) * FIRST_BLOCKS - (phase > 1) * SECOND_BLOCKS;
        group = ticket / ROUND - phase * LAG;
    }

    // It counts the blocks of a phase that have ended, over all the groups that have had this slot.
    INLINE u32* counter(const TaskGraph& graph, u32 of_phase) const {
        return graph.counter(of_phase * SLOTS + group % SLOTS);
    }

    INLINE void await_dependencies(const TaskGraph& graph) const {
        const u32 turn = group / SLOTS, before = phase == 1 ? FIRST_BLOCKS : SECOND_BLOCKS;
        if (phase > 0)
            await_counter(counter(graph, phase - 1), (turn + 1) * before);
        else if (turn > 0)
            await_counter(counter(graph, PHASES - 1), turn * LAST_BLOCKS);
    }
};

KERNEL(const Arguments args) {
    const u32 groups = ceil_div(args.signals, GROUP);
    const TaskGraph graph{args.counters, (groups + (PHASES - 1) * LAG) * ROUND};
    wait_for_previous_kernel();
    const u32 ticket = from_first_thread(*shared_memory<u32>(), [&] {
        const u32 ticket = graph.take_ticket();
        const RingTask own(ticket);
        if (own.group < groups) own.await_dependencies(graph);
        return ticket;
    });
    const RingTask task(ticket);
    if (task.group >= groups) return;

    const Index signal = Index(task.group) * GROUP,
                end = smaller<u64>(signal + GROUP, args.signals);
    const u64 shift = u64(task.group - task.group % SLOTS) * GROUP * WORK_POINTS;
    if (task.phase == 0) run_phase<0>(args, signal, end, task.block, shift);
    if (task.phase == 1) run_phase<1>(args, signal, end, task.block, shift);
    if constexpr (PHASES > 2) {
        if (task.phase == 2) run_phase<2>(args, signal, end, task.block, shift);
    }
    graph.finish(task.counter(graph, task.phase));
    graph.clean_up(ticket, PHASES * SLOTS, [&](u32 number) {
        const u32 phase = number / SLOTS, turns = (groups + SLOTS - 1 - number % SLOTS) / SLOTS;
        return turns * (phase == 0 ? FIRST_BLOCKS : phase == 1 ? SECOND_BLOCKS : LAST_BLOCKS);
    });
}
