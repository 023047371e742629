// Instructions in which each thread computes one value from up to three.
#include <algorithm>
#include <cmath>

#include "ptx.hpp"

namespace stand_in::ptx {
namespace {

template <class T, class Function>
void lanewise(const Instruction& instruction, Warp& warp, Mask mask) {
    const auto& operands = instruction.operands;
    const Lanes &a = warp.registers[operands[1]], &b = warp.registers[operands[2]],
                &c = warp.registers[operands[3]];
    Lanes result;
    for (int lane = 0; lane < WARP; lane++)
        result[lane] = word_of(Function{}(as<T>(a[lane]), as<T>(b[lane]), c[lane]));
    warp.set(operands[0], result, mask);
}

// The third operand stays a word, since its type is not always that of the others.
#define COMPUTE(expression)                                                                       \
    [] {                                                                                          \
        auto function = []([[maybe_unused]] T a, [[maybe_unused]] T b, [[maybe_unused]] Word c) { \
            return expression;                                                                    \
        };                                                                                        \
        return Handler(lanewise<T, decltype(function)>);                                          \
    }()

// Modes: the outcomes that count as true (1 less, 2 equal, 4 greater, 8 unordered).
template <class T>
void compare(const Instruction& instruction, Warp& warp, Mask mask) {
    const Lanes &a = warp.registers[instruction.operands[1]], &b = warp.registers[instruction.operands[2]];
    const Word accepted = instruction.mode[0];
    Lanes result;
    for (int lane = 0; lane < WARP; lane++) {
        const T x = as<T>(a[lane]), y = as<T>(b[lane]);
        result[lane] = ((x < y ? 1 : x == y ? 2 : x > y ? 4 : 8) & accepted) != 0;
    }
    warp.set(instruction.operands[0], result, mask);
}

template <class T>
Handler comparison(const Opcode& opcode, Instruction& instruction) {
    static const std::map<std::string, int> outcomes = {
        {"lt", 1},   {"eq", 2},   {"le", 3},  {"gt", 4},   {"ne", 5},   {"ge", 6},
        {"num", 7},  {"nan", 8},  {"ltu", 9}, {"equ", 10}, {"leu", 11}, {"gtu", 12},
        {"neu", 13}, {"geu", 14}, {"lo", 1},  {"ls", 3},   {"hi", 4},   {"hs", 6}};
    if (opcode.widths != std::vector{1, 1, 1} || opcode.modifiers.empty() ||
        !outcomes.count(opcode.modifiers[0]))
        return nullptr;
    instruction.mode[0] = outcomes.at(opcode.modifiers[0]);
    return compare<T>;
}

template <class T>
Handler integer(const Opcode& opcode, Instruction& instruction) {
    using Unsigned = std::make_unsigned_t<T>;
    using Wide = std::conditional_t<sizeof(T) == 8, __int128, int64_t>;
    constexpr unsigned BITS = sizeof(T) * 8;
    const std::string& name = opcode.name;
    if (opcode.has("sat") || opcode.has("cc")) return nullptr;
    if (name == "setp") return comparison<T>(opcode, instruction);
    if (name == "add") return COMPUTE(T(a + b));
    if (name == "sub") return COMPUTE(T(a - b));
    // A `mul` has no third operand, which reads as zero.
    if (name == "mul" || name == "mad") {
        if (opcode.has("wide")) return COMPUTE(Word(a) * Word(b) + c);
        if (opcode.has("hi")) return COMPUTE(T(T(Wide(a) * Wide(b) >> BITS) + T(c)));
        return COMPUTE(T(Word(a) * Word(b) + c));
    }
    if (name == "div") return COMPUTE(T(b ? Wide(a) / b : -1));
    if (name == "rem") return COMPUTE(T(b ? Wide(a) % b : a));
    if (name == "min" && opcode.widths.size() == 3) return COMPUTE(a < b ? a : b);
    if (name == "max" && opcode.widths.size() == 3) return COMPUTE(a > b ? a : b);
    if (name == "neg") return COMPUTE(T(-a));
    if (name == "abs") return COMPUTE(T(a > 0 ? a : -a));
    if (name == "shl") return COMPUTE(T(Unsigned(b) < BITS ? Word(a) << b : 0));
    if (name == "shr") return COMPUTE(T(Unsigned(b) < BITS ? a >> b : a >> (BITS - 1) >> 1));
    if (name == "popc") return COMPUTE(__builtin_popcountll(Unsigned(a)));
    if (name == "clz") return COMPUTE(a ? __builtin_clzll(Unsigned(a)) - (64 - BITS) : BITS);
    if (name == "bfe" && std::is_unsigned_v<T>)
        return COMPUTE(T(Word(a) >> (b & 63) & ((1ull << (c & 63)) - 1)));
    return nullptr;
}

template <class T>
Handler floating(const Opcode& opcode, Instruction& instruction) {
    const std::string& name = opcode.name;
    if (opcode.has("sat") || opcode.has("rz") || opcode.has("rm") || opcode.has("rp")) return nullptr;
    if (name == "setp") return comparison<T>(opcode, instruction);
    if (name == "add") return COMPUTE(a + b);
    if (name == "sub") return COMPUTE(a - b);
    if (name == "mul") return COMPUTE(a * b);
    if (name == "fma" || name == "mad") return COMPUTE(std::fma(a, b, as<T>(c)));
    if (name == "div") return COMPUTE(a / b);
    if (name == "neg") return COMPUTE(-a);
    if (name == "abs") return COMPUTE(std::abs(a));
    if (name == "min" && opcode.widths.size() == 3) return COMPUTE(std::fmin(a, b));
    if (name == "max" && opcode.widths.size() == 3) return COMPUTE(std::fmax(a, b));
    if (name == "sqrt") return COMPUTE(std::sqrt(a));
    if (name == "rsqrt") return COMPUTE(1 / std::sqrt(a));
    if (name == "rcp") return COMPUTE(1 / a);
    if (name == "ex2") return COMPUTE(std::exp2(a));
    if (name == "lg2") return COMPUTE(std::log2(a));
    return nullptr;
}

// Applies `function` to both halves of a word; for a single half, the upper one is never read.
template <class Function>
Word on_halves(Word a, Word b, Word c, Function function) {
    const auto half = [&](int shift) {
        const auto widened = [&](Word word) { return float(as<_Float16>(word >> shift)); };
        return word_of(_Float16(function(widened(a), widened(b), widened(c)))) << shift;
    };
    return half(0) | half(16);
}

Handler halves(const Opcode& opcode) {
    using T = Word;
    const std::string& name = opcode.name;
    if (opcode.has("sat") || opcode.has("relu")) return nullptr;
    if (name == "add") return COMPUTE(on_halves(a, b, c, [](float x, float y, float) { return x + y; }));
    if (name == "sub") return COMPUTE(on_halves(a, b, c, [](float x, float y, float) { return x - y; }));
    if (name == "mul") return COMPUTE(on_halves(a, b, c, [](float x, float y, float) { return x * y; }));
    if (name == "fma")
        return COMPUTE(on_halves(a, b, c, [](float x, float y, float z) { return x * y + z; }));
    if (name == "neg") return COMPUTE(a ^ 0x80008000);
    return nullptr;
}

Word permute_bytes(Word eight, Word selectors) {
    Word result = 0;
    for (int byte = 0; byte < 4; byte++, selectors >>= 4) {
        const int8_t chosen = eight >> (selectors & 7) * 8;
        result |= Word(uint8_t(selectors & 8 ? chosen >> 7 : chosen)) << byte * 8;
    }
    return result;
}

// Those that do the same whatever the type. A predicate is the lowest bit of its word.
Handler bitwise(const Opcode& opcode) {
    using T = Word;
    const std::string& name = opcode.name;
    if (name == "and") return COMPUTE(a & b);
    if (name == "or") return COMPUTE(a | b);
    if (name == "xor") return COMPUTE(a ^ b);
    if (name == "not") return COMPUTE(~a);
    if (name == "selp") return COMPUTE(c & 1 ? a : b);
    if (name == "prmt" && opcode.modifiers.empty()) return COMPUTE(permute_bytes(b << 32 | uint32_t(a), c));
    if (name == "shf" && opcode.has("wrap") && opcode.has("l"))
        return COMPUTE((b << 32 | uint32_t(a)) << (c & 31) >> 32);
    if (name == "shf" && opcode.has("wrap")) return COMPUTE((b << 32 | uint32_t(a)) >> (c & 31));
    return nullptr;
}

void insert_bits(const Instruction& instruction, Warp& warp, Mask mask) {
    Lanes result;
    for (int lane = 0; lane < WARP; lane++) {
        const auto operand = [&](int index) { return warp.registers[instruction.operands[index]][lane]; };
        const Word start = operand(3) & 63, field = ((1ull << (operand(4) & 63)) - 1) << start;
        result[lane] = (operand(2) & ~field) | (operand(1) << start & field);
    }
    warp.set(instruction.operands[0], result, mask);
}

Operation counted_as(const std::string& name, Operation add) {
    if (name == "add" || name == "sub") return add;
    if (name == "mul") return Operation(add + 1);
    return name == "fma" || name == "mad" ? Operation(add + 2) : UNCOUNTED;
}

Handler typed(const Opcode& opcode, Instruction& instruction) {
    const auto [kind, bits] = opcode.type();
    if (kind == 'h' || kind == 'f') {
        const Operation add = kind == 'h' || bits == 16 ? HADD : bits == 32 ? FADD : DADD;
        instruction.operation = counted_as(opcode.name, add);
        return add == HADD   ? halves(opcode)
               : add == FADD ? floating<float>(opcode, instruction)
                             : floating<double>(opcode, instruction);
    }
    if (bits == 16) return (kind == 's' ? integer<int16_t> : integer<uint16_t>)(opcode, instruction);
    if (bits == 32) return (kind == 's' ? integer<int32_t> : integer<uint32_t>)(opcode, instruction);
    if (bits == 64) return (kind == 's' ? integer<int64_t> : integer<uint64_t>)(opcode, instruction);
    return nullptr;
}

}  // namespace

void decode_arithmetic(const Opcode& opcode, Instruction& instruction) {
    instruction.run = opcode.name == "bfi" ? insert_bits : bitwise(opcode);
    if (!instruction.run) instruction.run = typed(opcode, instruction);
}

}  // namespace stand_in::ptx
