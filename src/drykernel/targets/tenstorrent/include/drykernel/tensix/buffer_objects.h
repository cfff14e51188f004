// Objects over the core's own L1: `CircularBuffer`, `DataflowBuffer` and `CoreLocalMem`.
//
// They rest on the plain `cb_*` calls, so a compute kernel has them too, less their use with the NoC.
#pragma once

#include <compare>
#include <concepts>

template <class T, class Address = uint32_t>
class CoreLocalMem {
  public:
    CoreLocalMem(std::integral auto address) : address_(address) {}
    CoreLocalMem(const tensix::Field& address) : address_(uint32_t(address)) {}
    CoreLocalMem(T* pointer) : address_(reinterpret_cast<uintptr_t>(pointer)) {}

    T* get_unsafe_ptr() const { return reinterpret_cast<T*>(address_); }
    Address get_address() const { return address_; }
    DRYKERNEL_INLINE T& operator[](uint32_t index) const { return reinterpret_cast<T*>(address_)[index]; }
    DRYKERNEL_INLINE T& operator*() const { return (*this)[0]; }
    T* operator->() const { return get_unsafe_ptr(); }
    explicit operator bool() const { return address_; }

    CoreLocalMem& operator+=(int32_t count) { return address_ += count * sizeof(T), *this; }
    CoreLocalMem& operator-=(int32_t count) { return *this += -count; }
    CoreLocalMem& operator++() { return *this += 1; }
    CoreLocalMem& operator--() { return *this -= 1; }
    CoreLocalMem operator++(int) { return ++*this - 1; }
    CoreLocalMem operator--(int) { return --*this + 1; }
    CoreLocalMem operator+(int32_t count) const { return CoreLocalMem(*this) += count; }
    CoreLocalMem operator-(int32_t count) const { return CoreLocalMem(*this) -= count; }
    std::ptrdiff_t operator-(const CoreLocalMem& other) const {
        return get_unsafe_ptr() - other.get_unsafe_ptr();
    }
    auto operator<=>(const CoreLocalMem&) const = default;

  private:
    uintptr_t address_;
};

namespace tensix {

class BufferObject {
  public:
    constexpr explicit BufferObject(uint32_t cb) : cb_(cb) {}

    void reserve_back(int32_t pages) const { cb_reserve_back(cb_, pages); }
    void push_back(int32_t pages) const { cb_push_back(cb_, pages); }
    void wait_front(int32_t pages) const { cb_wait_front(cb_, pages); }
    void pop_front(int32_t pages) const { cb_pop_front(cb_, pages); }
    uint32_t get_write_ptr() const {
        return drykernel::call<uint32_t>("cb_write_pointer", cb_) >> CB_ADDRESS_SHIFT;
    }
    uint32_t get_read_ptr() const {
        return drykernel::call<uint32_t>("cb_read_pointer", cb_) >> CB_ADDRESS_SHIFT;
    }
    void evil_set_write_ptr(uint32_t address) { get_local_cb_interface(cb_).fifo_wr_ptr = address; }
    void evil_set_read_ptr(uint32_t address) { get_local_cb_interface(cb_).fifo_rd_ptr = address; }

    uint32_t get_tile_size() const { return cb_field(cb_, "tile_bytes"); }
    uint32_t get_tile_r_dim() const { return cb_field(cb_, "tile_rows"); }
    uint32_t get_tile_c_dim() const { return cb_field(cb_, "tile_columns"); }
    uint32_t get_tile_hw() const { return get_tile_r_dim() * get_tile_c_dim(); }
    uint32_t get_tile_num_faces() const { return (get_tile_r_dim() + 15) / 16 * (get_tile_c_dim() / 16); }
    DataFormat get_dataformat() const { return DataFormat(cb_field(cb_, "data_format")); }

#ifdef COMPILE_FOR_TRISC
    uint32_t get_tile_address(uint32_t tile) const { return ckernel::get_tile_address(cb_, tile); }
    template <class T = uint32_t>
    T read_tile_value(uint32_t tile, uint32_t element) const {
        static_assert(sizeof(T) <= 4, "a value of a tile has at most 4 bytes");
        uint32_t word =
            ckernel::read_tile_value(cb_, tile, element * sizeof(T) / 4) >> element * sizeof(T) % 4 * 8;
        T value;
        __builtin_memcpy(&value, &word, sizeof(T));
        return value;
    }
#else
    bool pages_reservable_at_back(int32_t pages) const { return cb_pages_reservable_at_back(cb_, pages); }
    bool pages_available_at_front(int32_t pages) const { return cb_pages_available_at_front(cb_, pages); }
#endif

  protected:
    uint32_t cb_;
};

}  // namespace tensix

class CircularBuffer : public tensix::BufferObject {
  public:
    enum class AddrSelector { WRITE_PTR, READ_PTR };

    using BufferObject::BufferObject;
    constexpr uint32_t get_cb_id() const { return cb_; }
};

class DataflowBuffer : public tensix::BufferObject {
  public:
    constexpr DataflowBuffer(uint16_t id) : BufferObject(id) {}

    constexpr uint16_t get_id() const { return cb_; }
    uint32_t get_entry_size() const { return tensix::cb_field(cb_, "fifo_page_size"); }
    uint32_t get_stride_size() const { return get_entry_size(); }
    uint32_t get_total_num_entries() const { return tensix::cb_field(cb_, "fifo_num_pages"); }
    uint32_t get_total_size_bytes() const { return tensix::cb_field(cb_, "fifo_size"); }
    // Only later chips have anything to drain.
    void finish() {}
#ifndef COMPILE_FOR_TRISC
    void write_barrier(const Noc& noc) const { noc.async_write_barrier(); }
#endif
};

namespace experimental {
using ::CircularBuffer;
using ::CoreLocalMem;
using ::DataflowBuffer;
}  // namespace experimental

#ifndef COMPILE_FOR_TRISC

struct DataflowBufferArgs {
    uint32_t offset_bytes{};
};

// A CB as a transfer's end at the pointer of the kernel's choice.
template <CircularBuffer::AddrSelector selector>
struct CircularBufferView {
    const CircularBuffer& cb;

    uint32_t get_write_ptr() const {
        return selector == CircularBuffer::AddrSelector::READ_PTR ? cb.get_read_ptr() : cb.get_write_ptr();
    }
    uint32_t get_read_ptr() const { return get_write_ptr(); }
};

template <CircularBuffer::AddrSelector selector>
constexpr auto use(const CircularBuffer& cb) {
    return CircularBufferView<selector>{cb};
}

namespace tensix {

// Data leaves from the read pointer and arrives at the write pointer.
struct BufferEnd {
    using src_args_type = DataflowBufferArgs;
    using dst_args_type = DataflowBufferArgs;
    struct dst_args_mcast_type {
        uint32_t noc_x_start{}, noc_y_start{}, noc_x_end{}, noc_y_end{}, offset_bytes{};
    };

    template <Noc::AddressType type>
    static uint32_t src_addr(const auto& cb, const Noc&, const src_args_type& args) {
        static_assert(type == Noc::AddressType::LOCAL_L1, "a CB can only be the local end of a transfer");
        return cb.get_read_ptr() + args.offset_bytes;
    }
    template <Noc::AddressType type>
    static uint32_t dst_addr(const auto& cb, const Noc&, const dst_args_type& args) {
        static_assert(type == Noc::AddressType::LOCAL_L1, "a CB can only be the local end of a transfer");
        return cb.get_write_ptr() + args.offset_bytes;
    }
    template <Noc::AddressType>
    static uint64_t dst_addr_mcast(const auto& cb, const Noc&, const dst_args_mcast_type& to) {
        return get_noc_multicast_addr(to.noc_x_start, to.noc_y_start, to.noc_x_end, to.noc_y_end,
                                      cb.get_write_ptr() + to.offset_bytes);
    }
};

struct InLocalMemory {
    struct Args {
        uintptr_t offset_bytes{};
    };
    static uint64_t address(const auto& memory, const Args& args) {
        return memory.get_address() + args.offset_bytes;
    }
};

}  // namespace tensix

template <>
struct noc_traits_t<CircularBuffer> : tensix::BufferEnd {};
template <>
struct noc_traits_t<DataflowBuffer> : tensix::BufferEnd {};
template <CircularBuffer::AddrSelector selector>
struct noc_traits_t<CircularBufferView<selector>> : tensix::BufferEnd {};
template <class T, class Address>
struct noc_traits_t<CoreLocalMem<T, Address>> : tensix::EitherEnd<tensix::InLocalMemory> {};

#endif
