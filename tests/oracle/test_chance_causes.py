import numpy as np

import drykernel


def test_one_wrong_integer_is_not_blamed_on_a_narrow_float():
    report = drykernel.compare(np.array([5, 10, 18, 20, 28]), np.array([5, 10, 18, 20, 29]))
    (finding,) = report.findings
    assert not any("cause" in note for note in finding.notes)
