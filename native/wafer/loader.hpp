// Reads the image's Python objects, and rejects any that would lead the machine outside its own tables.
#pragma once

#include <nanobind/nanobind.h>

#include "wafer/program.hpp"

namespace dk::wafer {

// `user_sites` tells which of the program's sites lie in the user's files.
Program read_program(nanobind::handle image, const std::vector<bool>& user_sites, bool binds_queues);
ColorConfig read_config(nanobind::handle image);

}  // namespace dk::wafer
