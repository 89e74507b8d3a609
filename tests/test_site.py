"""The site's sources keep up with the package. ``.ci/docs`` builds the site, which checks the rest."""

import json
import re
from pathlib import Path

import pytest

import morl_norms
from morl_norms.reporting import plots
from morl_norms_envs import examples

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("module", [morl_norms, plots])
def test_the_api_reference_has_every_public_name(module):
    entries = re.findall(r"^::: (.*)", (DOCS / "api.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert {f"{module.__name__}.{name}" for name in module.__all__} - set(entries) == set()


def test_the_gallery_has_every_example_in_its_group():
    gallery = (DOCS / "gallery.md").read_text(encoding="utf-8")
    expected = [each for title, names in examples.GROUPS.items() for each in (title, *names)]
    assert re.findall(r"^###? (.*)", gallery, re.MULTILINE) == expected
    for section in gallery.split("\n### ")[1:]:
        name, description, command, *_ = section.split("\n\n")
        assert description == examples.description(name)
        assert command.split()[3] == name
        assert f"<!-- picture: {name} " in section or "Needs" in description


def test_the_notebook_is_stored_without_outputs():
    cells = json.loads((DOCS / "guides" / "tour.ipynb").read_text(encoding="utf-8"))["cells"]
    assert {(len(cell["outputs"]), cell["execution_count"]) for cell in cells if "outputs" in cell} == {
        (0, None)
    }
