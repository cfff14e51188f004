"""How many wavelet hops a second the wafer machine makes, on one core with all checks on."""

import contextlib
import tempfile
import time
from pathlib import Path

from drykernel.core.session import Session, activated
from drykernel.targets.cerebras.csl.command import main as cslc
from drykernel.targets.cerebras.machine.commands import Launch
from drykernel.targets.cerebras.machine.machine import Machine
from drykernel.targets.cerebras.stored import load_program

# Width, height, elements in a vector, vectors for each row.
CASES = ((64, 8, 1000, 100), (256, 256, 50, 4), (2, 256, 1000, 40), (2, 256, 1, 4000))

LAYOUT = """
param width: u16;
param height: u16;
param length: u16;
param rounds: u16;
const memcpy = @import_module("<memcpy/get_params>", .{ .width = width, .height = height });
layout {
  @set_rectangle(width, height);
  for (@range(u16, width)) |x| {
    const first = x == 0;
    const last = x == width - 1;
    const routes = .{ .rx = .{if (first) RAMP else WEST}, .tx = .{if (last) RAMP else EAST} };
    const params = .{
      .host = memcpy.get_params(x), .first = first, .length = length,
      .rounds = if (first or last) rounds else 0,
    };
    for (@range(u16, height)) |y| {
      @set_tile_code(x, y, "pe.csl", params);
      @set_color_config(x, y, @get_color(0), .{ .routes = routes });
    }
  }
  @export_name("work", fn() void);
}
"""
PE = """
param host;
param first: bool;
param length: u16;
param rounds: u16;
const sys = @import_module("<memcpy/memcpy>", host);
const step_id = @get_local_task_id(8);
var values: [length]f32;
var round: u16 = 0;
const vector = @get_dsd(mem1d_dsd, .{ .base_address = &values, .extent = length });
const incoming = @get_dsd(fabin_dsd, .{
  .extent = length, .fabric_color = @get_color(0), .input_queue = @get_input_queue(2),
});
const outgoing = @get_dsd(fabout_dsd, .{
  .extent = length, .fabric_color = @get_color(0), .output_queue = @get_output_queue(2),
});
task step() void {
  round += 1;
  if (round > rounds) {
    sys.unblock_cmd_stream();
  } else if (first) {
    @fmovs(outgoing, vector, .{ .async = true, .activate = step_id });
  } else {
    @fadds(vector, vector, incoming, .{ .async = true, .activate = step_id });
  }
}
fn work() void { @activate(step_id); }
comptime {
  @bind_local_task(step, step_id);
  @export_symbol(work);
}
"""


def hops_per_second(width: int, height: int, length: int, rounds: int) -> float:
    flags = f"--fabric-dims={width + 7},{height + 2} --fabric-offsets=4,1 --memcpy --channels=1"
    params = f"--params=width:{width},height:{height},length:{length},rounds:{rounds}"
    hops: list[int] = []
    with activated(Session()) as session:
        assert cslc(["layout.csl", params, *flags.split()]) == 0, session.refusals
        machine = Machine(load_program("out").image)
        machine.on_activity = lambda _, activity: hops.append(activity.hops)
        start = time.thread_time()
        machine.submit(Launch("work"))
        machine.stop()
        seconds = time.thread_time() - start
    assert not session.findings
    assert sum(hops) == (width - 1) * height * length * rounds
    return sum(hops) / seconds


def main() -> None:
    print("| PEs | Hops a wavelet | Wavelets a transfer | Million hops a second |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("layout.csl").write_text(LAYOUT)
        Path("pe.csl").write_text(PE)
        for width, height, length, rounds in CASES:
            rate = hops_per_second(width, height, length, rounds)
            print(f"| {width}x{height} | {width - 1} | {length:,} | {rate / 1e6:.1f} |")


if __name__ == "__main__":
    main()
