// Memory that a fiber sees at low addresses, as a 32-bit processor sees its local memory.
//
// Every window lies at an ordinary address too. Only one can be at the low addresses, and changing it takes
// microseconds, so a window is shown only once its fiber touches it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dk::cxx {

class Window {
  public:
    // Linux maps nothing below the first. A PIE-less Python lies at the second.
    static constexpr uintptr_t START = 64 << 10, LIMIT = 4 << 20;

    explicit Window(size_t size_bytes);
    Window(const Window&) = delete;
    ~Window();

    bool holds(uintptr_t address) const { return address >= START && address < size; }
    bool is_shown() const { return shown_ == this; }
    // Safe in a signal handler.
    void show() const;
    static void hide_all_but(const Window* wanted) {
        if (shown_ && shown_ != wanted) hide();
    }

    const size_t size;
    uint8_t* storage;

  private:
    static void hide();
    static const Window* shown_;
};

}  // namespace dk::cxx
