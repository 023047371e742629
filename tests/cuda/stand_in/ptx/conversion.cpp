// Moves, and conversions between types and address spaces.
#include <algorithm>
#include <cmath>

#include "ptx.hpp"

namespace stand_in::ptx {
namespace {

template <class Function>
void map_lanes(const Instruction& instruction, Warp& warp, Mask mask, Function function) {
    const Lanes& source = warp.registers[instruction.operands[1]];
    Lanes result;
    for (int lane = 0; lane < WARP; lane++) result[lane] = function(source[lane]);
    warp.set(instruction.operands[0], result, mask);
}

void move(const Instruction& instruction, Warp& warp, Mask mask) {
    map_lanes(instruction, warp, mask, [offset = instruction.offset](Word word) { return word + offset; });
}

// Modes: the parts, and the bits in each.
void pack(const Instruction& instruction, Warp& warp, Mask mask) {
    const int parts = instruction.mode[0], bits = instruction.mode[1];
    Lanes result = {};
    for (int part = 0; part < parts; part++)
        for (int lane = 0; lane < WARP; lane++)
            result[lane] |= (warp.registers[instruction.operands[1 + part]][lane] & ((1ull << bits) - 1))
                            << part * bits;
    warp.set(instruction.operands[0], result, mask);
}

void unpack(const Instruction& instruction, Warp& warp, Mask mask) {
    const int parts = instruction.mode[0], bits = instruction.mode[1];
    Lanes rest = warp.registers[instruction.operands[parts]];
    for (int part = 0; part < parts; part++) {
        warp.set(instruction.operands[part], rest, mask);
        for (Word& word : rest) word >>= bits;
    }
}

Word extend(Word word, int kind, int bits) {
    const int spare = 64 - bits;
    return kind == 's' ? Word(int64_t(word << spare) >> spare) : word << spare >> spare;
}

// Modes of every conversion: the target's kind and bits, then the source's.
void between_integers(const Instruction& instruction, Warp& warp, Mask mask) {
    map_lanes(instruction, warp, mask, [mode = instruction.mode](Word word) {
        return extend(extend(word, mode[2], mode[3]), mode[0], mode[1]);
    });
}

double value_of(Word word, int kind, int bits) {
    if (kind == 'f')
        return bits == 16 ? double(as<_Float16>(word)) : bits == 32 ? as<float>(word) : as<double>(word);
    return kind == 's' ? double(int64_t(extend(word, kind, bits))) : double(extend(word, kind, bits));
}

Word encode(double value, int kind, int bits) {
    if (kind == 'f')
        return bits == 16 ? word_of(_Float16(value)) : bits == 32 ? word_of(float(value)) : word_of(value);
    const __int128 span = __int128(1) << (bits - (kind == 's'));
    const __int128 whole = std::isnan(value) ? 0 : __int128(std::clamp(value, -1e30, 1e30));
    return Word(std::clamp<__int128>(whole, kind == 's' ? -span : 0, span - 1));
}

// The offset says how to round to a whole number, if at all.
void with_floats(const Instruction& instruction, Warp& warp, Mask mask) {
    map_lanes(instruction, warp, mask, [&mode = instruction.mode, rounding = instruction.offset](Word word) {
        const double x = value_of(word, mode[2], mode[3]);
        const double rounded = rounding == 'n'   ? std::nearbyint(x)
                               : rounding == 'z' ? std::trunc(x)
                               : rounding == 'm' ? std::floor(x)
                               : rounding == 'p' ? std::ceil(x)
                                                 : x;
        return encode(rounded, mode[0], mode[1]);
    });
}

void to_half_pair(const Instruction& instruction, Warp& warp, Mask mask) {
    const auto half = [&](int operand, int lane) {
        return word_of(_Float16(as<float>(warp.registers[instruction.operands[operand]][lane])));
    };
    Lanes result;
    for (int lane = 0; lane < WARP; lane++) result[lane] = half(1, lane) << 16 | half(2, lane);
    warp.set(instruction.operands[0], result, mask);
}

Handler conversion(const Opcode& opcode, Instruction& instruction) {
    const Type to = opcode.types[0], from = opcode.types[1];
    instruction.mode = {to.kind, to.bits, from.kind, from.bits};
    for (const std::string& modifier : opcode.modifiers) {
        if (modifier.size() == 3 && modifier[0] == 'r' && modifier[2] == 'i')
            instruction.offset = modifier[1];
        else if (modifier != "rn" && modifier != "ftz")
            return nullptr;
    }
    if (to.kind == 'h') return to_half_pair;
    if (to.kind == 't') return nullptr;
    return to.kind == 'f' || from.kind == 'f' ? with_floats : between_integers;
}

}  // namespace

void decode_conversion(const Opcode& opcode, Instruction& instruction) {
    if (opcode.name == "cvt" && opcode.types.size() == 2) {
        instruction.run = conversion(opcode, instruction);
    } else if (opcode.name == "cvta") {
        const int64_t window = opcode.has("shared") ? SHARED_WINDOW : opcode.has("local") ? LOCAL_WINDOW : 0;
        instruction.offset += opcode.has("to") ? -window : window;
        instruction.run = move;
    } else if (opcode.name == "mov" && opcode.widths.size() == 2) {
        const int parts = std::max(opcode.widths[0], opcode.widths[1]);
        instruction.mode = {parts, opcode.type().bits / parts};
        instruction.run = parts == 1 ? move : opcode.widths[0] == 1 ? pack : unpack;
    }
}

}  // namespace stand_in::ptx
