"""The cores' arithmetic against NumPy's, in programs put together by the assembler."""

import ml_dtypes
import numpy as np
import pytest

from drykernel.core.errors import InvalidInputError, UnsupportedError
from drykernel.targets.cerebras.arch import NUM_COLORS, WSE2
from drykernel.targets.cerebras.image.assembler import Assembler
from drykernel.targets.cerebras.image.bytecode import VECTOR_OPERATIONS, Op, Operand, Scalar
from drykernel.targets.cerebras.image.layout import Descriptor, DsdKind, pointer
from drykernel.targets.cerebras.image.program import Message, Program
from drykernel.targets.cerebras.image.wafer import WaferImage
from drykernel.targets.cerebras.machine.machine import Machine

COUNT = 2000
H, S, U, I = np.float16, np.float32, np.uint16, np.int16  # noqa: E741


def wide(values):
    return values.astype(np.float64)


def bit_counts(count):
    return lambda a: np.array([count(f"{value:016b}") for value in a])


# The types of the destination and the sources, and the result before it is rounded.
OPERATIONS = {
    **{name: ((kind, kind), lambda a: a) for name, kind in (("mov16", U), ("mov32", np.uint32))},
    "clz": ((U, U), bit_counts(lambda bits: 16 - len(bits.lstrip("0")))),
    "ctz": ((U, U), bit_counts(lambda bits: 16 - len(bits.rstrip("0")))),
    "popcnt": ((U, U), bit_counts(lambda bits: bits.count("1"))),
    "fh2s": ((S, H), wide),
    "fs2h": ((H, S), wide),
    "fh2xp16": ((I, H), lambda a: np.nan_to_num(wide(a)).clip(-32768, 32767)),
    "fs2xp16": ((I, S), lambda a: np.nan_to_num(wide(a)).clip(-32768, 32767)),
    "xp162fh": ((H, I), wide),
    "xp162fs": ((S, I), wide),
    "add16": ((U, U, U), np.add),
    "sub16": ((U, U, U), np.subtract),
    "and16": ((U, U, U), np.bitwise_and),
    "or16": ((U, U, U), np.bitwise_or),
    "xor16": ((U, U, U), np.bitwise_xor),
    "sll16": ((U, U, U), np.left_shift),
    "slr16": ((U, U, U), np.right_shift),
    "sar16": ((I, I, U), np.right_shift),
    "faddhs": ((S, S, H), lambda a, b: wide(a) + wide(b)),
    "fmach": ((H,) * 4, lambda a, b, c: wide(a) + wide(b) * wide(c)),
    "fmacs": ((S,) * 4, lambda a, b, c: a + b * c),
    "fmachs": ((S, S, H, H), lambda a, b, c: wide(a) + wide(b) * wide(c)),
}
for suffix, real in (("h", H), ("s", S)):
    OPERATIONS |= {
        f"fmov{suffix}": ((real,) * 2, lambda a: a),
        f"fabs{suffix}": ((real,) * 2, np.abs),
        f"fneg{suffix}": ((real,) * 2, np.negative),
        f"fnorm{suffix}": ((real,) * 2, lambda a: 2 * np.frexp(wide(a))[0]),
        f"fadd{suffix}": ((real,) * 3, lambda a, b: wide(a) + wide(b)),
        f"fsub{suffix}": ((real,) * 3, lambda a, b: wide(a) - wide(b)),
        f"fmul{suffix}": ((real,) * 3, lambda a, b: wide(a) * wide(b)),
        f"fmax{suffix}": ((real,) * 3, lambda a, b: np.fmax(wide(a), wide(b))),
        f"fscale{suffix}": ((real, real, I), lambda a, b: np.ldexp(wide(a), b)),
    }


def load(program):
    routes = np.full((1, 1, NUM_COLORS), -1, np.int32)
    return Machine(WaferImage(WSE2, [program], np.zeros((1, 1), np.int32), [], routes))


def place(program, content):
    address = program.allocate(len(content), 8)
    program.data[address:] = content
    return address


def operate(name, result_type, sources, half=Scalar.F16):
    program = Program("test")
    code = Assembler(program, "main")
    arrays = [np.zeros(len(sources[0]), result_type), *sources]
    addresses = [place(program, array.tobytes()) for array in arrays]
    operands = []
    for array, address in zip(arrays, addresses, strict=True):
        descriptor = Descriptor(DsdKind.MEMORY, (len(array),), pointer(address, array.nbytes)).pack()
        operands.append((Operand.DSD, code.constant(pointer(place(program, descriptor), len(descriptor)))))
    code.vector(name, operands, half=half)
    program.startup = code.finish()
    return np.frombuffer(load(program).read(0, 0, addresses[0], arrays[0].nbytes), result_type)


def samples(random, dtype):
    """Half are any bits, with no signalling NaN; half are small numbers."""
    noise = np.frombuffer(random.bytes(COUNT * np.dtype(dtype).itemsize), dtype)
    with np.errstate(all="ignore"):
        return np.concatenate([noise * dtype(1), random.uniform(0, 20, COUNT).astype(dtype)])


@pytest.mark.parametrize("name", sorted(VECTOR_OPERATIONS.keys() - {"addc16"}))
def test_operation_matches_numpy(name, session):
    (result_type, *source_types), reference = OPERATIONS[name]
    random = np.random.default_rng(0)
    sources = [samples(random, dtype) for dtype in source_types]
    with np.errstate(all="ignore"):
        expected = reference(*sources).astype(result_type)
    np.testing.assert_array_equal(operate(name, result_type, sources), expected)


def test_carry_passes_from_element_to_element(session):
    sources = [np.array(words, U) for words in ([0xFFFF, 0xFFFF, 1], [1, 0, 1])]
    assert operate("addc16", U, sources).tolist() == [0, 0, 3]


def test_bfloat16_is_rounded_to_nearest_even(session):
    values = samples(np.random.default_rng(1), S)
    result = operate("fs2h", ml_dtypes.bfloat16, [values], Scalar.BF16)
    np.testing.assert_array_equal(result.astype(S), values.astype(ml_dtypes.bfloat16).astype(S))


@pytest.mark.parametrize(
    ("op", "kind", "left", "right", "expected"),
    [
        (Op.ADD, Scalar.I16, 32767, 1, -32768),
        (Op.SUB, Scalar.U16, 0, 1, 65535),
        (Op.DIV, Scalar.I16, -7, 2, -3),
        (Op.REM, Scalar.I16, -7, 2, -1),
        (Op.DIV, Scalar.I64, -(2**63), -1, -(2**63)),
        (Op.SHR, Scalar.I16, -8, 70, -1),
        (Op.SHL, Scalar.U32, 1, 64, 0),
        (Op.LT, Scalar.U64, -1, 1, 0),
    ],
)
def test_integers_wrap_and_divide_towards_zero(op, kind, left, right, expected, session):
    program = Program("test")
    code, address = Assembler(program, "main"), program.allocate(8, 8)
    result = code.compute(op, code.constant(left), code.constant(right), type=kind)
    code.emit(Op.STORE, result, code.constant(pointer(address, 8)))
    program.startup = code.finish()
    assert int.from_bytes(load(program).read(0, 0, address, 8), "little", signed=True) == expected


def test_unmodelled_feature_is_refused_by_name(session):
    program = Program("test")
    code = Assembler(program, "main")
    code.emit(Op.REFUSE, imm=program.message(Message("`@get_config`")))
    program.startup = code.finish()
    with pytest.raises(UnsupportedError, match="`@get_config` is not modelled"):
        load(program)


def test_damaged_code_is_rejected(session):
    program = Program("test")
    code = Assembler(program, "main")
    code.emit(Op.MOVE, 5, 6)
    code.finish()
    with pytest.raises(InvalidInputError, match="bad register"):
        load(program)
