// A PTX interpreter. Instructions are decoded once and run on a whole warp at a time. Each warp
// runs alone until a barrier, so a kernel that lacks one gives wrong results, as it may on a GPU.
#pragma once

#include <array>
#include <cstring>
#include <map>

#include "../device.hpp"

namespace stand_in::ptx {

constexpr int WARP = 32;
using Word = uint64_t;
using Mask = uint32_t;
using Lanes = std::array<Word, WARP>;
using Extent = std::array<unsigned, 3>;

template <class T>
T as(Word word) {
    if constexpr (std::is_integral_v<T>)
        return T(word);
    else if constexpr (sizeof(T) == 8)
        return __builtin_bit_cast(T, word);
    else if constexpr (sizeof(T) == 4)
        return __builtin_bit_cast(T, uint32_t(word));
    else
        return __builtin_bit_cast(T, uint16_t(word));
}

template <class T>
Word word_of(T value) {
    if constexpr (std::is_integral_v<T>)
        return Word(value);
    else if constexpr (sizeof(T) == 8)
        return __builtin_bit_cast(uint64_t, value);
    else if constexpr (sizeof(T) == 4)
        return __builtin_bit_cast(uint32_t, value);
    else
        return __builtin_bit_cast(uint16_t, value);
}

// Registers that every kernel has. Constants get registers too, so all operands are alike.
enum Fixed {
    ZERO,
    SINK,
    LANE,
    DYNAMIC_SHARED,
    TID,
    NTID = TID + 3,
    CTAID = NTID + 3,
    NCTAID = CTAID + 3,
    FIXED = NCTAID + 3
};

struct Launch {
    CUcontext context;
    Extent grid, block;
    unsigned dynamic_shared_bytes;
    std::vector<char> arguments;
};

struct Warp {
    Lanes* registers;
    Launch* launch;
    std::vector<char>* shared;
    char* local;
    unsigned local_bytes;
    Mask live, at_barrier;
    std::array<unsigned, WARP> next;

    void set(int index, const Lanes& values, Mask mask) {
        Lanes& target = registers[index];
        if (mask == ~0u)
            target = values;
        else
            for (int lane = 0; lane < WARP; lane++)
                target[lane] = mask >> lane & 1 ? values[lane] : target[lane];
    }
};

struct Instruction;
using Handler = void (*)(const Instruction&, Warp&, Mask);

enum class Flow { NEXT, WHOLE_WARP, BRANCH, BARRIER, EXIT };

struct Instruction {
    Handler run = nullptr;
    Flow flow = Flow::NEXT;
    Operation operation = UNCOUNTED;
    // In written order, with vectors flattened and an address's base in its place.
    std::array<int, 16> operands = {};
    int guard = ZERO;
    bool guard_negated = true;
    // An address's displacement, or a branch's target.
    int64_t offset = 0;
    // For the handler's own use.
    std::array<int, 4> mode = {};
};

struct Type {
    char kind = 0;  // b, s, u, f, p for a predicate, h for a pair of halves, t for tf32
    int bits = 0;
};

// An instruction's name, such as `ld.global.v4.f32`, and the sizes of its operands' vectors.
struct Opcode {
    std::string name;
    std::vector<std::string> modifiers;
    std::vector<Type> types;
    std::vector<int> widths;

    bool has(const char* modifier) const;
    Type type() const { return types.empty() ? Type{} : types.back(); }
};

// Each sets `run` if the instruction is one of its own.
void decode_arithmetic(const Opcode&, Instruction&);
void decode_conversion(const Opcode&, Instruction&);
void decode_access(const Opcode&, Instruction&);
void decode_collective(const Opcode&, Instruction&);

struct Kernel {
    struct Parameter {
        unsigned offset, size;
    };
    std::vector<Parameter> parameters;
    std::vector<Instruction> code;
    std::map<Word, int> constants;
    int registers = FIXED;
    unsigned argument_bytes = 0, shared_bytes = 0, local_bytes = 0, max_threads = 1024;
};

struct Module {
    int version = 0;  // 87 for PTX 8.7
    int target = 0;
    std::map<std::string, Kernel> kernels;
    std::vector<std::vector<char>> variables;
};

struct SyntaxError {
    int line;
    std::string what;
};

Module parse(const std::string& text, CUcontext context);
void execute(const Kernel& kernel, Launch& launch);

}  // namespace stand_in::ptx
