"""Turns units into binaries: from this process's memory, from the cache, or by compiling side by side."""

from __future__ import annotations

import json
import os
import re
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from drykernel.core.errors import DrykernelError, InvalidInputError
from drykernel.cxx import inputs, launches, messages
from drykernel.cxx.binary import Binary
from drykernel.cxx.compiler import Compiler, find_compiler
from drykernel.cxx.inputs import CACHE, GENERATED, Inputs, Ownership
from drykernel.cxx.jobs import Outcome, Steps, run_side_by_side
from drykernel.cxx.preludes import Prelude, define_lines, prelude_for
from drykernel.cxx.units import Unit

_UNROLL = re.compile(rb"(?m)^[ \t]*#pragma (GCC )?unroll\b.*$")
_UNROLL_ERROR = re.compile(r"#pragma GCC unroll|invalid value '0'; must be positive")

_binaries: dict[str, tuple[Inputs, Binary]] = {}


def compile_all(units: Sequence[Unit]) -> list[Binary]:
    """A binary for each unit. Of several that do not compile, the first one's error is raised."""
    try:
        compiler = find_compiler()
        preludes = {unit.recipe: prelude_for(compiler, unit.recipe) for unit in units}
        for prelude in preludes.values():
            prelude.start()
        builds = {unit: _Build(compiler, unit, preludes[unit.recipe]) for unit in dict.fromkeys(units)}
        if missing := [build for build in builds.values() if build.binary is None]:
            _compile(missing)
        return [builds[unit].result() for unit in units]
    except DrykernelError as error:
        raise messages.refused(error) from None


def _compile(builds: Sequence[_Build]) -> None:
    preludes = dict.fromkeys(build.prelude for build in builds)
    for prelude in preludes:
        prelude.start(for_compiling=True)
    for prelude in preludes:
        prelude.fingerprint()
    with tempfile.TemporaryDirectory(prefix="drykernel-", ignore_cleanup_errors=True) as folder:
        run_side_by_side(
            build.steps(number, Path(folder, str(position)))
            for position, build in enumerate(builds)
            for number in range(len(build.texts))
        )


def _text_around(source: Path, unit: Unit) -> str:
    path = os.path.abspath(source)
    if '"' in path or "\n" in path:
        raise InvalidInputError(f"C++ cannot include {source}, whose path has a quote or a line break in it")
    try:
        open(path, "rb").close()
    except OSError as error:
        raise InvalidInputError(f"cannot read {source}: {str(error.strerror).lower()}") from None
    before, after = next((own[1:] for own in unit.around if own[0] == source), (unit.before, unit.after))
    if unit.recipe.launches:
        search = [each.absolute() for each in unit.include_dirs]
        path = os.path.abspath(launches.compilable(source, search, unit.device_qualifiers))
        after = launches.rewritten(after)
    return f'#line 1 "{GENERATED}"\n{define_lines(unit.defines)}{before}\n#include "{path}"\n{after}\n'


class _Build:
    def __init__(self, compiler: Compiler, unit: Unit, prelude: Prelude) -> None:
        self.prelude = prelude
        self.texts = [_text_around(source, unit) for source in unit.sources]
        self._compiler, self._unit = compiler, unit
        self._ownership = Ownership.of(compiler, unit.recipe)
        self._search = [folder.absolute() for folder in unit.include_dirs]
        self._link_flags = compiler.link_flags(unit.recipe)
        self._started_ns = time.time_ns()
        self._num_compiled = 0
        self._failures: dict[int, Outcome] = {}
        self.binary = self._recall()

    def result(self) -> Binary:
        if self.binary is None:
            number, outcome = min(self._failures.items())
            raise messages.compile_error(outcome, self._unit, self._unit.sources[number], self._ownership)
        return self.binary

    def _find_key(self) -> None:
        fingerprint = self.prelude.fingerprint()
        self._key = fingerprint and inputs.digest(fingerprint, self.texts, self._search, self._link_flags)

    def _recall(self) -> Binary | None:
        self._find_key()
        if not self._key:
            return None
        if (known := _binaries.get(self._key)) is not None and inputs.unchanged(known[0]):
            return known[1]
        if (entry := CACHE.load(self._key)) is None:
            return None
        header, _, elf = entry.partition(b"\n")
        read = json.loads(header)
        return self._keep(elf, read) if inputs.unchanged(read) else None

    def _keep(self, elf: bytes, read: Inputs | None) -> Binary:
        binary = Binary(elf, self._unit, self._compiler, self._ownership)
        if self._key and read is not None:
            _binaries[self._key] = read, binary
        return binary

    def steps(self, number: int, folder: Path) -> Steps:
        """Compile one source. Whichever is last links."""
        folder.mkdir(exist_ok=True)
        source = folder / f"{number}.cpp"
        source.write_bytes(os.fsencode(self.texts[number]))
        command = [self._compiler.path, *self.prelude.flags]
        reading = [
            *(f"-I{each}" for each in self._search),
            str(source),
            "-MD",
            "-MT",
            "out",
            "-MF",
            f"{source}.d",
        ]
        header = ["-include", str(self.prelude.header)]
        outcome = yield [*command, *header, *reading, "-c", "-o", f"{source}.o"]
        if outcome.status and _UNROLL_ERROR.search(outcome.output):
            # Vendors' compilers take counts that older ones refuse, and unrolling changes no meaning.
            expanded = source.with_suffix(".ii")
            header = self._compiler.flags_to_preprocess(header)
            outcome = yield [*command, *header, *reading, "-E", "-o", str(expanded)]
            if not outcome.status:
                expanded.write_bytes(_UNROLL.sub(b"", expanded.read_bytes()))
                outcome = yield [*command, str(expanded), "-c", "-o", f"{source}.o"]
        if outcome.status:
            self._failures[number] = outcome
            return
        self._num_compiled += 1
        if self._num_compiled == len(self.texts):
            yield from self._link(folder)

    def _link(self, folder: Path) -> Steps:
        sources = [folder / f"{number}.cpp" for number in range(len(self.texts))]
        library = folder / "library.so"
        objects = (f"{source}.o" for source in sources)
        outcome = yield [self._compiler.path, *self._link_flags, *objects, "-o", str(library)]
        if outcome.status:
            self._failures[0] = outcome
            return
        rules = (os.fsdecode(Path(f"{source}.d").read_bytes()) for source in sources)
        files = dict.fromkeys(file for rule in rules for file in inputs.listed_files(rule))
        others = (f for f in files if not (f.startswith((str(folder), GENERATED)) or self.prelude.covers(f)))
        # The prelude may have been built anew since the cache was asked.
        self._find_key()
        read = inputs.record(others, self._ownership, self._search, self._started_ns)
        elf = library.read_bytes()
        self.binary = self._keep(elf, read)
        if self._key and read is not None:
            CACHE.store(self._key, json.dumps(read).encode() + b"\n" + elf)
