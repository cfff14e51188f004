"""Finds, reads and parses source files, each once for all the programs of a compilation."""

from __future__ import annotations

import os
import stat
from collections.abc import Sequence

from drykernel.core.spans import Span
from drykernel.targets.cerebras import library
from drykernel.targets.cerebras.csl import syntax
from drykernel.targets.cerebras.csl.errors import MAX_SOURCE_BYTES, CompileError, NotModelledError, suggestion
from drykernel.targets.cerebras.csl.parser import parse


def library_name(path: str) -> str:
    """The `a/b` of `<a/b>` if the file is one of our libraries, else empty."""
    root = library.ROOT + os.sep
    return path.removeprefix(root).removesuffix(".csl") if path.startswith(root) else ""


def read_bytes(path: str) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise CompileError(f"cannot read {path}: it is not a file")
        if status.st_size > MAX_SOURCE_BYTES:
            raise NotModelledError(f"{path} is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB")
        with open(path, "rb") as file:
            return file.read()
    except (OSError, ValueError) as error:
        raise CompileError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


class Sources:
    def __init__(self, import_paths: Sequence[str] = ()) -> None:
        self._import_paths = [os.path.abspath(path) for path in import_paths]
        self._files: dict[str, syntax.File] = {}
        self._resolved: dict[tuple[str, str], str] = {}
        self.warnings: dict[tuple[str, Span | None], None] = {}
        self.printed: list[str] = []
        """The lines of `@comptime_print`."""

    def file(self, path: str) -> syntax.File:
        if path not in self._files:
            self._files[path] = parse(read_bytes(path), os.path.abspath(path))
        return self._files[path]

    def resolve(self, name: str, importing_file: str) -> str:
        """The path of a file, relative to the one that names it, or of a `<library>`."""
        path = self._resolved.get((name, importing_file))
        if path is None:
            if name.startswith("<") and name.endswith(">"):
                path = self._library(name[1:-1])
            else:
                path = os.path.abspath(os.path.join(os.path.dirname(importing_file), name))
                # SDK 1.0 programs also name files from where `cslc` runs.
                if not os.path.exists(path) and os.path.isfile(name):
                    path = os.path.abspath(name)
            self._resolved[name, importing_file] = path
        return path

    def _library(self, name: str) -> str:
        for root in (*self._import_paths, library.ROOT):
            for candidate in (f"{name}.csl", name):
                path = os.path.normpath(os.path.join(root, candidate))
                if os.path.isfile(path):
                    return path
        if name.split("/")[0] in library.DOCUMENTED:
            raise NotModelledError(f"the library `<{name}>` is not modelled")
        raise CompileError(f"there is no library `<{name}>`{suggestion(name, library.DOCUMENTED)}")
