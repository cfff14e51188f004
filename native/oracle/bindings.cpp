// Arrays cross as bytes with an element type beside them, since NumPy cannot export bfloat16.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "oracle/normals.hpp"
#include "oracle/reduce.hpp"
#include "oracle/scan.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace dk::oracle {
namespace {

template <class T>
using Array = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Bytes = Array<const uint8_t>;

void require(bool condition, const char* complaint) {
    if (!condition) throw nb::value_error(complaint);
}

template <class T>
T* data_of(const Array<T>& array, size_t size, size_t alignment = sizeof(T)) {
    require(array.size() == size, "the arrays differ in length");
    require(size == 0 || reinterpret_cast<uintptr_t>(array.data()) % alignment == 0,
            "an array is not aligned");
    return array.data();
}

template <class T>
T* elements_of(const Array<T>& bytes, size_t count, Element type) {
    return data_of(bytes, count * size_bytes(type), size_bytes(type));
}

Scan scan_arrays(Bytes actual, Element actual_type, Bytes expected, Element expected_type, double atol,
                 double rtol, std::optional<Array<const double>> limits, std::optional<Array<uint8_t>> marks,
                 bool allow_non_finite, size_t threads) {
    const auto is_long = [](Element type) { return type == Element::int64 || type == Element::uint64; };
    require(actual_type == expected_type || !(is_long(actual_type) || is_long(expected_type)),
            "a 64-bit integer is compared only with its own type");
    const size_t count = actual.size() / size_bytes(actual_type);
    const Comparison comparison{{elements_of(actual, count, actual_type), actual_type},
                                {elements_of(expected, count, expected_type), expected_type},
                                atol,
                                rtol,
                                limits ? data_of(*limits, count) : nullptr,
                                marks ? data_of(*marks, count) : nullptr,
                                allow_non_finite};
    nb::gil_scoped_release unlocked;
    return scan(comparison, count, threads);
}

std::vector<size_t> reduce_arrays(const std::vector<Bytes>& inputs, Element type, int significant_bits,
                                  int min_exponent, Operator op, Array<uint8_t> result,
                                  std::optional<Array<double>> limits, size_t threads) {
    require(!inputs.empty() && is_float(type), "a reduction needs at least one array of floats");
    const size_t count = result.size() / size_bytes(type);
    Reduction reduction{{},
                        type,
                        {significant_bits, min_exponent},
                        op,
                        elements_of(result, count, type),
                        limits ? data_of(*limits, count) : nullptr};
    for (const Bytes& input : inputs) reduction.inputs.push_back(elements_of(input, count, type));
    nb::gil_scoped_release unlocked;
    return reduce(reduction, count, threads);
}

void fill(NormalStream& stream, Array<uint8_t> out, Element type) {
    require(type == Element::float64 || type == Element::float16, "the type must be float64 or float16");
    const size_t count = out.size() / size_bytes(type);
    void* data = elements_of(out, count, type);
    nb::gil_scoped_release unlocked;
    stream.take(count, type, data);
}

void bind_enums(nb::module_& module) {
    nb::enum_<Element>(module, "Element")
        .value("float64", Element::float64)
        .value("float32", Element::float32)
        .value("float16", Element::float16)
        .value("bfloat16", Element::bfloat16)
        .value("int8", Element::int8)
        .value("int16", Element::int16)
        .value("int32", Element::int32)
        .value("int64", Element::int64)
        .value("uint8", Element::uint8)
        .value("uint16", Element::uint16)
        .value("uint32", Element::uint32)
        .value("uint64", Element::uint64);
    nb::enum_<Operator>(module, "Operator")
        .value("sum", Operator::sum)
        .value("prod", Operator::prod)
        .value("max", Operator::max)
        .value("min", Operator::min);
    nb::enum_<Instructions>(module, "Instructions", nb::is_arithmetic())
        .value("portable", Instructions::portable)
        .value("avx2", Instructions::avx2)
        .value("avx512", Instructions::avx512);
}

}  // namespace
}  // namespace dk::oracle

namespace dk {

void bind_oracle(nb::module_ module) {
    using namespace oracle;
    bind_enums(module);
    module.def("best_instructions", &best_instructions);
    module.def("use_instructions", [](Instructions wanted) {
        require(wanted <= best_instructions(), "this CPU lacks those instructions");
        chosen_instructions = wanted;
    });
    nb::class_<Scan>(module, "Scan")
        .def_ro("mismatches", &Scan::mismatches)
        .def_ro("non_finite", &Scan::non_finite)
        .def_ro("largest_error", &Scan::largest_error)
        .def_ro("largest_at", &Scan::largest_at)
        .def_ro("first", &Scan::first)
        .def_ro("first_non_finite", &Scan::first_non_finite);
    module.def("scan", &scan_arrays, "actual"_a, "actual_type"_a, "expected"_a, "expected_type"_a, "atol"_a,
               "rtol"_a, "limits"_a.none(), "marks"_a.noconvert().none(), "allow_non_finite"_a, "threads"_a);
    module.def("reduce", &reduce_arrays, "inputs"_a, "element"_a, "significant_bits"_a, "min_exponent"_a,
               "op"_a, "result"_a.noconvert(), "limits"_a.noconvert().none(), "threads"_a);
    nb::class_<NormalStream>(module, "NormalStream")
        .def(nb::init<uint32_t>(), "seed"_a)
        .def("copy", [](const NormalStream& stream) { return stream; })
        .def("fill", &fill, "out"_a.noconvert(), "element"_a)
        .def(
            "skip", [](NormalStream& stream, size_t count) { stream.take(count, Element::float64, nullptr); },
            "count"_a, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace dk
