"""Every case of `kernels/`: faults are found at their marked lines, and twins and idioms are silent."""

import numpy as np
import pytest

SEEDS = (0, 1, 2)


def assert_clean(rig, case):
    rig.run(case)
    if case.copies:
        np.testing.assert_array_equal(rig.result(), rig.values)
    assert rig.findings == []


def test_fault_is_found_at_its_lines(make_rig, fault):
    for seed in SEEDS:
        rig = make_rig(seed=seed)
        rig.run(fault, faulty=True)
        if fault.copies and not rig.session.has_errors:
            rig.result()
        assert rig.verdicts == sorted(set(fault.marks.values())), rig.findings
        assert {at.line for each in rig.findings for at in each.locations} >= set(fault.marks), rig.findings


def test_twin_is_clean(make_rig, fault):
    for seed in SEEDS:
        assert_clean(make_rig(seed=seed), fault)


def test_idiom_is_clean(make_rig, idiom):
    for seed in SEEDS:
        assert_clean(make_rig(seed=seed), idiom)


@pytest.mark.parametrize(
    ("case", "verdicts"),
    [
        ("read_that_is_congruent_modulo_32", [("error", "misaligned")]),
        ("multicast_flag_right_behind_its_data", [("warning", "race")]),
        ("multicast_with_a_handshake_for_each_page", []),
        ("sharded_accessor", []),
    ],
)
def test_blackhole_has_its_own_rules(make_rig, case, verdicts):
    rig = make_rig(arch="blackhole")
    rig.run(case)
    assert rig.verdicts == verdicts


def test_deadlock_shows_the_cycle_and_the_counts(rig):
    rig.run("pages_awaited_in_the_other_order", faulty=True)
    (finding,) = rig.findings
    assert finding.message == "reader and writer on core (0,0) wait for each other"
    assert [at.label for at in finding.locations] == [
        "reader needs 1 free page of CB 0; 0 of 2 are free",
        "writer needs 1 filled page of CB 2; 0 of 4 are filled",
        "the program is enqueued here",
    ]
    assert finding.notes == (
        "cycle: reader -> CB 0, popped by writer -> CB 2, pushed by reader",
        "so far CB 0 had 2 pages pushed and 0 popped, CB 2 had 0 pages pushed and 0 popped",
    )


def test_deadlock_names_the_producer_that_returned(rig):
    rig.run("one_page_too_few_is_pushed", faulty=True)
    assert "reader on core (0,0) has returned" in rig.findings[0].notes


@pytest.mark.parametrize(
    ("case", "cure"),
    [
        ("push_before_the_read_barrier", "`noc_async_read_barrier()` before the push"),
        ("pop_before_the_write_has_left", "before the pop"),
        ("page_overwritten_before_it_is_consumed", "reserve a page before filling it"),
    ],
)
def test_race_is_one_finding_that_names_its_cure(rig, case, cure):
    rig.run(case, faulty=True)
    (finding,) = rig.findings
    assert cure in finding.help


def test_prints_appear_for_the_chosen_cores(rig, monkeypatch, capfd):
    monkeypatch.setenv("TT_METAL_DPRINT_CORES", "0,0")
    rig.run("prints")
    assert capfd.readouterr().out == ""
    monkeypatch.setenv("TT_METAL_DPRINT_CORES", "(0,0)-(1,1)")
    rig.run("prints")
    lines = ["x=3 1.5 2  ff", "-1 of 0.50", "old", "new 1", "1: 102 103 "]
    assert capfd.readouterr().out == "".join(f"0:(x=1,y=0):NC: {line}\n" for line in lines)


def test_actors_are_reused_from_launch_to_launch(rig):
    rig.run("objects_through_a_pipe")
    num_actors = len(rig.device.memory.actor_names)
    for _ in range(3):
        rig.run("objects_through_a_pipe")
    assert len(rig.device.memory.actor_names) == num_actors
    assert len(rig.device.cores) == 3
    assert rig.findings == []
