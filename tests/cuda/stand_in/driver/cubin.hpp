// What the stand-in reads from a real cubin. One that was compiled with line information holds
// the PTX that it was made from, which is what the stand-in executes.
#pragma once

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <string>

namespace stand_in {

struct Cubin {
    int arch = 0;
    std::string ptx;
    // By kernel.
    std::map<std::string, int> registers, frame_bytes;

    static bool is_one(const char* image) { return std::strncmp(image, ELFMAG, SELFMAG) == 0; }

    explicit Cubin(const char* image) : image(image), header(at<Elf64_Ehdr>(0)) {
        arch = header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff;
        for (int index = 0; index < header.e_shnum; index++) {
            const Elf64_Shdr own = section(index);
            const std::string name = image + section(header.e_shstrndx).sh_offset + own.sh_name;
            if (name == ".nv_debug_ptx_txt") ptx.assign(image + own.sh_offset, own.sh_size);
            if (name == ".nv.info") read_attributes(own);
        }
        std::replace(ptx.begin(), ptx.end(), '\0', '\n');
    }

private:
    const char* image;
    Elf64_Ehdr header;

    template <class T>
    T at(size_t offset) const {
        T value;
        return std::memcpy(&value, image + offset, sizeof value), value;
    }

    Elf64_Shdr section(int index) const {
        return at<Elf64_Shdr>(header.e_shoff + index * sizeof(Elf64_Shdr));
    }

    // Each record is a format, an attribute and 16 bits, which in one format are a payload's size.
    void read_attributes(const Elf64_Shdr& info) {
        constexpr char WITH_PAYLOAD = 4, FRAME_SIZE = 0x11, REGISTER_COUNT = 0x2f;
        const Elf64_Shdr symbols = section(info.sh_link);
        for (size_t offset = info.sh_offset; offset < info.sh_offset + info.sh_size;) {
            const char format = image[offset], attribute = image[offset + 1];
            if (attribute == FRAME_SIZE || attribute == REGISTER_COUNT) {
                const auto symbol =
                    at<Elf64_Sym>(symbols.sh_offset + at<uint32_t>(offset + 4) * sizeof(Elf64_Sym));
                const std::string name = image + section(symbols.sh_link).sh_offset + symbol.st_name;
                (attribute == FRAME_SIZE ? frame_bytes : registers)[name] = at<uint32_t>(offset + 8);
            }
            offset += 4 + (format == WITH_PAYLOAD ? at<uint16_t>(offset + 2) : 0);
        }
    }
};

}  // namespace stand_in
