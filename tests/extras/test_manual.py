import pytest

from tests.test_docs import blocks


@pytest.mark.parametrize(
    ("page", "printed"),
    [("guides/deep.md", "violations of stay_central"), ("reference/deep.md", "violations of keep_back")],
)
def test_the_manuals_code_runs(page, printed, tmp_path, monkeypatch, capsys):
    pytest.importorskip("stable_baselines3")
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page, "exec"), {})
    assert printed in capsys.readouterr().out
