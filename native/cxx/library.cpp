#include "cxx/library.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>

namespace dk::cxx {
namespace {

template <typename Record>
Record& record_at(std::string& bytes, uint64_t offset) {
    if (offset + sizeof(Record) > bytes.size()) throw std::invalid_argument("the library is cut short");
    return *reinterpret_cast<Record*>(bytes.data() + offset);
}

// Python loads extensions privately, but the libraries must find the hooks in this one.
void publish_hooks() {
    static const bool published = [] {
        Dl_info self;
        return dladdr(reinterpret_cast<void*>(&publish_hooks), &self) &&
               dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
    }();
    if (!published) throw std::runtime_error("the access hooks could not be published");
}

// The loader takes equal paths for one library, and descriptors are reused: so each path is spelt anew.
std::string fresh_path(int descriptor) {
    static uint64_t count = 0;
    std::string path = "/proc/self/fd/";
    for (uint64_t bits = ++count; bits; bits >>= 1) path += bits & 1 ? "./" : "../fd/";
    return path + std::to_string(descriptor);
}

}  // namespace

Image::Image(std::string elf) : bytes(std::move(elf)) {
    const auto& header = record_at<Elf64_Ehdr>(bytes, 0);
    for (unsigned index = 0; index < header.e_phnum; ++index) {
        const auto& segment = record_at<Elf64_Phdr>(bytes, header.e_phoff + index * sizeof(Elf64_Phdr));
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X) {
            code_start = segment.p_vaddr;
            code_end = segment.p_vaddr + segment.p_memsz;
        } else if (segment.p_type == PT_LOAD && segment.p_flags & PF_W) {
            data_start = segment.p_vaddr;
            data_end = segment.p_vaddr + segment.p_filesz;
            zeroed_end = segment.p_vaddr + segment.p_memsz;
        } else if (segment.p_type == PT_DYNAMIC) {
            for (uint64_t at = 0; at < segment.p_filesz; at += sizeof(Elf64_Dyn)) {
                auto& entry = record_at<Elf64_Dyn>(bytes, segment.p_offset + at);
                if (entry.d_tag == DT_INIT_ARRAY) constructors = entry.d_un.d_ptr;
                if (entry.d_tag == DT_INIT_ARRAYSZ) num_constructors = entry.d_un.d_val / sizeof(void*);
                if (entry.d_tag == DT_INIT_ARRAYSZ || entry.d_tag == DT_FINI_ARRAYSZ) entry.d_un.d_val = 0;
            }
        }
    }
}

Library::Library(std::shared_ptr<Image> source) : image(std::move(source)) {
    publish_hooks();
    int descriptor = memfd_create("drykernel-library", MFD_CLOEXEC);
    if (descriptor < 0) throw std::runtime_error(std::strerror(errno));
    bool written =
        write(descriptor, image->bytes.data(), image->bytes.size()) == ssize_t(image->bytes.size());
    handle_ = written ? dlopen(fresh_path(descriptor).c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
    close(descriptor);
    if (!handle_) throw std::runtime_error(written ? dlerror() : "no memory for a copy of the library");
    link_map* map;
    dlinfo(handle_, RTLD_DI_LINKMAP, &map);
    base_ = map->l_addr;
    fresh_data_.assign(reinterpret_cast<char*>(base_ + image->data_start),
                       image->data_end - image->data_start);
}

uintptr_t Library::address_of(const char* symbol) const {
    uintptr_t address = reinterpret_cast<uintptr_t>(dlsym(handle_, symbol));
    // The search goes on into the libraries that this one needs.
    return address - base_ < image->zeroed_end ? address : 0;
}

void Library::reset() {
    fresh_data_.copy(reinterpret_cast<char*>(base_ + image->data_start), fresh_data_.size());
    std::memset(reinterpret_cast<char*>(base_ + image->data_end), 0, image->zeroed_end - image->data_end);
    destructors_.clear();
    constructed_ = false;
}

void Library::construct() {
    if (constructed_) return;
    constructed_ = true;
    auto* functions = reinterpret_cast<void (**)()>(base_ + image->constructors);
    for (uint64_t index = 0; index < image->num_constructors; ++index) functions[index]();
}

void Library::destruct() {
    while (!destructors_.empty()) {
        auto [function, argument] = destructors_.back();
        destructors_.pop_back();
        function(argument);
    }
}

}  // namespace dk::cxx
