"""What the firmware does for a kernel: arguments, coordinates, `DPRINT` and `ASSERT`."""

from __future__ import annotations

import os
import re

import numpy as np

from drykernel import cxx
from drykernel.core.findings import Kind
from drykernel.core.session import current_session
from drykernel.core.wording import counted
from drykernel.oracle.formats import number_format
from drykernel.targets.tenstorrent.arch import ARGS_BASE, ARGS_BYTES
from drykernel.targets.tenstorrent.diagnose.names import host_location
from drykernel.targets.tenstorrent.machine.processor import Handler, Processor, Role

_RISCS = ("BR", "NC", "TR0", "TR1", "TR2")
_FIELD = re.compile(r"{{|}}|{(\d*)(?::([^{}]*))?}")
_PRINTABLE = ("float32", "float16_b", "bfp8_b", "bfp4_b", "int8", "uint8", "uint16", "int32", "uint32")
_HELD_TEXT = "\x01"
_COMMON_OFFSET = ARGS_BYTES // 2


def _arguments(processor: Processor, common: int) -> list[int]:
    kernel = processor.kernel
    return kernel.common_runtime_args if common else kernel.runtime_args.get(processor.core.coord, [])


def argument(processor: Processor, index: int, common: int) -> int:
    words = _arguments(processor, common)
    if not 0 <= index < len(words):
        sort = "common run-time argument" if common else "run-time argument"
        given = counted(len(words), "argument") if words else "none"
        processor.fail(
            Kind.OUT_OF_BOUNDS,
            f"{sort} {index} is read, but the host has set {given}",
            f"read by {processor.name}",
            also=host_location(processor.kernel.span, "the kernel is created here"),
            help="" if common else "set the arguments on every core that runs the kernel, idle ones too",
        )
    if (processor, common) in processor.launch.stored_arguments:
        return int(processor.core.words[argument_address(processor, index, common) // 4])
    return words[index] & 0xFFFFFFFF


def argument_address(processor: Processor, index: int, common: int) -> int:
    """Arguments are put in L1 only for a kernel that asks where they are."""
    base = ARGS_BASE + processor.role * ARGS_BYTES + common * _COMMON_OFFSET
    if (processor, common) not in processor.launch.stored_arguments:
        processor.launch.stored_arguments.add((processor, common))
        words, stored = _arguments(processor, common), np.zeros(_COMMON_OFFSET // 4, np.uint32)
        stored[: len(words)] = [word & 0xFFFFFFFF for word in words]
        unset = np.array([[4 * len(words), _COMMON_OFFSET]])
        processor.write(base, stored.view(np.uint8), processor.site(), unset)
        processor.core.window.poison(base + 4 * len(words), base + _COMMON_OFFSET)
    return base + 4 * index


def position(processor: Processor) -> int:
    """A byte each, lowest first: virtual x and y, logical x and y, and the NoC."""
    noc = getattr(processor.kernel.config, "noc", 0)
    return int.from_bytes(bytes((*processor.core.virtual, *processor.core.coord, noc)), "little")


def failed_assertion(processor: Processor, condition: str) -> None:
    processor.fail(Kind.ASSERTION, f"`ASSERT({condition})` fails", f"in {processor.name}")


def _is_heard(processor: Processor) -> bool:
    chosen = os.environ.get("TT_METAL_DPRINT_CORES", "")
    if not chosen:
        current_session().note("a kernel has `DPRINT`s, which appear only if TT_METAL_DPRINT_CORES is set")
        return False
    riscs = os.environ.get("TT_METAL_DPRINT_RISCVS")
    if riscs and _RISCS[processor.role] not in re.split(r"[+,]", riscs) and "TR*" not in riscs:
        return False
    x, y = processor.core.coord
    numbers = [int(number) for number in re.findall(r"\d+", chosen)]
    if "-" in chosen and len(numbers) == 4:
        return numbers[0] <= x <= numbers[2] and numbers[1] <= y <= numbers[3]
    return not numbers or (x, y) in zip(numbers[::2], numbers[1::2], strict=False)


def _emit(processor: Processor, text: str) -> None:
    *lines, processor.printed = (processor.printed + text).split("\n")
    if lines and _is_heard(processor):
        x, y = processor.core.coord
        prefix = f"0:(x={x},y={y}):{_RISCS[processor.role]}: "
        if os.environ.get("TT_METAL_DPRINT_PREPEND_DEVICE_CORE_RISC") == "0":
            prefix = ""
        cxx.write_stdout("".join(f"{prefix}{line}\n" for line in lines))


def print_formatted(processor: Processor, form: str, *values: object) -> None:
    following = iter(range(len(form)))

    def field(match: re.Match[str]) -> str:
        if match[0] in ("{{", "}}"):
            return match[0][0]
        try:
            value, spec = values[int(match[1] or next(following))], match[2] or ""
            if value == _HELD_TEXT:
                return processor.held_texts.pop(0)
            return format(value, spec or ("g" if isinstance(value, float) else ""))
        except (IndexError, ValueError, TypeError):
            message = f"`DPRINT` cannot fill `{match[0]}` from its {counted(len(values), 'value')}"
            processor.fail(Kind.MISUSE, message, f"in {processor.name}")

    _emit(processor, _FIELD.sub(field, form))


def print_value(
    processor: Processor, value: object, width: int, precision: int, fixed: int, base: str
) -> None:
    """One item of the older `DPRINT << ...`."""
    if isinstance(value, float):
        value = format(value, f".{precision}{'f' if fixed else 'g'}")
    elif isinstance(value, int):
        value = format(value, base)
    _emit(processor, str(value).rjust(width))


def hold_tile_text(
    processor: Processor, index: int, tile: int, at_back: int, untilize: int, end_rows: int, *bounds: int
) -> None:
    """A `TileSlice`. `bounds` are the start, stop and step of its rows, then of its columns."""
    cb = processor.cb(index)
    if cb.tile != (32, 32) or cb.data_format.name.lower() not in _PRINTABLE:
        processor.refuse(f"a `TileSlice` of {cb.tile[0]}x{cb.tile[1]} {cb.data_format.name} tiles")
    locate = cb.back if at_back or processor.role is Role.PACK else cb.front
    data, _ = processor.read(
        locate(processor, tile * cb.page_bytes, cb.tile_bytes), cb.tile_bytes, processor.site()
    )
    values = number_format(cb.data_format.name).decode(data).astype(np.float64)
    if untilize:
        values = values.reshape(2, 2, 16, 16).transpose(0, 2, 1, 3)
    rows = values.reshape(32, 32)[
        bounds[0] : bounds[1] : bounds[2] or 1, bounds[3] : bounds[4] : bounds[5] or 1
    ]
    lines = (" ".join(f"{each:.9g}" for each in row) + " \n"[end_rows] for row in rows)
    processor.held_texts.append("".join(lines))


def finish_printing(processor: Processor) -> None:
    if processor.printed:
        _emit(processor, "\n")


HANDLERS: dict[str, Handler] = {
    "argument": argument,
    "argument_address": argument_address,
    "position": position,
    "failed_assertion": failed_assertion,
    "print_formatted": print_formatted,
    "print_value": print_value,
    "hold_tile_text": hold_tile_text,
    "refuse": lambda processor, what: processor.refuse(what),
}
