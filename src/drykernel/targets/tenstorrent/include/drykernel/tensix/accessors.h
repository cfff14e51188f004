// `TensorAccessor`. The machine knows every buffer, so an accessor holds only its base and its page size.
#pragma once

namespace tensor_accessor {

template <bool sharded, bool in_dram, uint32_t num_axes = 0, uint32_t banks = 0>
struct DistributionSpec {
    static constexpr bool is_interleaved = !sharded, is_dram = in_dram;
    using Shape = std::array<uint32_t, num_axes>;
    uint32_t base = 0;

    static constexpr uint32_t rank() { return num_axes; }
    static constexpr uint32_t num_banks() { return banks; }
    Shape tensor_shape() const { return shape("tensor_shape"); }
    Shape shard_shape() const { return shape("shard_shape"); }
    uint32_t tensor_volume() const { return volume(tensor_shape()); }
    uint32_t shard_volume() const { return volume(shard_shape()); }

    uint64_t ask(const char* name, uint32_t number = 0) const {
        return drykernel::call<uint64_t>("buffer_property", in_dram, base, name, number);
    }

  private:
    Shape shape(const char* name) const {
        Shape sizes{};
        for (uint32_t axis = 0; axis < num_axes; ++axis) sizes[axis] = ask(name, axis);
        return sizes;
    }
    static uint32_t volume(const Shape& sizes) {
        uint32_t product = 1;
        for (uint32_t size : sizes) product *= size;
        return product;
    }
};

template <bool in_dram>
auto make_interleaved_dspec() {
    return DistributionSpec<false, in_dram>{};
}

class Page {
  public:
    Page(uint64_t address, uint32_t id) : address_(address), id_(id) {}
    uint64_t noc_addr() const { return address_; }
    uint32_t page_id() const { return id_; }

  private:
    uint64_t address_;
    uint32_t id_;
};

// A range of a tensor's pages or of one shard's, and its own iterator. It skips what pads a shard.
template <class Accessor>
class Pages {
  public:
    Pages(const Accessor& accessor, uint32_t first, uint32_t stop, int32_t shard = -1)
        : accessor_(accessor), next_(first), stop_(stop), shard_(shard) {
        *this += 0;
    }

    Pages begin() const { return *this; }
    Pages end() const { return {accessor_, stop_, stop_, shard_}; }
    const Page& operator*() const { return page_; }
    const Page* operator->() const { return &page_; }
    Pages& operator++() { return *this += 1; }
    bool operator==(const Pages& other) const { return next_ == other.next_; }

    Pages& operator+=(uint32_t count) {
        for (next_ = std::min(next_ + count, stop_); next_ < stop_; ++next_) {
            int32_t id = next_;
            if (shard_ >= 0)
                id = accessor_.dspec().ask("shard_page", shard_ * accessor_.dspec().shard_volume() + next_);
            if (id < 0) continue;
            page_ = {accessor_.get_noc_addr(id), uint32_t(id)};
            break;
        }
        return *this;
    }

  private:
    Accessor accessor_;
    uint32_t next_, stop_;
    int32_t shard_;
    Page page_{0, 0};
};

}  // namespace tensor_accessor

template <class Spec>
class TensorAccessor {
  public:
    using DSpec = Spec;
    static constexpr bool is_dram = Spec::is_dram;

    template <class Args>
    requires requires { Args::AlignedPageSize; }
    TensorAccessor(const Args&, uint32_t base, uint32_t page_bytes = Args::AlignedPageSize)
        : TensorAccessor(Spec{}, base, page_bytes) {}
    TensorAccessor(std::type_identity_t<Spec>, uint32_t base, uint32_t page_bytes = 0)
        : bank_base_address(base), page_size(page_bytes ? page_bytes : Spec{base}.ask("page_bytes")) {}

    uint64_t get_noc_addr(uint32_t page, uint32_t offset = 0, uint8_t = 0) const {
        return tensix::page_address(is_dram, !Spec::is_interleaved, bank_base_address, page_size, page) +
               offset;
    }
    uint64_t get_shard_noc_addr(uint32_t shard, uint32_t offset = 0, uint8_t = 0) const {
        return dspec().ask("shard_address", shard) + offset;
    }
    uint32_t get_aligned_page_size() const { return page_size; }
    uint32_t get_bank_base_address() const { return bank_base_address; }
    Spec dspec() const { return {bank_base_address}; }

    bool is_local_bank(uint32_t x, uint32_t y, uint8_t = 0) const { return x == my_x[0] && y == my_y[0]; }
    bool is_local_addr(uint64_t address, uint8_t = 0) const {
        return is_local_bank(NOC_UNICAST_ADDR_X(address), NOC_UNICAST_ADDR_Y(address));
    }
    bool is_local_page(uint32_t page, uint8_t = 0) const { return is_local_addr(get_noc_addr(page)); }
    bool is_local_shard(uint32_t shard, uint8_t = 0) const {
        return is_local_addr(get_shard_noc_addr(shard));
    }

    tensor_accessor::Pages<TensorAccessor> pages(uint32_t first = 0, uint32_t stop = 0, uint8_t = 0) const {
        return {*this, first, stop || Spec::is_interleaved ? stop : dspec().tensor_volume()};
    }

    tensor_accessor::Pages<TensorAccessor> shard_pages(uint32_t shard, uint32_t first = 0, uint32_t stop = 0,
                                                       uint8_t = 0) const {
        return {*this, first, stop ? stop : dspec().shard_volume(), int32_t(shard)};
    }

    uint32_t bank_base_address, page_size;
};

template <class Args, class... Rest>
requires requires { Args::AlignedPageSize; }
TensorAccessor(const Args&, Rest...)
    ->TensorAccessor<
        tensor_accessor::DistributionSpec<Args::is_sharded, Args::is_dram, Args::RankCT, Args::NumBanksCT>>;

template <bool sharded, bool in_dram, class... Rest>
TensorAccessor(tensor_accessor::DistributionSpec<sharded, in_dram>, Rest...)
    -> TensorAccessor<tensor_accessor::DistributionSpec<sharded, in_dram>>;

template <class Spec>
void noc_async_read_shard(uint32_t shard, const TensorAccessor<Spec>& from, uint32_t target, TENSIX_NOC) {
    noc_async_read(from.get_shard_noc_addr(shard), target, from.page_size * from.dspec().shard_volume(), noc);
}

template <class Spec, bool posted = false>
void noc_async_write_shard(uint32_t shard, const TensorAccessor<Spec>& to, uint32_t source, TENSIX_NOC) {
    noc_async_write<0, true, posted>(source, to.get_shard_noc_addr(shard),
                                     to.page_size * to.dspec().shard_volume(), noc);
}

// One accessor for each of `args`, with base addresses from consecutive run-time arguments.
template <class... Args>
auto make_tensor_accessor_tuple(const std::tuple<Args...>& args, uint32_t first_address_argument) {
    return std::apply(
        [&](const auto&... each) {
            return std::tuple{TensorAccessor(each, get_arg_val<uint32_t>(first_address_argument++))...};
        },
        args);
}

// An accessor whose type is forgotten, so that unlike ones fit in an array.
struct AbstractTensorAccessorWrapper {
    AbstractTensorAccessorWrapper() = default;
    template <class Spec>
    AbstractTensorAccessorWrapper(const TensorAccessor<Spec>& accessor)
        : in_dram(Spec::is_dram),
          sharded(!Spec::is_interleaved),
          base(accessor.bank_base_address),
          page_size(accessor.page_size) {}

    uint64_t get_noc_addr(uint32_t page, uint32_t offset = 0, uint8_t = 0) const {
        return tensix::page_address(in_dram, sharded, base, page_size, page) + offset;
    }

    bool in_dram = false, sharded = false;
    uint32_t base = 0, page_size = 0;
};

template <class... Accessors>
auto make_abstract_tensor_accessor_wrappers(const std::tuple<Accessors...>& accessors) {
    return std::apply(
        [](const auto&... each) {
            return std::array<AbstractTensorAccessorWrapper, sizeof...(each)>{each...};
        },
        accessors);
}
