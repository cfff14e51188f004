"""Programs that teach the compiler their own functions and types, under numba-cuda's module names."""

import numba
import numpy as np
import pytest
from numba.core.errors import NumbaError

from drykernel.core.errors import UnsupportedError

PAIR_PROGRAM = """
    import numpy as np
    from numba import cuda
    from numba.cuda import cgutils, cudadecl, cudaimpl, extending, types
    from numba.cuda.typing.templates import AttributeTemplate

    def pair(left, right): ...

    class PairType(types.Type):
        pass

    pair_type = PairType("Pair")

    @extending.register_model(PairType)
    class PairModel(extending.core_models.StructModel):
        def __init__(self, manager, kind):
            super().__init__(manager, kind, [("left", types.int64), ("right", types.int64)])

    @extending.type_callable(pair)
    def type_pair(context):
        return lambda left, right: pair_type

    @cudaimpl.lower(pair, types.int64, types.int64)
    def make_pair(context, builder, signature, args):
        made = cgutils.create_struct_proxy(pair_type)(context, builder)
        made.left, made.right = args
        return made._getvalue()

    @cudadecl.register_attr
    class PairAttributes(AttributeTemplate):
        key = PairType

        def resolve_joined(self, kind):
            return types.int64

    @cudaimpl.lower_attr(PairType, "joined")
    def joined(context, builder, kind, value):
        return builder.OPERATION(builder.extract_value(value, 0), builder.extract_value(value, 1))

    @cuda.jit
    def join(a):
        a[0] = pair(a[0], a[1]).joined

    a = cuda.to_device(np.array([6, 7]))
    join[1, 1](a)
    print(a.copy_to_host()[0])
"""


def test_a_type_of_the_programs_own_runs_and_an_edit_to_it_is_not_served_from_the_cache(command):
    for operation, printed in (("add", "13\n"), ("mul", "42\n")):
        outcome = command.run_source(PAIR_PROGRAM.replace("OPERATION", operation))
        assert (outcome.code, outcome.stdout) == (0, printed), outcome.stderr


def test_an_overload_from_numba_cuda_is_for_the_device_alone(cuda):
    def answer(): ...

    @cuda.extending.overload(answer)
    def on_device():
        return lambda: 42

    @cuda.jit
    def ask(out):
        out[0] = answer()

    out = cuda.device_array(1)
    ask[1, 1](out)
    assert out.copy_to_host()[0] == 42
    with pytest.raises(NumbaError, match="current target"):
        numba.njit(lambda: answer())()


def test_is_jitted_knows_kernels(cuda):
    def nothing(): ...

    assert cuda.extending.is_jitted(cuda.jit(nothing))
    assert not cuda.extending.is_jitted(nothing)


def test_foreign_code_can_be_described_but_not_linked(cuda, session):
    source = cuda.CUSource("__device__ int f();", name="f.cu")
    assert source.name == "f.cu"
    assert not session.refusals
    with pytest.raises(UnsupportedError, match="link"):
        cuda.jit(link=[source])


def test_allocation_that_a_device_would_allow_is_refused_rather_than_called_wrong(cuda, monkeypatch):
    monkeypatch.setattr(cuda.config, "CUDA_ENABLE_NRT", True)

    @cuda.jit
    def allocates(out):
        out[0] = np.zeros(3)[0]

    with pytest.raises(UnsupportedError, match="CUDA_ENABLE_NRT"):
        allocates[1, 1](cuda.device_array(1))


def test_an_inlined_overload_may_give_a_view(cuda):
    def tail(a): ...

    @cuda.extending.overload(tail, inline="always")
    def tail_on_device(a):
        return lambda a: a[1:]

    @cuda.jit
    def mark(a):
        tail(a)[0] = 9

    a = cuda.to_device(np.zeros(2))
    mark[1, 1](a)
    assert a.copy_to_host().tolist() == [0, 9]


def test_an_extension_passes_a_struct_whose_arrays_are_checked(cuda, session):
    extending, types = cuda.extending, cuda.types
    Slot = type("Slot", (), {"array": cuda.to_device(np.zeros(2)), "index": 1})
    SlotType = type("SlotType", (types.Type,), {"__module__": __name__})
    extending.typeof_impl.register(Slot)(lambda value, context: SlotType("Slot"))

    @extending.register_model(SlotType)
    class SlotModel(extending.core_models.StructModel):
        def __init__(self, manager, kind):
            super().__init__(manager, kind, [("array", types.float64[::1]), ("index", types.int64)])

    for member in ("array", "index"):
        extending.make_attribute_wrapper(SlotType, member, member)

    class Flatten:
        def prepare_args(self, kind, slot, **_):
            return types.Tuple([types.float64[::1], types.int64]), (slot.array, slot.index)

    @cuda.jit(extensions=[Flatten()])
    def mark(slot):
        slot.array[slot.index + cuda.threadIdx.x] = 5

    mark[1, 1](Slot())
    assert Slot.array.copy_to_host().tolist() == [0, 5]
    assert [finding for finding in session.findings.values() if finding.severity == "error"] == []
    mark[1, 2](Slot())
    cuda.synchronize()
    assert "out-of-bounds" in [finding.kind for finding in session.findings.values()]
    with pytest.raises(NotImplementedError, match="extensions"):
        cuda.jit(mark.py_func)[1, 1](Slot())
