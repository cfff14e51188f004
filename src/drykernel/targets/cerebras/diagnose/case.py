"""One recorded fault, with what its wording needs at hand."""

from __future__ import annotations

from collections.abc import Iterable

from drykernel._native import wafer as native
from drykernel.core.findings import Finding, Kind, Location, Severity
from drykernel.targets.cerebras.diagnose.scene import Scene
from drykernel.targets.cerebras.machine.commands import Command


class Case:
    """Told of the first PE that it struck. `command` is the one that the host was at."""

    def __init__(self, scene: Scene, fault: native.Fault, command: Command | None) -> None:
        self.scene, self.fault, self.command = scene, fault, command
        self.values = fault.values
        self.pe = fault.pes[0]
        self.actor = scene.name(self.pe)
        self.program = scene.program(self.pe)
        self.span = scene.span(self.pe, fault.site)
        self.spot = scene.spot(self.pe, fault.pointer, fault.function, fault.frame_start)

    def here(self, label: str) -> tuple[Location, ...]:
        return self.scene.mark(self.pe, self.fault.site, label)

    def there(self, label: str) -> tuple[Location, ...]:
        return self.scene.mark(self.pe, self.fault.other_site, label)

    def finding(
        self,
        kind: Kind,
        message: str,
        locations: tuple[Location, ...],
        notes: Iterable[str] = (),
        help: str = "",
    ) -> Finding:
        severity = Severity.ERROR if self.fault.error else Severity.WARNING
        subject = self.spot.symbol.name if self.spot.symbol else "" if locations else message
        return Finding(kind, severity, message, locations, tuple(filter(None, notes)), help, subject=subject)
