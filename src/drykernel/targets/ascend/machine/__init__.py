"""A box of Ascend NPUs: global memory, cores, their pipes, and all that orders them."""

from drykernel.targets.ascend.diagnose.outputs import read_back
from drykernel.targets.ascend.machine.box import Machine
from drykernel.targets.ascend.machine.cores import Core
from drykernel.targets.ascend.machine.global_memory import Allocation
from drykernel.targets.ascend.machine.launch import run_launch
from drykernel.targets.ascend.machine.operands import Operand
from drykernel.targets.ascend.machine.pipes import PipeUnit

__all__ = ["Allocation", "Core", "Machine", "Operand", "PipeUnit", "read_back", "run_launch"]
