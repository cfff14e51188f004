"""A made-up target, compiled with each compiler that is installed."""

import shutil
from pathlib import Path

import pytest

from drykernel import cxx
from drykernel.core.actors import Actor
from drykernel.core.faults import FaultKind
from drykernel.core.memory import Memory

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="module", params=["g++", "clang++"])
def compiler(request):
    if shutil.which(request.param) is None:
        pytest.skip(f"{request.param} is not installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DRYKERNEL_CXX", request.param)
        yield request.param


@pytest.fixture(scope="module")
def recipe(compiler):
    vendor = cxx.Vendor("Acme", headers="acme/", names=r"acme_\w+", scopes="acme::")
    return cxx.Recipe((PROGRAMS / "vendor",), PROGRAMS / "vendor/acme.h", narrow_pointers=True, vendor=vendor)


@pytest.fixture(scope="module")
def kernels(recipe):
    return cxx.compile_all([cxx.Unit(recipe, (PROGRAMS / "kernels.cpp",))])[0]


@pytest.fixture
def marked():
    """The word in the comment of a span's line."""
    return lambda span: Path(span.file).read_text().splitlines()[span.line - 1].partition("// ")[2]


class Bench:
    def __init__(self, binary):
        self.binary = binary
        self.memory = Memory()
        self.actors = {}

    def actor(self, name):
        if name not in self.actors:
            self.actors[name] = Actor(self.memory, name)
        return self.actors[name]

    def start(self, entry, *arguments, by="a", window=None):
        """A fiber of a fresh copy, about to enter."""
        fiber = cxx.Fiber(self.binary.load(), entry, arguments, actor=self.actor(by), window=window)
        assert fiber.resume() == ("constructed", ())
        return fiber

    def finish(self, fiber, answer=0):
        """Its requests, up to its end."""
        requests = []
        while not fiber.is_over:
            requests.append(fiber.resume(answer))
        return requests

    def run(self, entry, *arguments, **keywords):
        fiber = self.start(entry, *arguments, **keywords)
        *requests, (end, _) = self.finish(fiber)
        assert end == cxx.RETURNED, fiber.finding("it")
        return requests

    def stop(self, entry, *arguments, **keywords):
        fiber = self.start(entry, *arguments, **keywords)
        assert self.finish(fiber)[-1][0] == cxx.STOPPED
        return fiber.finding("the kernel")

    def faults(self):
        return [FaultKind(fault.kind) for fault in self.memory.native.take_faults()]


@pytest.fixture
def bench(kernels, session):
    return Bench(kernels)
