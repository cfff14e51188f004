"""The passes of one program, and which of them run a given launch.

Only sources with device code go through the device passes, and a pass that could not differ from the other,
or that no kernel needs, is left out. A kernel's kind follows from the tiles that its compiled code can reach.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from drykernel import cxx
from drykernel._native.cxx import demangled
from drykernel.core.errors import InvalidInputError, UnsupportedError
from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.core.session import Session, activated, current_session
from drykernel.core.spans import Span
from drykernel.cxx import launches
from drykernel.targets.ascend.toolchain import recipes
from drykernel.targets.ascend.toolchain.elements import element_formats
from drykernel.targets.ascend.toolchain.kernels import Entry, KernelCall, KernelKind
from drykernel.targets.ascend.toolchain.signatures import declares, parameter_names

_DEVICE_CODE = re.compile(r"\b(?:__global__|__aicore__|AICORE|__gm__)\b|<\s*<\s*<|[<\"]pto/")
_OWN_HALF = re.compile(
    r"\btypedef\b[^;]*\b(?:half|bfloat16_t)\s*;|\b(?:using|struct|class|define)\s+(?:half|bfloat16_t)\b"
)
_DEVICE_MACRO = re.compile(r"\b__(?:CCE_AICORE__|DAV_)")
_PASS_MACRO = re.compile(r"\b__DAV_\w*(?:VEC|CUBE)")
_CUBE_CODE = re.compile(r"\b(?:Mat|(?:Tile)?(?:Left|Right|Acc))\b|\b__DAV_\w*CUBE|\bTMATMUL")
_CONDITION = re.compile(r"(?m)^[ \t]*#[ \t]*(?:el)?if.*")
_BUILD_MACRO = re.compile(r"\b(?:__(?:DAV|CCE|CPU|NPU|PTO)_\w+|MEMORY_BASE|REGISTER_BASE)\b")
_EFFECT = re.compile(r"drykernel_request|__tsan_\w*(?:write|atomic|mem)|__wrap_|printf|put")
_COMPARED_MACRO = re.compile(r"\b(__CCE_AICORE__|__NPU_ARCH__)\s*[=!<>]")
_USES_DATA = re.compile(r"drykernel_\w+_tile|_ZNK?3pto|__tsan_\w*(?:write|atomic|mem)|__wrap_|printf|put")
_ORDINAL = re.compile(r"(?<=E)\d*_(?=Ly)|\d+\$_\d+")
_HIDDEN_LAUNCH = """
template <class... Types> void drykernel_hidden_launch(Types... values) {{ {name}<<<1>>>(values...); }}
auto drykernel_kept_launch = &drykernel_hidden_launch<{types}>;
"""


class Build:
    def __init__(self, program: cxx.Program, after: str) -> None:
        self._flavour = recipes.Flavour.of(current_session().options.arch)
        texts = {
            source: launches.without_comments(
                "\n".join(launches.users_texts(source, program.include_dirs).values())
            )
            for source in program.sources
        }
        if after:
            texts[program.sources[-1]] += f"\n{after}"
        self._text = "\n".join([*texts.values(), *(value for _, value in program.defines)])
        with_kernels = [source for source, text in texts.items() if _DEVICE_CODE.search(text)]
        self._program, self._texts = program, texts
        self._around = tuple(
            (
                source,
                recipes.opening(has_kernels=source in with_kernels, has_half=bool(_OWN_HALF.search(text))),
                after if source == program.sources[-1] else "",
            )
            for source, text in texts.items()
        )
        units = self._device_units(with_kernels)
        host = self._unit(recipes.HOST, program.sources, self._flavour.defines)
        if _DEVICE_MACRO.search(self._text):
            host = replace(host, device_qualifiers=("__global__", "__aicore__", "AICORE", "PTO_INTERNAL"))
        self.host, *binaries = cxx.compile_all([host, *units.values()])
        if len(with_kernels) < len(program.sources) and not all(map(_links, binaries)):
            binaries = cxx.compile_all(list(self._device_units(program.sources).values()))
        self._entries = dict(zip(units, map(_entries_of, binaries), strict=True))
        self._kernels: dict[str, tuple[KernelKind, Entry | None, Entry | None]] = {}
        self._parameters: dict[tuple[str, int], Sequence[str]] = {}

    def call(
        self,
        key: str,
        name: str,
        arguments: bytes,
        addresses: bytes,
        span: Span | None = None,
        types: str = "",
    ) -> KernelCall:
        """For the fields of a "launch" request, made at `span`."""
        if key not in self._kernels:
            try:
                found = {kind: each for kind, known in self._entries.items() if (each := _entry(known, key))}
                found = found or self._hidden_launch(name, types)
                vector, cube = found.get(KernelKind.VECTOR), found.get(KernelKind.CUBE)
                self._kernels[key] = self._kind_of(name, vector, cube, span), vector, cube
            except UnsupportedError as error:
                raise current_session().refuse(UnsupportedError(error.message, span)) from None
        values = np.frombuffer(addresses, np.uint64).tolist()
        if (name, len(values)) not in self._parameters:
            self._parameters[name, len(values)] = parameter_names(self._text, name, len(values))
        named = zip(self._parameters[name, len(values)], values, strict=True)
        pointers = tuple((parameter, address) for parameter, address in named if address)
        packed = np.frombuffer(arguments, np.uint8).copy()
        typed = zip(self._parameters[name, len(values)], element_formats(types), strict=False)
        elements = tuple((parameter, element) for parameter, element in typed if element)
        return KernelCall(name, *self._kernels[key], packed, pointers, elements)

    def _hidden_launch(self, name: str, types: str) -> dict[KernelKind, Entry]:
        """For a launch that only the host pass sees: build again, with a like launch added."""
        spelt = demangled(types).replace("(anonymous namespace)::", "")
        added = _HIDDEN_LAUNCH.format(name=name, types=spelt.partition("<")[2].removesuffix(">"))
        homes = [source for source, text in self._texts.items() if declares(text, name)][-1:]
        around = tuple((s, before, after + added * (s in homes)) for s, before, after in self._around)
        units = self._device_units(self._program.sources)
        with activated(Session()), contextlib.suppress(InvalidInputError):
            binaries = cxx.compile_all([replace(unit, around=around) for unit in units.values()])
            if found := {
                kind: entry
                for kind, binary in zip(units, binaries, strict=True)
                for added_key, entry in _entries_of(binary).items()
                if "drykernel_hidden_launch" in added_key
            }:
                return found
        raise UnsupportedError(
            f"this launch of `{name}`, which only the host pass sees, is not modelled\n"
            "take the `<<<...>>>` out of the `#if` that hides it from the device passes"
        )

    def _unit(self, recipe: cxx.Recipe, sources: Sequence[Path], defines: cxx.Defines) -> cxx.Unit:
        unit = self._program.unit(recipe)
        return replace(
            unit, sources=(*sources, recipes.RUNTIME), defines=defines + unit.defines, around=self._around
        )

    def _device_units(self, sources: Sequence[Path]) -> dict[KernelKind, cxx.Unit]:
        if not sources:
            return {}
        kinds = [KernelKind.VECTOR, KernelKind.CUBE] if _CUBE_CODE.search(self._text) else [KernelKind.VECTOR]
        differ = bool(_PASS_MACRO.search(self._text))
        return {
            kind: self._unit(recipes.DEVICE, sources, self._flavour.device_defines(kind if differ else None))
            for kind in ([self._flavour.forced] if self._flavour.forced else kinds)
        }

    def _kind_of(self, name: str, vector: Entry | None, cube: Entry | None, span: Span | None) -> KernelKind:
        on_vector, on_cube = _reached(vector), _reached(cube)
        vector_works, cube_works = _has_effect(on_vector), _has_effect(on_cube)
        if not vector_works and not cube_works:
            self._report_empty(name, span)
        elif not any(map(_USES_DATA.match, on_vector | on_cube)) and self._unmet_macros():
            # Only its set-up is left, such as `set_mask_norm()` before an `#if`.
            self._report_empty(name, span)
        if vector is None or (cube_works and not vector_works):
            return KernelKind.CUBE
        if "drykernel_cube_tile" not in on_cube:
            return KernelKind.VECTOR
        return KernelKind.MIXED if "drykernel_vector_tile" in on_vector else KernelKind.CUBE

    def _unmet_macros(self) -> set[str]:
        """Those that the program tests, and that are absent from every pass or have a value to compare."""
        conditions = "\n".join(_CONDITION.findall(self._text))
        units = self._device_units(self._program.sources).values()
        met = {name for unit in units for name, _ in unit.defines} | {"__CPU_SIM", "__PTO_AUTO__"}
        return set(_BUILD_MACRO.findall(conditions)) - met | set(_COMPARED_MACRO.findall(conditions))

    def _report_empty(self, name: str, span: Span | None) -> None:
        conditions = "\n".join(_CONDITION.findall(self._text))
        if tested := sorted(set(_BUILD_MACRO.findall(conditions))):
            raise UnsupportedError(
                f"the kernel `{name}` is empty when built for {self._flavour.name}, so it was not run\n"
                f"the program tests {', '.join(tested)}; choose the device with `--arch`, "
                "and give your build's macros with `-D`"
            )
        places = () if span is None else (Location(span, label="launched here"),)
        message = f"the kernel `{name}` is empty, so nothing of it was checked"
        advice = "if an `#if` has removed its body, give your build's macros with `-D`"
        current_session().report(Finding(Kind.MISUSE, Severity.WARNING, message, places, help=advice))


def build(program: cxx.Program, after: str = "") -> Build:
    """For the session's `--arch`. `after` is C++ that follows the last source, and may have launches."""
    if any(name == "__CPU_SIM" for name, _ in program.defines):
        raise InvalidInputError(
            "leave out `-D __CPU_SIM`: under it programs drop the synchronisation that is to be checked"
        )
    return Build(program, after)


def _links(binary: cxx.Binary) -> bool:
    """Host code beside a kernel may call into a source that was left out."""
    with activated(Session()):
        try:
            binary.load().close()
        except (InvalidInputError, UnsupportedError):
            return False
    return True


def _entries_of(binary: cxx.Binary) -> dict[str, Entry]:
    library = binary.load()
    entries = {}
    if library.native.address_of("drykernel_list_kernels"):
        fiber = cxx.Fiber(library, "drykernel_list_kernels")
        while (request := fiber.resume())[0] == "kernel":
            key, address = request[1]
            entries[key] = Entry(binary, address - library.native.base)
        if request[0] != cxx.RETURNED:
            message = (
                "a constructor of a global that calls the runtime or fails, beside kernels, is not modelled"
            )
            raise current_session().refuse(UnsupportedError(message, fiber.span()))
        fiber.close()
    library.close()
    return entries


def _entry(entries: dict[str, Entry], key: str) -> Entry | None:
    """A closure that only one pass sees shifts the numbers of those after it."""
    alike = [entry for known, entry in entries.items() if _ORDINAL.sub("", known) == _ORDINAL.sub("", key)]
    return alike[0] if len(alike) == 1 else entries.get(key)


def _reached(entry: Entry | None) -> set[str]:
    if entry is None:
        return set()
    if (symbols := entry.binary.reached_from(entry.offset)) is None:
        raise UnsupportedError("telling vector kernels from cube kernels needs `objdump`; install binutils")
    return symbols


def _has_effect(symbols: set[str]) -> bool:
    return any(map(_EFFECT.match, symbols))
