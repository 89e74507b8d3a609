import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["norms.md", "formulas.md"])
def test_the_examples_run(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
