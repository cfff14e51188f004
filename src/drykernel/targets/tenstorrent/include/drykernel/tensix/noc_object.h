// The `Noc` object, and the endpoints that are not in the core's own L1.
#pragma once

// Says how a type serves as a transfer's end. Kernels may specialise it for their own types.
template <class T>
struct noc_traits_t;

enum class NocOptions : uint32_t {
    DEFAULT = 0,
    TXN_ID = 1,
    POSTED = 2,
    CUSTOM_VC = 4,
    MCAST_INCL_SRC = 8,
    INLINE_L1 = 16,
    INLINE_REG = 32,
};
constexpr NocOptions operator|(NocOptions a, NocOptions b) { return NocOptions(uint32_t(a) | uint32_t(b)); }
constexpr bool has_flag(NocOptions options, NocOptions flag) { return uint32_t(options) & uint32_t(flag); }

struct NocOptVals {
    uint32_t vc = NOC_UNICAST_WRITE_VC, trid = 0;
};

class Noc {
  public:
    enum class AddressType { NOC, LOCAL_L1 };
    static constexpr uint32_t INVALID_TXN_ID = 0xFFFFFFFF;

    // The older objects choose with these.
    struct McastMode {
        static constexpr NocOptions EXCLUDE_SRC = NocOptions::DEFAULT,
                                    INCLUDE_SRC = NocOptions::MCAST_INCL_SRC;
    };
    struct TxnIdMode {
        static constexpr NocOptions DISABLED = NocOptions::DEFAULT;
    };

  private:
    template <class T>
    using From = const typename noc_traits_t<T>::src_args_type&;
    template <class T>
    using To = const typename noc_traits_t<T>::dst_args_type&;
    template <class T>
    using ToMany = const typename noc_traits_t<T>::dst_args_mcast_type&;
    using Values = const NocOptVals&;

    template <class T>
    uint64_t remote_source(const T& end, From<T> args) const {
        return noc_traits_t<T>::template src_addr<AddressType::NOC>(end, *this, args);
    }
    template <class T>
    uint32_t local_source(const T& end, From<T> args) const {
        return noc_traits_t<T>::template src_addr<AddressType::LOCAL_L1>(end, *this, args);
    }
    template <class T>
    uint64_t remote_target(const T& end, To<T> args) const {
        return noc_traits_t<T>::template dst_addr<AddressType::NOC>(end, *this, args);
    }
    template <class T>
    uint32_t local_target(const T& end, To<T> args) const {
        return noc_traits_t<T>::template dst_addr<AddressType::LOCAL_L1>(end, *this, args);
    }
    static uint32_t channel(NocOptions options, Values values) {
        return has_flag(options, NocOptions::CUSTOM_VC) ? values.vc : NOC_UNICAST_WRITE_VC;
    }
    static int trid(NocOptions options, Values values) {
        return has_flag(options, NocOptions::TXN_ID) ? values.trid : tensix::ANY_TRID;
    }

    uint8_t id_;

  public:
    Noc() : id_(tensix::own_noc) {}
    explicit Noc(uint8_t id) : id_(id) {}

    uint8_t get_noc_id() const { return id_; }
    bool is_local_bank(uint32_t x, uint32_t y) const { return x == my_x[0] && y == my_y[0]; }
    bool is_local_addr(uint64_t address) const {
        return is_local_bank(NOC_UNICAST_ADDR_X(address), NOC_UNICAST_ADDR_Y(address));
    }

    template <NocOptions options = NocOptions::DEFAULT, uint32_t = 0, bool = true, class Source, class Target>
    void async_read(const Source& source, const Target& target, uint32_t size, From<Source> from,
                    To<Target> to, Values values = {}) const {
        if (has_flag(options, NocOptions::TXN_ID)) noc_async_read_set_trid(values.trid, id_);
        noc_async_read(remote_source(source, from), local_target(target, to), size, id_);
    }

    template <NocOptions options = NocOptions::DEFAULT, uint32_t = 0, class Source>
    void set_async_read_state(const Source& source, uint32_t size, From<Source> from,
                              Values values = {}) const {
        if (has_flag(options, NocOptions::TXN_ID)) noc_async_read_set_trid(values.trid, id_);
        noc_async_read_one_packet_set_state(remote_source(source, from), size, 0, id_);
    }

    // Up to one packet, the size is the one that was set with the state.
    template <NocOptions options = NocOptions::DEFAULT, uint32_t most = NOC_MAX_BURST_SIZE + 1, class Source,
              class Target>
    void async_read_with_state(const Source& source, const Target& target, uint32_t size, From<Source> from,
                               To<Target> to, Values values = {}) const {
        if (has_flag(options, NocOptions::TXN_ID)) noc_async_read_set_trid(values.trid, id_);
        if (most <= NOC_MAX_BURST_SIZE) size = tensix::read_state[id_].size;
        noc_async_read_with_state(remote_source(source, from), local_target(target, to), size, id_);
    }

    template <NocOptions options = NocOptions::DEFAULT, uint32_t = 0, bool = true, class Source, class Target>
    void async_write(const Source& source, const Target& target, uint32_t size, From<Source> from,
                     To<Target> to, Values values = {}) const {
        tensix::write(id_, local_source(source, from), remote_target(target, to), size,
                      channel(options, values), has_flag(options, NocOptions::POSTED), trid(options, values));
    }

    template <NocOptions = NocOptions::DEFAULT, uint32_t = 0, class Target>
    void set_async_write_state(const Target& target, uint32_t size, To<Target> to, Values values = {}) const {
        noc_async_write_one_packet_set_state(remote_target(target, to), size, id_, values.vc);
    }

    template <NocOptions options = NocOptions::DEFAULT, uint32_t most = NOC_MAX_BURST_SIZE + 1, class Source,
              class Target>
    void async_write_with_state(const Source& source, const Target& target, uint32_t size, From<Source> from,
                                To<Target> to, Values = {}) const {
        if (most <= NOC_MAX_BURST_SIZE) size = tensix::write_state[id_].size;
        noc_async_write_with_state<has_flag(options, NocOptions::POSTED)>(
            local_source(source, from), remote_target(target, to), size, id_);
    }

    template <NocOptions options = NocOptions::DEFAULT, uint32_t = 0, bool = true, class Source, class Target>
    void async_write_multicast(const Source& source, const Target& target, uint32_t size, uint32_t num_dests,
                               From<Source> from, ToMany<Target> to, bool = false) const {
        uint64_t address = noc_traits_t<Target>::template dst_addr_mcast<AddressType::NOC>(target, *this, to);
        tensix::multicast(id_, local_source(source, from), address, size, num_dests,
                          has_flag(options, NocOptions::MCAST_INCL_SRC));
    }

    template <NocOptions options = NocOptions::DEFAULT, class Target>
    void inline_dw_write(const Target& target, uint32_t value, To<Target> to, uint8_t bytes = 0xF,
                         Values values = {}) const {
        noc_inline_dw_write<InlineWriteDst::DEFAULT, has_flag(options, NocOptions::POSTED)>(
            remote_target(target, to), value, bytes, id_, channel(options, values));
    }

    // Zeros reach L1 as reads of the core's own block of them.
    template <class Target>
    void async_write_zeros(const Target& target, uint32_t size, To<Target> to = {}) const {
        uint32_t address = local_target(target, to);
        for (uint32_t done = 0; done < size; done += MEM_ZEROS_SIZE)
            noc_async_read(get_noc_addr(MEM_ZEROS_BASE), address + done,
                           std::min<uint32_t>(size - done, MEM_ZEROS_SIZE), id_);
    }

    // A tensor's page gets them from `scratch`, which the kernel has zeroed.
    template <class Target, class Scratch>
    void async_write_zeros(const Target& target, uint32_t size, To<Target> to, const Scratch& scratch) const {
        uint64_t address = remote_target(target, to);
        for (uint32_t done = 0; done < size; done += NOC_MAX_BURST_SIZE)
            noc_async_write(local_source(scratch, {}), address + done,
                            std::min<uint32_t>(size - done, NOC_MAX_BURST_SIZE), id_);
    }

    void write_zeros_l1_barrier() const { noc_async_read_barrier(id_); }
    void write_zeros_dram_barrier() const { noc_async_write_barrier(id_); }
    void async_atomic_barrier() const { noc_async_atomic_barrier(id_); }
    void async_full_barrier() const { noc_async_full_barrier(id_); }

    template <NocOptions options = NocOptions::DEFAULT>
    void async_read_barrier(Values values = {}) const {
        drykernel::call("noc_read_barrier", id_, trid(options, values));
    }
    template <NocOptions options = NocOptions::DEFAULT>
    void async_write_barrier(Values values = {}) const {
        drykernel::call("noc_write_barrier", id_, trid(options, values));
    }
    template <NocOptions options = NocOptions::DEFAULT>
    void async_writes_flushed(Values values = {}) const {
        drykernel::call("noc_writes_flushed", id_, trid(options, values),
                        has_flag(options, NocOptions::POSTED));
    }
    bool is_read_trid_flushed(uint32_t id) const {
        return ncrisc_noc_read_with_transaction_id_flushed(id_, id);
    }
};

namespace tensix {

// The traits of a type whose `Where::address(end, args)` is the same as a source and as a destination.
template <class Where>
struct EitherEnd {
    using src_args_type = typename Where::Args;
    using dst_args_type = typename Where::Args;

    template <Noc::AddressType type, class End>
    static auto src_addr(const End& end, const Noc&, const src_args_type& args) {
        return std::conditional_t<type == Noc::AddressType::NOC, uint64_t, uint32_t>(
            Where::address(end, args));
    }
    template <Noc::AddressType type, class End>
    static auto dst_addr(const End& end, const Noc& noc, const dst_args_type& args) {
        return src_addr<type>(end, noc, args);
    }
};

struct AtCoordinates {
    struct Args {
        uint32_t noc_x{}, noc_y{}, addr{};
    };
    static uint64_t address(const auto&, const Args& args) {
        return get_noc_addr(args.noc_x, args.noc_y, args.addr);
    }
};

struct AtAddress {
    struct Args {
        uint64_t noc_addr{};
    };
    static uint64_t address(const auto&, const Args& args) { return args.noc_addr; }
};

struct InBank {
    struct Args {
        uint32_t bank_id{}, addr{};
    };
    static uint64_t address(const auto& bank, const Args& args) {
        return bank.get_noc_addr_from_bank_id(args.bank_id, args.addr, 0);
    }
};

struct AtPage {
    struct Args {
        uint32_t page_id{}, offset_bytes{};
    };
    static uint64_t address(const auto& accessor, const Args& args) {
        return accessor.get_noc_addr(args.page_id, args.offset_bytes);
    }
};

struct InPage {
    struct Args {
        uint32_t offset_bytes{};
    };
    static uint64_t address(const auto& page, const Args& args) {
        return page.noc_addr() + args.offset_bytes;
    }
};

}  // namespace tensix

struct UnicastEndpoint {
    uint64_t get_noc_unicast_addr(uint32_t x, uint32_t y, uint32_t address, uint8_t) const {
        return ::get_noc_addr(x, y, address);
    }
};

struct PrecomposedUnicastEndpoint {};

struct MulticastEndpoint {
    uint64_t get_noc_multicast_addr(uint32_t x_start, uint32_t y_start, uint32_t x_end, uint32_t y_end,
                                    uint32_t address, uint8_t) const {
        return ::get_noc_multicast_addr(x_start, y_start, x_end, y_end, address);
    }
};

enum class AllocatorBankType { L1, DRAM };

template <AllocatorBankType type>
struct AllocatorBank {
    uint64_t get_noc_addr_from_bank_id(uint32_t bank, uint32_t address, uint8_t) const {
        return ::get_noc_addr_from_bank_id<type == AllocatorBankType::DRAM>(bank, address);
    }
};

template <>
struct noc_traits_t<UnicastEndpoint> : tensix::EitherEnd<tensix::AtCoordinates> {};
template <>
struct noc_traits_t<PrecomposedUnicastEndpoint> : tensix::EitherEnd<tensix::AtAddress> {};
template <AllocatorBankType type>
struct noc_traits_t<AllocatorBank<type>> : tensix::EitherEnd<tensix::InBank> {};
template <class Spec>
struct noc_traits_t<TensorAccessor<Spec>> : tensix::EitherEnd<tensix::AtPage> {};
template <>
struct noc_traits_t<AbstractTensorAccessorWrapper> : tensix::EitherEnd<tensix::AtPage> {};
template <>
struct noc_traits_t<tensor_accessor::Page> : tensix::EitherEnd<tensix::InPage> {};

template <>
struct noc_traits_t<MulticastEndpoint> {
    struct dst_args_mcast_type {
        uint32_t noc_x_start{}, noc_y_start{}, noc_x_end{}, noc_y_end{}, addr{};
    };

    template <Noc::AddressType>
    static uint64_t dst_addr_mcast(const MulticastEndpoint&, const Noc&, const dst_args_mcast_type& to) {
        return get_noc_multicast_addr(to.noc_x_start, to.noc_y_start, to.noc_x_end, to.noc_y_end, to.addr);
    }
};
