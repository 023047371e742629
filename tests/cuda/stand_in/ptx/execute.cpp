// Grids, blocks, barriers and divergence.
#include <algorithm>

#include "ptx.hpp"

namespace stand_in::ptx {
namespace {

Mask guarded(const Instruction& instruction, const Warp& warp, Mask mask) {
    if (instruction.guard == ZERO) return mask;
    Mask holds = 0;
    for (int lane = 0; lane < WARP; lane++)
        holds |= Mask(warp.registers[instruction.guard][lane] & 1) << lane;
    return mask & (instruction.guard_negated ? ~holds : holds);
}

void continue_at(Warp& warp, Mask mask, unsigned position) {
    for (int lane = 0; lane < WARP; lane++) warp.next[lane] = mask >> lane & 1 ? position : warp.next[lane];
}

Mask lanes_at(const Warp& warp, unsigned position) {
    Mask mask = 0;
    for (int lane = 0; lane < WARP; lane++) mask |= Mask(warp.next[lane] == position) << lane;
    return mask;
}

unsigned earliest(const Warp& warp, Mask mask) {
    unsigned least = ~0u;
    for (int lane = 0; lane < WARP; lane++) least = std::min(least, mask >> lane & 1 ? warp.next[lane] : ~0u);
    return least;
}

// Runs the threads in `mask` until they part, stop, or reach `join`, where others wait.
// With `others_can_run` they stop before a collective instruction, and the result is true.
bool run_together(const Kernel& kernel, Warp& warp, Mask mask, unsigned position, unsigned join,
                  bool others_can_run) {
    do {
        const Instruction& instruction = kernel.code[position];
        const Mask active = guarded(instruction, warp, mask);
        if (instruction.flow == Flow::WHOLE_WARP && others_can_run)
            return continue_at(warp, mask, position), true;
        position++;
        if (!active) continue;
        if (instruction.run) {
            instruction.run(instruction, warp, active);
            tally.instructions[instruction.operation] += __builtin_popcount(active);
        } else if (instruction.flow == Flow::BRANCH && active == mask) {
            position = instruction.offset;
        } else {
            if (instruction.flow == Flow::EXIT) warp.live &= ~active;
            if (instruction.flow == Flow::BARRIER) warp.at_barrier |= active;
            if (instruction.flow == Flow::BRANCH)
                continue_at(warp, active, instruction.offset), mask &= ~active;
            break;
        }
    } while (position < join);
    return continue_at(warp, mask, position), false;
}

// The threads that are furthest behind run first, which brings a warp back together.
void run_to_barrier(const Kernel& kernel, Warp& warp) {
    Mask parked = 0;
    while (const Mask ready = warp.live & ~warp.at_barrier) {
        if (!(ready & ~parked)) parked = 0;
        const unsigned position = earliest(warp, ready & ~parked);
        const Mask mask = ready & lanes_at(warp, position);
        const Mask others = ready & ~parked & ~mask;
        parked &= ~mask;
        const unsigned join = earliest(warp, ready & ~mask);
        if (run_together(kernel, warp, mask, position, join, others != 0)) parked |= mask;
    }
}

void run_block(const Kernel& kernel, std::vector<Warp>& warps, unsigned threads, const Extent& index) {
    std::fill(warps[0].shared->begin(), warps[0].shared->end(), '\xff');
    for (Warp& warp : warps) {
        for (int axis = 0; axis < 3; axis++) warp.registers[CTAID + axis].fill(index[axis]);
        warp.live = threads >= WARP ? ~0u : (1u << threads) - 1;
        warp.next.fill(0);
        threads -= WARP;
    }
    for (bool unfinished = true; unfinished;) {
        unfinished = false;
        for (Warp& warp : warps) {
            warp.at_barrier = 0;
            run_to_barrier(kernel, warp);
            unfinished |= warp.live != 0;
        }
    }
}

void set_constants(const Kernel& kernel, Warp& warp, unsigned first_thread, unsigned dynamic_start) {
    const Launch& launch = *warp.launch;
    Lanes* registers = warp.registers;
    for (const auto& [value, index] : kernel.constants) registers[index].fill(value);
    registers[ZERO].fill(0);
    registers[DYNAMIC_SHARED].fill(dynamic_start);
    for (unsigned axis = 0, stride = 1; axis < 3; stride *= launch.block[axis++]) {
        registers[NTID + axis].fill(launch.block[axis]);
        registers[NCTAID + axis].fill(launch.grid[axis]);
        for (int lane = 0; lane < WARP; lane++)
            registers[TID + axis][lane] = (first_thread + lane) / stride % launch.block[axis];
    }
    for (int lane = 0; lane < WARP; lane++) registers[LANE][lane] = lane;
}

}  // namespace

void execute(const Kernel& kernel, Launch& launch) {
    const unsigned threads = launch.block[0] * launch.block[1] * launch.block[2];
    const unsigned dynamic_start = (kernel.shared_bytes + 15) / 16 * 16;
    std::vector<Warp> warps((threads + WARP - 1) / WARP);
    std::vector<char> shared(launch.dynamic_shared_bytes ? dynamic_start + launch.dynamic_shared_bytes
                                                         : kernel.shared_bytes);
    std::vector<char> local(warps.size() * WARP * kernel.local_bytes, '\xff');
    thread_local std::vector<Lanes> registers;
    registers.resize(std::max(registers.size(), warps.size() * kernel.registers));
    for (size_t index = 0; index < warps.size(); index++) {
        char* own_local = local.data() + index * WARP * kernel.local_bytes;
        warps[index] = {
            &registers[index * kernel.registers], &launch, &shared, own_local, kernel.local_bytes, 0, 0, {}};
        set_constants(kernel, warps[index], index * WARP, dynamic_start);
    }
    for (unsigned z = 0; z < launch.grid[2]; z++)
        for (unsigned y = 0; y < launch.grid[1]; y++)
            for (unsigned x = 0; x < launch.grid[0]; x++) run_block(kernel, warps, threads, {x, y, z});
}

}  // namespace stand_in::ptx
