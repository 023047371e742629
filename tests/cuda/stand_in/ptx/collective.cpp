// Instructions that a warp's threads execute together: shuffles and matrix products.
#include "ptx.hpp"

namespace stand_in::ptx {
namespace {

void nothing(const Instruction&, Warp&, Mask) {}

// Modes: the first letter of up, down, bfly or idx, and the number of results.
void shuffle(const Instruction& instruction, Warp& warp, Mask mask) {
    const int kind = instruction.mode[0], results = instruction.mode[1];
    const auto source = [&](int index) -> const Lanes& {
        return warp.registers[instruction.operands[results + index]];
    };
    Lanes values, valid;
    for (int lane = 0; lane < WARP; lane++) {
        const int b = source(1)[lane] & 31, clamp = source(2)[lane] & 31, segment = source(2)[lane] >> 8 & 31;
        const int limit = (lane & segment) | (clamp & ~segment);
        const int from = kind == 'u'   ? lane - b
                         : kind == 'd' ? lane + b
                         : kind == 'b' ? lane ^ b
                                       : (lane & segment) | (b & ~segment);
        valid[lane] = kind == 'u' ? from >= limit : from <= limit;
        values[lane] = source(0)[valid[lane] ? from : lane];
    }
    warp.set(instruction.operands[0], values, mask);
    if (results == 2) warp.set(instruction.operands[1], valid, mask);
}

struct Tf32 {
    using Sum = float;
    static constexpr int PER_WORD = 1;
    static Sum element(Word word, int) { return as<float>(word & 0xffffe000); }
};

struct Fp16 {
    using Sum = float;
    static constexpr int PER_WORD = 2;
    static Sum element(Word word, int index) { return as<_Float16>(word >> 16 * index); }
};

struct Int8 {
    using Sum = int32_t;
    static constexpr int PER_WORD = 4;
    static Sum element(Word word, int index) { return int8_t(word >> 8 * index); }
};

// D = A·B + C, with the fragments laid out as in the PTX manual's figures for `mma`.
// Modes: the registers of D (and C), of A and of B.
template <class Format>
void multiply(const Instruction& instruction, Warp& warp, Mask mask) {
    using Sum = typename Format::Sum;
    if (mask != ~0u) throw Fault{CUDA_ERROR_ILLEGAL_INSTRUCTION, "mma.sync in a part of a warp"};
    const int d_count = instruction.mode[0], a_count = instruction.mode[1], b_count = instruction.mode[2];
    const int *d = instruction.operands.data(), *a = d + d_count, *b = a + a_count, *c = b + b_count;
    Sum left[16][32], right[32][8], sums[16][8];
    for (int lane = 0; lane < WARP; lane++) {
        const int group = lane / 4, member = lane % 4;
        for (int index = 0; index < Format::PER_WORD; index++) {
            const auto depth = [&](int step) { return (member + 4 * step) * Format::PER_WORD + index; };
            for (int r = 0; r < a_count; r++)
                left[group + r % 2 * 8][depth(r / 2)] = Format::element(warp.registers[a[r]][lane], index);
            for (int r = 0; r < b_count; r++)
                right[depth(r)][group] = Format::element(warp.registers[b[r]][lane], index);
        }
        for (int r = 0; r < d_count; r++)
            sums[group + r / 2 * 8][2 * member + r % 2] = as<Sum>(warp.registers[c[r]][lane]);
    }
    for (int k = 0; k < 4 * b_count * Format::PER_WORD; k++)
        for (int row = 0; row < 4 * d_count; row++)
            for (int column = 0; column < 8; column++) sums[row][column] += left[row][k] * right[k][column];
    for (int r = 0; r < d_count; r++)
        for (int lane = 0; lane < WARP; lane++)
            warp.registers[d[r]][lane] = word_of(sums[lane / 4 + r / 2 * 8][lane % 4 * 2 + r % 2]);
}

Handler product(const Opcode& opcode) {
    if (opcode.types.size() != 4 || opcode.widths.size() != 4 || opcode.types[0].bits != 32) return nullptr;
    const auto [kind, bits] = opcode.types[1];
    if (kind == 't') return multiply<Tf32>;
    if (kind == 'f' && bits == 16 && !opcode.has("m8n8k4")) return multiply<Fp16>;
    return kind == 's' && bits == 8 ? multiply<Int8> : nullptr;
}

}  // namespace

void decode_collective(const Opcode& opcode, Instruction& instruction) {
    if (opcode.name == "membar" || opcode.name == "fence") {
        instruction.run = nothing;
        return;
    }
    if (opcode.name == "bar" && opcode.has("warp")) {
        instruction.run = nothing;
    } else if (opcode.name == "shfl" && opcode.modifiers.size() == 2 && opcode.widths.size() == 5) {
        instruction.mode = {opcode.modifiers[1][0], opcode.widths[0]};
        instruction.run = shuffle;
    } else if (opcode.name == "mma" && (instruction.run = product(opcode))) {
        instruction.mode = {opcode.widths[0], opcode.widths[1], opcode.widths[2]};
    }
    if (instruction.run) instruction.flow = Flow::WHOLE_WARP;
}

}  // namespace stand_in::ptx
