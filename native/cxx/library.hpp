// A compiled library, and loaded copies of it, each with statics of its own.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

namespace dk::cxx {

// The calls that lead to one place, innermost first, as offsets into the library.
using Trace = std::vector<uint32_t>;
constexpr size_t MAX_TRACE = 24;

// An ELF file, changed so that loading it runs none of its code: that is left to a fiber.
class Image {
  public:
    explicit Image(std::string elf);

    std::string bytes;
    uint64_t code_start = 0, code_end = 0;
    uint64_t data_start = 0, data_end = 0, zeroed_end = 0;
    uint64_t constructors = 0, num_constructors = 0;
    // The site numbers, by a hash of their traces. All copies share them.
    std::unordered_map<uint64_t, uint32_t> sites;
};

// It is never unloaded, because requests' names and exceptions' types point into it.
class Library {
  public:
    explicit Library(std::shared_ptr<Image> source);

    uintptr_t base() const { return base_; }
    uintptr_t address_of(const char* symbol) const;
    bool has_code_at(uintptr_t address) const {
        return address - base_ - image->code_start < image->code_end - image->code_start;
    }
    uint32_t offset_of(uintptr_t address) const { return address - base_; }

    // As if just loaded.
    void reset();
    // These two run the library's code.
    void construct();
    void destruct();
    void at_exit(void (*function)(void*), void* argument) { destructors_.emplace_back(function, argument); }

    const std::shared_ptr<Image> image;

  private:
    void* handle_;
    uintptr_t base_;
    std::string fresh_data_;
    bool constructed_ = false;
    std::vector<std::pair<void (*)(void*), void*>> destructors_;
};

}  // namespace dk::cxx
