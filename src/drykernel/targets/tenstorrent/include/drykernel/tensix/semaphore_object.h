// The `Semaphore` object of a data-movement kernel.
#pragma once

// A scope chooses among the mechanisms of later chips. These two have only one.
enum class SemScope : uint8_t { LOCAL_NONATOMIC, DM_LOCAL_CACHED, EXTERNAL, COMPUTE_ATOMIC };
struct SemaphoreBindingToken {
    uint32_t id;
    SemScope scope;
};

template <ProgrammableCoreType = ProgrammableCoreType::TENSIX>
class Semaphore {
  public:
    explicit Semaphore(uint32_t id) : address_(get_semaphore(id)) {}
    explicit Semaphore(SemaphoreBindingToken token) : Semaphore(token.id) {}

    uint32_t value() const { return *word(); }
    void set(uint32_t value) { noc_semaphore_set(word(), value); }
    void wait(uint32_t value) const { noc_semaphore_wait(word(), value); }
    void wait_min(uint32_t value) const { noc_semaphore_wait_min(word(), value); }
    void up(uint32_t amount) { drykernel::call("semaphore_add", address_, amount); }
    void down(uint32_t amount) {
        wait_min(amount);
        up(-amount);
    }

    void up(const Noc& noc, uint32_t x, uint32_t y, uint32_t amount, TENSIX_CHANNEL) {
        noc_semaphore_inc(get_noc_addr(x, y, address_), amount, noc.get_noc_id(), channel);
    }
    void inc_multicast(const Noc& noc, uint32_t x_start, uint32_t y_start, uint32_t x_end, uint32_t y_end,
                       uint32_t amount, uint32_t num_dests) {
        uint64_t target = get_noc_multicast_addr(x_start, y_start, x_end, y_end, address_);
        noc_semaphore_inc_multicast(target, amount, num_dests, noc.get_noc_id());
    }

    // These send this core's value, to the same semaphore or to `other`.
    void relay_unicast(const Noc& noc, const Semaphore& other, uint32_t x, uint32_t y) {
        noc_semaphore_set_remote(address_, get_noc_addr(x, y, other.address_), noc.get_noc_id());
    }
    template <NocOptions options = NocOptions::DEFAULT>
    void relay_multicast(const Noc& noc, const Semaphore& other, uint32_t x_start, uint32_t y_start,
                         uint32_t x_end, uint32_t y_end, uint32_t num_dests, bool = false) {
        uint64_t target = get_noc_multicast_addr(x_start, y_start, x_end, y_end, other.address_);
        tensix::multicast(noc.get_noc_id(), address_, target, 4, num_dests,
                          has_flag(options, NocOptions::MCAST_INCL_SRC));
    }
    template <NocOptions options = NocOptions::DEFAULT>
    void set_multicast(const Noc& noc, uint32_t x_start, uint32_t y_start, uint32_t x_end, uint32_t y_end,
                       uint32_t num_dests, bool = false) {
        relay_multicast<options>(noc, *this, x_start, y_start, x_end, y_end, num_dests);
    }

  private:
    volatile uint32_t* word() const { return reinterpret_cast<volatile uint32_t*>(uintptr_t{address_}); }

    uint32_t address_;
};
