import pytest


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("arch", ["wse2", "wse3"])
def test_the_halo_stencil_matches_numpy(project, capsys, arch, seed):
    report = project.example("stencil", arch, args=["--steps=3"], seed=seed)
    assert (report.verdict, report.findings) == ("clean", [])
    assert "3 steps on 4x3 PEs match NumPy" in capsys.readouterr().out


def test_averaging_before_the_halo_has_come_is_one_race_with_its_region(project):
    report = project.example("stencil/early_start", args=["--steps=1"])
    (finding,) = report.findings
    assert project.kinds(report) == ["error race"]
    assert "@fadds(tile_dsd, tile_dsd, window(2, 1));" in project.lines(finding)
    assert any("8 PEs from (0,0) to (3,1)" in note for note in finding.notes)
