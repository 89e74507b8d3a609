"""Results are data, and every one of them can be put into words."""

import ast
import inspect
import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest

import morl_norms
from morl_norms.reporting.diagnoses import _WORDS
from tests.models import model_of
from tests.problems import AWKWARD_NAMES, problem_of

SOURCE = [path for path in Path(morl_norms.__file__).parent.rglob("*.py") if path.name != "diagnoses.py"]


def test_each_code_has_words_for_the_facts_that_it_is_given():
    calls = [
        node
        for path in SOURCE
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", "") in ("diagnosis", "Undecided", "_TooFine")
        and isinstance(node.args[0], ast.Constant)
    ]
    assert len(calls) > 40
    for call in calls:
        words, facts = _WORDS[call.args[0].value], {keyword.arg: None for keyword in call.keywords}
        if None in facts:
            continue
        if isinstance(words, str):
            assert set(re.findall(r"{(\w+)", words)) <= facts.keys(), words
        else:
            inspect.signature(words).bind(**facts)


def test_no_words_are_left_without_a_use():
    text = "".join(path.read_text(encoding="utf-8") for path in SOURCE)
    assert [code for code in _WORDS if f'"{code}"' not in text] == []


def test_the_manual_lists_every_code():
    manual = (Path(__file__).parents[2] / "docs/reference/diagnoses.md").read_text(encoding="utf-8")
    assert [code for code in _WORDS if f"`{code}`" not in manual] == []


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize(
    ("kind", "command"),
    [
        ("Weights", morl_norms.weights),
        ("Verdict", lambda problem: morl_norms.verify(problem, [0.1, 0.1])),
        ("Training", morl_norms.train),
        ("Evaluation", lambda problem: morl_norms.evaluate(problem, lambda obs: 0)),
        ("Pareto", morl_norms.pareto),
        ("Conflicts", morl_norms.conflicts),
        ("Overview", morl_norms.monitor),
    ],
)
def test_a_notebook_shows_tables_in_which_names_stay_text(kind, command):
    names = AWKWARD_NAMES[1::2]
    result = command(problem_of(model_of([[[(1, -1, 1, 1, 0)], [(1, -1, 0, 0, 1)]]]), names=names))
    assert type(result) is getattr(morl_norms, kind)
    page = Page(result._repr_html_())
    assert page.tags == {"p", "table", "tr", "th", "td"}
    assert all(any(name in text for text in page.texts) for name in names)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()


def test_json_has_each_diagnosis_with_its_code_and_facts():
    (found,) = morl_norms.weights(morl_norms.load("lake-stalls")).to_dict()["diagnoses"]
    assert (found["code"], found["facts"]["ends"]) == ("gives_up", 0)


def test_the_margin_is_no_reason_for_a_larger_weight():
    found = morl_norms.weights(morl_norms.load("cliff"))
    assert found.weights["keep_back"] > found.margin
    unexplained = " ".join(str(replace(found, reasons=dict.fromkeys(found.reasons))).split())
    assert f"keep_back = {found.printed['keep_back']} was found together" in unexplained
