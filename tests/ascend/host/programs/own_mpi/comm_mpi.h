// A project's own header, which opens MPI at run time.
#pragma once

#include <dlfcn.h>

constexpr int WORLD = 0x44000000, INT = 0x4c000405;

template <typename... Arguments>
int mpi(const char* name, Arguments... arguments) {
    static void* library = dlopen("libmpi.so", RTLD_NOW);
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
}
