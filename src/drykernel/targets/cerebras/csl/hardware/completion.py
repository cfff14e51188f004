"""The options of a DSD operation or of a DSR's load: whether it is asynchronous, and what its end does."""

from __future__ import annotations

from dataclasses import dataclass

from drykernel.targets.cerebras.csl import types
from drykernel.targets.cerebras.csl.hardware.settings import PRIORITIES, Settings, listed
from drykernel.targets.cerebras.csl.hardware.state import MachineUnit, require_arch
from drykernel.targets.cerebras.csl.hardware.tasks import check_target, id_register, known_id
from drykernel.targets.cerebras.csl.registry import Call
from drykernel.targets.cerebras.csl.values import Value
from drykernel.targets.cerebras.image.bytecode import NONE, Action, Mode, Options
from drykernel.targets.cerebras.image.layout import Descriptor
from drykernel.targets.cerebras.image.program import DsrLoad

ASYNC_FIELDS = ("async", "activate", "unblock", "on_control", "ut_id", "priority")

_MODES = {"async": Mode.ASYNC, "save_address": Mode.SAVE_ADDRESS, "single_step": Mode.SINGLE_STEP}


@dataclass(frozen=True)
class Signal:
    """What is done to which task."""

    action: Action = Action.NOTHING
    target: Value | None = None

    @classmethod
    def read(cls, settings: Settings) -> Signal:
        verbs = [verb for verb in ("activate", "unblock") if verb in settings]
        if not verbs:
            return cls()
        if len(verbs) > 1:
            raise settings.call.error(f"{settings.owner} takes only one of {listed(verbs)}")
        check_target(settings.call, settings[verbs[0]], verbs[0])
        return cls(Action[verbs[0].upper()], settings[verbs[0]])

    def in_register(self, call: Call) -> tuple[Action, int]:
        verb = self.action.name.lower()
        return self.action, NONE if self.target is None else id_register(call, self.target, verb)

    def as_number(self, unit: MachineUnit) -> tuple[Action, int]:
        verb = self.action.name.lower()
        return self.action, NONE if self.target is None else known_id(unit, self.target, verb)


class Completion:
    def __init__(self, settings: Settings) -> None:
        self._call = call = settings.call
        self.mode = Mode.PLAIN
        for name, mode in _MODES.items():
            if settings.flag(name):
                self.mode |= mode
        self.at_end = Signal.read(settings)
        on_control = settings.nested("on_control", ("terminate", "activate", "unblock"))
        self.at_control = Signal.read(on_control)
        if on_control.flag("terminate") or self.at_control.target is not None:
            self.mode |= Mode.ON_CONTROL
        if "ut_id" in settings:
            require_arch(call, "wse3", "`.ut_id`")
        self._microthread = settings.typed("ut_id", types.UT_ID) if "ut_id" in settings else None
        self._index = settings.typed("index", types.U16) if "index" in settings else None
        # A priority changes speed only.
        settings.choice("priority", PRIORITIES)

    def options(self) -> Options:
        call = self._call
        microthread, index = (
            NONE if v is None else call.code.scalar(v) for v in (self._microthread, self._index)
        )
        signals = (*self.at_end.in_register(call), *self.at_control.in_register(call))
        return Options(self.mode, *signals, microthread, index)

    def initial_load(self, unit: MachineUnit, descriptor: Descriptor) -> DsrLoad:
        microthread = NONE if self._microthread is None else self._microthread.data
        signals = (*self.at_end.as_number(unit), *self.at_control.as_number(unit))
        return DsrLoad(descriptor, self.mode, *signals, microthread)
