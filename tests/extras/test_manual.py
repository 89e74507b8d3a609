import re
from pathlib import Path

import pytest


def test_the_manuals_code_runs(tmp_path, monkeypatch, capsys):
    pytest.importorskip("stable_baselines3")
    manual = (Path(__file__).parents[2] / "docs" / "reference" / "deep.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})
    assert "violations of keep_back" in capsys.readouterr().out
