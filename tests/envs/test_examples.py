import re
from pathlib import Path

import pytest

from morl_norms_envs import examples

MANUAL = Path(__file__).parents[2] / "docs" / "reference" / "examples.md"


def test_every_example_is_described_here_and_in_the_manual():
    manual = MANUAL.read_text(encoding="utf-8")
    assert {"pacifist", "boat-race", "office"} <= set(examples.paths())
    for name, path in examples.paths().items():
        assert path.read_text(encoding="utf-8").startswith(f"# {examples.description(name)}\n")
        assert f"`{name}`" in manual


def test_companions_are_the_files_that_an_example_names():
    assert examples.companions("pacifist") == []
    assert [path.name for path in examples.companions("office")] == ["office-coffee.rm"]
    assert [path.name for path in examples.companions("boat-race-machine")] == ["boat-race-laps.rm"]


def test_an_unknown_example():
    with pytest.raises(ValueError, match=r"there is no example 'pasifist'; the examples are .*pacifist"):
        examples.companions("pasifist")


def test_the_manuals_code_runs(capsys):
    manual = MANUAL.read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})
    assert "wood 0, ore 1" in capsys.readouterr().out
