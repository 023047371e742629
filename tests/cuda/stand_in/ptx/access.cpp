// Loads, stores and atomics, each checked for bounds and alignment.
#include "ptx.hpp"

namespace stand_in::ptx {
namespace {

enum Space { GENERIC, GLOBAL, SHARED, LOCAL, PARAMETER };

[[noreturn]] void fault(CUresult code, const char* what, Word address) {
    throw Fault{code, std::string(what) + " at offset " + std::to_string(address & (SHARED_WINDOW - 1))};
}

[[gnu::always_inline]] inline char* locate(Warp& warp, int lane, int space, Word address, unsigned size,
                                           bool writes) {
    if (address & (size - 1)) fault(CUDA_ERROR_MISALIGNED_ADDRESS, "a misaligned access", address);
    if (space == GENERIC) {
        const Word window = address & ~(SHARED_WINDOW - 1);
        space = window == SHARED_WINDOW ? SHARED : window == LOCAL_WINDOW ? LOCAL : GLOBAL;
    }
    if (space == GLOBAL) {
        char* place = resolve(warp.launch->context, address, size);
        if (!place) fault(CUDA_ERROR_ILLEGAL_ADDRESS, "an access outside any buffer", address);
        if (tally.counting) tally.access(address, size, writes);
        return place;
    }
    const Word offset = uint32_t(address);
    std::vector<char>& area = space == SHARED ? *warp.shared : warp.launch->arguments;
    if (offset + size > (space == LOCAL ? warp.local_bytes : area.size()))
        fault(CUDA_ERROR_ILLEGAL_ADDRESS, "an access beyond shared, local or parameter memory", offset);
    return (space == LOCAL ? warp.local + lane * warp.local_bytes : area.data()) + offset;
}

// Modes: the space, and the elements of the vector.
template <class T>
void load(const Instruction& instruction, Warp& warp, Mask mask) {
    const int space = instruction.mode[0], count = instruction.mode[1];
    const Lanes& base = warp.registers[instruction.operands[count]];
    const char* places[WARP];
    for (Mask rest = mask; rest; rest &= rest - 1) {
        const int lane = __builtin_ctz(rest);
        places[lane] = locate(warp, lane, space, base[lane] + instruction.offset, count * sizeof(T), false);
    }
    for (int element = 0; element < count; element++) {
        Lanes& target = warp.registers[instruction.operands[element]];
        for (Mask rest = mask; rest; rest &= rest - 1) {
            const int lane = __builtin_ctz(rest);
            T value;
            std::memcpy(&value, places[lane] + element * sizeof(T), sizeof(T));
            target[lane] = value;
        }
    }
}

template <class T>
void store(const Instruction& instruction, Warp& warp, Mask mask) {
    const int space = instruction.mode[0], count = instruction.mode[1];
    const Lanes& base = warp.registers[instruction.operands[0]];
    for (; mask; mask &= mask - 1) {
        const int lane = __builtin_ctz(mask);
        char* place = locate(warp, lane, space, base[lane] + instruction.offset, count * sizeof(T), true);
        for (int element = 0; element < count; element++) {
            const T value = warp.registers[instruction.operands[1 + element]][lane];
            std::memcpy(place + element * sizeof(T), &value, sizeof(T));
        }
    }
}

// Modes: the space, and whether the old value is kept (`atom`) or not (`red`).
template <class T>
void atomic_add(const Instruction& instruction, Warp& warp, Mask mask) {
    const int space = instruction.mode[0], kept = instruction.mode[1];
    for (; mask; mask &= mask - 1) {
        const int lane = __builtin_ctz(mask);
        const Word address = warp.registers[instruction.operands[kept]][lane] + instruction.offset;
        char* place = locate(warp, lane, space, address, sizeof(T), true);
        T old;
        std::memcpy(&old, place, sizeof(T));
        const T sum = old + as<T>(warp.registers[instruction.operands[kept + 1]][lane]);
        std::memcpy(place, &sum, sizeof(T));
        warp.registers[kept ? instruction.operands[0] : SINK][lane] = word_of(old);
    }
}

Handler loader(Type type) {
    const bool is_signed = type.kind == 's';
    if (type.bits == 8) return is_signed ? load<int8_t> : load<uint8_t>;
    if (type.bits == 16) return is_signed ? load<int16_t> : load<uint16_t>;
    if (type.bits == 32) return is_signed ? load<int32_t> : load<uint32_t>;
    return type.bits == 64 ? load<uint64_t> : nullptr;
}

Handler storer(Type type) {
    if (type.bits == 8) return store<uint8_t>;
    if (type.bits == 16) return store<uint16_t>;
    if (type.bits == 32) return store<uint32_t>;
    return type.bits == 64 ? store<uint64_t> : nullptr;
}

Handler adder(Type type) {
    if (type.kind == 'h' || type.bits < 32) return nullptr;
    if (type.kind == 'f') return type.bits == 32 ? atomic_add<float> : atomic_add<double>;
    return type.bits == 32 ? atomic_add<uint32_t> : atomic_add<uint64_t>;
}

}  // namespace

void decode_access(const Opcode& opcode, Instruction& instruction) {
    const std::string& name = opcode.name;
    if (opcode.widths.size() < 2) return;
    const Space space = opcode.has("global") || opcode.has("const") ? GLOBAL
                        : opcode.has("shared")                      ? SHARED
                        : opcode.has("local")                       ? LOCAL
                        : opcode.has("param")                       ? PARAMETER
                                                                    : GENERIC;
    if (name == "ld" || name == "ldu") {
        instruction.mode = {space, opcode.widths[0]};
        instruction.run = loader(opcode.type());
    } else if (name == "st") {
        instruction.mode = {space, opcode.widths[1]};
        instruction.run = storer(opcode.type());
    } else if ((name == "atom" || name == "red") && opcode.has("add")) {
        instruction.mode = {space, name == "atom"};
        instruction.run = adder(opcode.type());
    }
}

}  // namespace stand_in::ptx
