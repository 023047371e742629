// The machine that the stand-ins play, set by a test through the environment.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace stand_in {

inline std::string setting(const char* name, const char* otherwise = "") {
    const char* value = std::getenv(name);
    return value ? value : otherwise;
}

// Whether `quirk` is among the words of STAND_IN_QUIRKS.
inline bool plays(const std::string& quirk) {
    static const std::string quirks = " " + setting("STAND_IN_QUIRKS") + " ";
    return quirks.find(" " + quirk + " ") != std::string::npos;
}

// As cuDriverGetVersion gives it: 12090 for CUDA 12.9.
inline int driver_version() { return std::stoi(setting("STAND_IN_DRIVER", "13000")); }

struct Gpu {
    int ordinal;
    int arch;

    // Falls as CUDA's ordinal rises, so that NVML's order is the reverse of CUDA's.
    int bus() const { return 0xa1 - 0x20 * ordinal; }
    unsigned char uuid_byte(int index) const { return 0xa0 + 0x10 * ordinal + index; }
    unsigned sm_clock_mhz() const { return 1500 + 100 * ordinal; }
    unsigned memory_clock_mhz() const { return 5000 + 100 * ordinal; }
};

inline const std::vector<Gpu>& gpus() {
    static const std::vector<Gpu> all = [] {
        std::vector<Gpu> list;
        std::istringstream archs(setting("STAND_IN_GPUS", "89"));
        for (int arch; archs >> arch;) list.push_back({int(list.size()), arch});
        return list;
    }();
    return all;
}

// Appends a line to the file that the test reads afterwards.
inline void record(const std::string& line) {
    static const std::string path = setting("STAND_IN_LOG");
    if (FILE* file = path.empty() ? nullptr : std::fopen(path.c_str(), "a")) {
        std::fprintf(file, "%s\n", line.c_str());
        std::fclose(file);
    }
}

// A call that breaks NVIDIA's rules. It fails the test even if the caller ignores `code`.
template <class Code>
Code misuse(Code code, const std::string& what) {
    record("misuse: " + what);
    return code;
}

#define REQUIRE(condition, code) \
    if (!(condition)) return stand_in::misuse(code, std::string(__func__) + " needs " #condition)

}  // namespace stand_in
