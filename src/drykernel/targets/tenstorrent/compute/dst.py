"""The hand-over of Dst: math acquires and commits a section, pack waits for it and releases it.

A commit orders math before the wait for that section, and a release orders pack before the next
acquire of it. After a missing call has been reported, the kernel goes on as if it had been made.
"""

from __future__ import annotations

from drykernel.core.findings import Kind, Severity
from drykernel.core.wording import counted, place
from drykernel.targets.tenstorrent.compute.engine import Engine, Section, Turn
from drykernel.targets.tenstorrent.compute.tiles import ZEROS
from drykernel.targets.tenstorrent.machine import services
from drykernel.targets.tenstorrent.machine.processor import Handler, Processor, Role, Stall

_ORDER = (
    "the order is `tile_regs_acquire`, math, `tile_regs_commit`, `tile_regs_wait`, pack, `tile_regs_release`"
)


def held_section(thread: Processor, verb: str) -> Section | Stall:
    """The section that math or pack works on."""
    engine: Engine = thread.state
    is_math = thread.role is Role.MATH
    turn = engine.math_turn if is_math else engine.pack_turn
    if not turn.holds:
        stall = (_acquire if is_math else _wait)(thread)
        if stall is not None:
            return stall
        missing = "tile_regs_acquire" if is_math else "tile_regs_wait"
        # Dst starts out free, so the kernel's first acquire never has to wait.
        harmless = is_math and not turn.done
        thread.report(
            Kind.MISUSE,
            Severity.WARNING if harmless else Severity.ERROR,
            f"Dst is {verb} without `{missing}`",
            f"{verb} by {thread.name}",
            notes=[*_last_end(thread, turn), _ORDER],
            help=f"call `{missing}()` before this line",
        )
    turn.used = True
    return engine.sections[turn.done % len(engine.sections)]


def check_index(thread: Processor, index: int) -> None:
    """Stops a thread that names a register past the end of its section."""
    engine: Engine = thread.state
    if 0 <= index < engine.capacity:
        return
    config = engine.config
    modes = (
        f"`fp32_dest_acc_en` is {'on' if config.fp32_dest_acc_en else 'off'} "
        f"and `dst_full_sync_en` is {'on' if config.dst_full_sync_en else 'off'}"
    )
    thread.fail(
        Kind.CAPACITY,
        f"Dst has room for {engine.capacity} tiles, so there is no Dst[{index}]",
        f"used by {thread.name}",
        notes=[modes, "Dst holds 8 tiles; `fp32_dest_acc_en` halves that, and `dst_full_sync_en` doubles it"],
        help=f"work on at most {engine.capacity} tiles between an acquire and its commit",
    )


def _last_end(thread: Processor, turn: Turn) -> list[str]:
    return [f"it was last given up at {place(thread.span(turn.ended_at))}"] if turn.done else []


def _report_stray_end(thread: Processor, turn: Turn) -> None:
    """A commit or a release of nothing. Both halves of one `release_dst` make one finding."""
    thread.report(
        Kind.MISUSE,
        Severity.WARNING,
        "Dst is given up by a thread that does not hold it",
        f"{'committed' if thread.role is Role.MATH else 'released'} by {thread.name}",
        notes=[
            *_last_end(thread, turn),
            "the call is ignored; on the device it may put math and pack out of step",
            _ORDER,
        ],
    )


def _counts(engine: Engine) -> str:
    return (
        f"so far {counted(engine.math_turn.done, 'commit')} and {counted(engine.pack_turn.done, 'release')}"
    )


def _acquire(math: Processor) -> Stall | None:
    engine: Engine = math.state
    turn, packed, count = engine.math_turn, engine.pack_turn, len(engine.sections)
    if turn.holds:
        return None
    if turn.done - packed.done >= count:
        return Stall(
            lambda: turn.done - packed.done < count,
            engine.released,
            lambda: f"needs `tile_regs_release` to free Dst; {_counts(engine)}",
            "Dst, released",
            lambda: (engine.pack,),
        )
    released = engine.sections[turn.done % count].released
    if released is not None:
        math.native.acquire(released, 0)
    turn.holds, turn.used, turn.began_at = True, False, math.site()
    return None


def _commit(math: Processor) -> Stall | None:
    engine: Engine = math.state
    turn = engine.math_turn
    if turn.done and not turn.holds:
        _report_stray_end(math, turn)
        return None
    section = held_section(math, "committed")
    if isinstance(section, Stall):
        return section
    section.committed = math.native.release()
    turn.done += 1
    turn.holds, turn.ended_at = False, math.site()
    math.notify(engine.committed)
    return None


def _wait(pack: Processor) -> Stall | None:
    engine: Engine = pack.state
    turn, computed = engine.pack_turn, engine.math_turn
    if turn.holds:
        return None
    if computed.done == turn.done:
        return Stall(
            lambda: computed.done > turn.done,
            engine.committed,
            lambda: f"needs `tile_regs_commit` to hand Dst over; {_counts(engine)}",
            "Dst, committed",
            lambda: (engine.math,),
        )
    committed = engine.sections[turn.done % len(engine.sections)].committed
    assert committed is not None
    pack.native.acquire(committed, 0)
    turn.holds, turn.used, turn.began_at = True, False, pack.site()
    return None


def _release(pack: Processor) -> None:
    engine: Engine = pack.state
    turn = engine.pack_turn
    if not turn.holds:
        _report_stray_end(pack, turn)
        return
    section = engine.sections[turn.done % len(engine.sections)]
    section.tiles = [None] * engine.capacity
    section.released, section.holds_reduction = pack.native.release(), False
    turn.done += 1
    turn.holds, turn.ended_at = False, pack.site()
    pack.notify(engine.released)


def _print(math: Processor, index: int) -> None:
    engine: Engine = math.state
    check_index(math, index)
    turn = engine.math_turn
    # To look is no fault, so a section that was just committed is shown with no finding.
    section = engine.sections[(turn.done - (not turn.holds)) % len(engine.sections)]
    rows = (section.tiles[index] or ZEROS).values.tolist()
    text = "".join("".join(f"{value:9.4f}" for value in row) + "\n" for row in rows)
    services.print_formatted(math, f"Tile ID = {index}\n{text}")


def report_unfinished(engine: Engine) -> None:
    """Judge the hand-over once all three threads have returned."""
    math, pack, computed, packed = engine.math, engine.pack, engine.math_turn, engine.pack_turn
    if computed.holds and computed.used:
        message, label = "results in Dst are never committed", f"acquired by {math.name}"
        math.report(Kind.LEFTOVER, Severity.WARNING, message, label, site=computed.began_at, notes=[_ORDER])
    behind = computed.done - packed.done
    if packed.holds and behind > 1:
        pack.report(
            Kind.MISUSE,
            Severity.ERROR,
            "Dst is never released, so the packer stays on old results",
            f"waited for by {pack.name}",
            site=packed.began_at,
            also=[math.at("newer results are committed here", computed.ended_at)],
            notes=[_counts(engine), _ORDER],
            help="call `tile_regs_release()` after packing",
        )
    elif behind:
        message, label = "Dst is committed, but never released", f"committed by {math.name}"
        notes = [_counts(engine), _ORDER]
        math.report(Kind.LEFTOVER, Severity.WARNING, message, label, site=computed.ended_at, notes=notes)


HANDLERS: dict[str, Handler] = {
    "tile_regs_acquire": _acquire,
    "tile_regs_commit": _commit,
    "tile_regs_wait": _wait,
    "tile_regs_release": _release,
    "print_dst": _print,
}
