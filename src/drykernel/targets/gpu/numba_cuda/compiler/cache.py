"""Compiled kernels on disk, one file each.

A file is a checksum, a line of JSON and the object code. It appears by renaming, so concurrent runs need no
lock, and whatever goes wrong here costs only a compilation.
"""

from __future__ import annotations

import builtins
import contextlib
import dataclasses
import hashlib
import json
import os
import tempfile
from pathlib import Path
from typing import Any

from drykernel.core.sites import Declaration, Site
from drykernel.core.spans import Span
from drykernel.targets.gpu.numba_cuda.compiler.image import Image, Trap

FORMAT_VERSION = 1
MAX_BYTES = 256 * 1024**2
_CHECKSUM_BYTES = 32
_PLAIN = (str, int, float, bool, type(None))


def directory() -> Path:
    root = os.environ.get("DRYKERNEL_CACHE_DIR")
    if not root:
        import platformdirs

        root = platformdirs.user_cache_dir("drykernel")
    return Path(root, f"kernels-v{FORMAT_VERSION}")


def _is_private(folder: Path) -> bool:
    """The files are code that we run, so nobody else may be able to put them there."""
    status = folder.stat()
    return status.st_uid == os.getuid() and not status.st_mode & 0o022


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def load(key: str) -> Image | None:
    path = directory() / key
    try:
        if not _is_private(path.parent):
            return None
        data = path.read_bytes()
    except OSError:
        return None
    checksum, content = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
    if checksum != _checksum(key, content):
        return None
    with contextlib.suppress(OSError):
        path.touch()
    header, _, object_code = content.partition(b"\n")
    return _decode(json.loads(header), object_code)


def store(key: str, image: Image) -> None:
    if not all(map(_is_plain, image.traps.values())):
        return
    content = json.dumps(_encode(image)).encode() + b"\n" + image.object_code
    folder = directory()
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not _is_private(folder):
            return
        descriptor, temporary = tempfile.mkstemp(dir=folder, suffix=".part")
        try:
            with open(descriptor, "wb") as file:
                file.write(_checksum(key, content) + content)
            os.replace(temporary, folder / key)
        finally:
            Path(temporary).unlink(missing_ok=True)
        # Keys are random, so this looks at the folder after one store in sixteen.
        if key.startswith("0"):
            trim(folder, MAX_BYTES)


def trim(folder: Path, limit_bytes: int) -> None:
    """Remove the files that were used longest ago until the rest fit."""
    files = []
    for entry in os.scandir(folder):
        with contextlib.suppress(OSError):
            status = entry.stat()
            files.append((status.st_mtime, status.st_size, entry.path))
    total = 0
    for _, size_bytes, path in sorted(files, reverse=True):
        total += size_bytes
        if total > limit_bytes:
            Path(path).unlink(missing_ok=True)


def _is_plain(trap: Trap) -> bool:
    is_builtin = getattr(builtins, trap.exception.__name__, None) is trap.exception
    return is_builtin and all(type(argument) in _PLAIN for argument in trap.arguments)


def _encode(image: Image) -> dict[str, Any]:
    return {
        "sites": {
            symbol: list(map(dataclasses.astuple, sites)) for symbol, sites in image.site_tables.items()
        },
        "traps": [
            (
                code,
                trap.exception.__name__,
                trap.arguments,
                trap.function,
                trap.span and dataclasses.astuple(trap.span),
            )
            for code, trap in image.traps.items()
        ],
        "callees": image.callees,
        "needs": {
            name: getattr(image, name)
            for name in ("shared_bytes", "local_bytes", "constant_bytes", "cooperative")
        },
    }


def _decode(header: dict[str, Any], object_code: bytes) -> Image:
    def site(span: Any, name: str, declares: Any) -> Site:
        return Site(
            span and Span(*span), name, declares and Declaration(declares[0], declares[1], tuple(declares[2]))
        )

    return Image(
        object_code=object_code,
        site_tables={symbol: tuple(site(*one) for one in sites) for symbol, sites in header["sites"].items()},
        traps={
            code: Trap(getattr(builtins, exception), tuple(arguments), function, span and Span(*span))
            for code, exception, arguments, function, span in header["traps"]
        },
        callees=tuple((identity, argument_types) for identity, argument_types in header["callees"]),
        **header["needs"],
    )
