"""What the three threads of a compute kernel share: the Src registers, Dst and the mailboxes.

Operands queue from unpack to math. The device holds two at a time and this model many more, so an
unpacker runs as far ahead as the circular buffers let it, and a deadlock that needs the device's
depth is missed. Dst is handed from math to pack in sections: two halves, or one with full sync.
"""

from __future__ import annotations

import random
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from drykernel import _native
from drykernel.core.findings import Kind, Severity
from drykernel.core.scheduler import Signal
from drykernel.targets.tenstorrent.compute.fpu import Precision
from drykernel.targets.tenstorrent.compute.operations import NEWER_SPELLINGS, Operation
from drykernel.targets.tenstorrent.compute.tiles import Tile
from drykernel.targets.tenstorrent.machine.processor import Handler, Processor, Role, Stall
from drykernel.targets.tenstorrent.machine.program import ComputeConfig

if TYPE_CHECKING:
    from drykernel.targets.tenstorrent.machine.circular import CircularBuffer

SRC_DEPTH = 64
_DST_TILES = 16
_NO_CB = -1


class Operands(NamedTuple):
    """What one call of the unpacker has left in the Src registers."""

    first: list[Tile]
    second: list[Tile]
    precision: Precision
    knowledge: _native.Knowledge
    reported: bool
    """The unpacker has found its init missing, which is not to be told twice."""


@dataclass(slots=True)
class Programmed:
    """What the last init left on one thread."""

    operation: Operation | None = None
    flag: int = 0
    """Whether the unpacker transposes, or math adds to Dst."""
    site: int = 0


@dataclass(slots=True)
class Configured:
    """The CB whose data format SrcA, SrcB or the packer is set to."""

    index: int = _NO_CB
    cb: CircularBuffer | None = None
    site: int = 0

    @property
    def is_set(self) -> bool:
        return self.index != _NO_CB

    def change(self, thread: Processor, new: int, old: int = _NO_CB) -> None:
        """With `old`, the device trusts that to be the present one, and does nothing if the two agree."""
        cbs = thread.core.cbs
        if old in cbs and new in cbs and cbs[old].data_format == cbs[new].data_format:
            return
        self.index, self.cb, self.site = new, cbs.get(new), thread.site()

    def fits(self, cb: CircularBuffer) -> bool:
        if self.cb is None:
            return False
        mine, other = self.cb.data_format, cb.data_format
        return mine == other or {mine.name, other.name} == {"Int32", "UInt32"}

    def report_misfit(self, thread: Processor, cb: CircularBuffer, unit: str, verb: str, remedy: str) -> None:
        if not self.is_set:
            thread.report(
                Kind.MISUSE,
                Severity.ERROR,
                f"CB {cb.index} is {verb} before the compute engine has been set up",
                f"{verb} by {thread.name}",
                help="start the kernel with `compute_kernel_hw_startup`, or with a full init such as "
                "`binary_op_init_common`, `init_sfpu` or `mm_init`",
            )
            return
        held = "no format" if self.cb is None else self.cb.data_format.name
        lacking = ", which this core does not have" if self.cb is None else ""
        # Between 32-bit formats the bits may well pass unchanged.
        harmless = self.cb is not None and self.cb.data_format.bits == cb.data_format.bits == 32
        thread.report(
            Kind.LAYOUT_MISMATCH,
            Severity.WARNING if harmless else Severity.ERROR,
            f"CB {cb.index} holds {cb.data_format.name}, but {unit} is set to {held}",
            f"{verb} by {thread.name}",
            also=[thread.at(f"{unit} is set up for CB {self.index}{lacking}", self.site)],
            notes=["an operation takes only the address from its CB, and a short init leaves formats alone"],
            help=f"call `{remedy}({cb.index})` first",
        )


@dataclass(slots=True)
class Section:
    """The part of Dst that math fills and then hands to pack. A cleared register is None."""

    tiles: list[Tile | None]
    committed: _native.Knowledge | None = None
    released: _native.Knowledge | None = None
    holds_reduction: bool = False


@dataclass(slots=True)
class Turn:
    """How far math, or pack, has come in the hand-over of Dst."""

    done: int = 0
    """Commits, or releases."""
    holds: bool = False
    began_at: int = 0
    ended_at: int = 0
    used: bool = False


@dataclass(slots=True)
class PackerState:
    format: Configured = field(default_factory=Configured)
    mask: str = ""
    """The axis of the reduction whose result alone is let through."""
    masked_at: int = 0
    """0 if the kernel set the mask itself."""
    untilizing_at: int = 0
    accumulates: bool = False
    relu: int = 0
    relu_threshold: int = 0


class Engine:
    def __init__(self, unpack: Processor, math: Processor, pack: Processor) -> None:
        config = math.kernel.config
        assert isinstance(config, ComputeConfig)
        self.unpack, self.math, self.pack, self.config = unpack, math, pack, config
        self.formats = (Configured(), Configured())
        self.unpack_program, self.math_program = Programmed(), Programmed()
        self.rearranging = Programmed()
        """A tilize or untilize init, which lasts until its uninit."""
        self.precisions: dict[int, Precision] = {}
        self.operands: deque[Operands] = deque()
        self.unpacked, self.consumed = Signal(), Signal()

        count = 1 if config.dst_full_sync_en else 2
        self.capacity = _DST_TILES // count // (2 if config.fp32_dest_acc_en else 1)
        self.sections = [Section([None] * self.capacity) for _ in range(count)]
        self.math_turn, self.pack_turn = Turn(), Turn()
        self.committed, self.released = Signal(), Signal()
        self.dst_mantissa_bits = 23 if config.fp32_dest_acc_en else 7

        self.vector_inits: dict[str, tuple[int, ...]] = {}
        """The SFPU inits that have been called, with their parameters."""
        self.constants: tuple[str, int] = ("", 0)
        """The init that last loaded the SFPU's constant registers, and its site."""
        self.running_sum: Tile | None = None
        self.random = random.Random(0)

        self.packer = PackerState()
        self.mail: defaultdict[tuple[int, int], deque[tuple[int, _native.Knowledge]]] = defaultdict(deque)
        self.mailed = Signal()

        self.operands_missing = Stall(
            lambda: bool(self.operands),
            self.unpacked,
            lambda: "needs operands from the unpacker",
            "Src, filled",
            lambda: (unpack,),
        )
        self.sources_full = Stall(
            lambda: len(self.operands) < SRC_DEPTH // 2,
            self.consumed,
            lambda: "needs math to take the operands that it has unpacked",
            "Src, emptied",
            lambda: (math,),
        )


def report_missing_init(thread: Processor, operation: Operation, last: Programmed) -> None:
    newer = NEWER_SPELLINGS.get(operation.init)
    remedy = f"call `{operation.init}`" + (f" (newer: `{newer}`)" if newer else "") + " first"
    unit = "the unpacker" if thread.role is Role.UNPACK else "the matrix unit"
    if last.operation is None:
        message, also = f"`{operation.call}` is called with no init for it", []
    else:
        message = f"`{operation.call}` is called while {unit} is set up for `{last.operation.call}`"
        also = [thread.at("the last init", last.site)]
    notes = ["the device runs the operation that the last init programmed, whichever call follows"]
    label = f"called by {thread.name}"
    thread.report(Kind.MISUSE, Severity.ERROR, message, label, also=also, notes=notes, help=remedy)


def _mailbox_write(thread: Processor, receiver: int, value: int) -> None:
    engine: Engine = thread.state
    engine.mail[thread.role, _mail_role(thread, receiver)].append((value, thread.native.release()))
    thread.notify(engine.mailed)


def _mailbox_read(thread: Processor, sender: int) -> int | Stall:
    engine: Engine = thread.state
    role = _mail_role(thread, sender)
    letters = engine.mail[role, thread.role]
    if not letters:
        awaited = [each for each in (engine.unpack, engine.math, engine.pack) if each.role is role]
        need = f"needs a value from the {role.name.lower()} thread"
        return Stall(
            lambda: bool(letters), engine.mailed, lambda: need, "a mailbox, written", lambda: awaited
        )
    value, knowledge = letters.popleft()
    thread.native.acquire(knowledge, 0)
    return value


def _mail_role(thread: Processor, thread_id: int) -> Role:
    if not 1 <= thread_id <= 3:
        thread.refuse("a mailbox between a compute thread and a data-movement processor")
    return Role(thread_id + 1)


HANDLERS: dict[str, Handler] = {"mailbox_write": _mailbox_write, "mailbox_read": _mailbox_read}
