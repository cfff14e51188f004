// A processor's own record of a circular buffer. The machine holds the numbers; these fields stand for them.
#pragma once

#include <new>

namespace tensix {

// Compute processors keep addresses and sizes in units of 16 bytes.
extern const uint32_t CB_ADDRESS_SHIFT;

inline uint32_t cb_field(uint32_t cb, const char* name) {
    return drykernel::call<uint32_t>("cb_get_field", cb, name);
}

struct Field {
    uint32_t cb;
    const char* name;
    uint32_t shift, copied = 0;

    Field(uint32_t index, const char* field, uint32_t units = CB_ADDRESS_SHIFT)
        : cb(index), name(field), shift(units) {}
    // A copy would follow the pointer as it moves, where the device's copy is a plain number.
    Field(const Field& other) : cb(other.cb), name(nullptr), shift(other.shift), copied(other) {}

    operator uint32_t() const { return name ? cb_field(cb, name) >> shift : copied; }
    template <class T>
    explicit operator T*() const {
        return reinterpret_cast<T*>(uintptr_t{uint32_t(*this)});
    }
    Field& operator=(uint32_t value) {
        copied = value;
        if (name) drykernel::call("cb_set_field", cb, name, value << shift);
        return *this;
    }
    Field& operator=(const Field& other) { return *this = uint32_t(other); }
    Field& operator+=(uint32_t amount) { return *this = *this + amount; }
    Field& operator-=(uint32_t amount) { return *this = *this - amount; }
};

}  // namespace tensix

struct LocalCBInterface {
    explicit LocalCBInterface(uint32_t cb)
        : fifo_rd_ptr{cb, "fifo_rd_ptr"},
          fifo_wr_ptr{cb, "fifo_wr_ptr"},
          fifo_size{cb, "fifo_size"},
          fifo_limit{cb, "fifo_limit"},
          fifo_page_size{cb, "fifo_page_size"},
          fifo_num_pages{cb, "fifo_num_pages", 0} {}

    tensix::Field fifo_rd_ptr, fifo_wr_ptr, fifo_size, fifo_limit, fifo_page_size, fifo_num_pages;
};

template <int = 0>
LocalCBInterface& get_local_cb_interface(uint32_t cb) {
    alignas(LocalCBInterface) static unsigned char records[NUM_CIRCULAR_BUFFERS][sizeof(LocalCBInterface)];
    return *new (records[cb]) LocalCBInterface(cb);
}
