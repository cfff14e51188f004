#include <nanobind/nanobind.h>

namespace dk {
void bind_core(nanobind::module_& module);
void bind_gpu(nanobind::module_ module);
void bind_wafer(nanobind::module_ module);
void bind_cxx(nanobind::module_ module);
void bind_oracle(nanobind::module_ module);
}  // namespace dk

NB_MODULE(_native, module) {
    // Machines live as long as the process, by design.
    nanobind::set_leak_warnings(false);
    dk::bind_core(module);
    dk::bind_gpu(module.def_submodule("gpu"));
    dk::bind_wafer(module.def_submodule("wafer"));
    dk::bind_oracle(module.def_submodule("oracle"));
#ifdef __linux__
    dk::bind_cxx(module.def_submodule("cxx"));
#endif
}
