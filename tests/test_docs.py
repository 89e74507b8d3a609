"""The manual's examples run, and its links lead somewhere."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import click
import pytest

from morl_norms import load
from morl_norms.cli import main

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = {
    "README.md": ROOT / "README.md",
    **{path.relative_to(DOCS).as_posix(): path for path in sorted(DOCS.rglob("*.md"))},
}
NEED_EXTRAS = {"guides/deep.md", "reference/deep.md", "reference/many-agents.md"}
"""Their examples run where the extras are installed."""


def blocks(page, *languages):
    text = PAGES[page].read_text(encoding="utf-8")
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page not in NEED_EXTRAS and blocks(page, "python")]
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page, "exec"), {})


@pytest.mark.parametrize(
    "module",
    [
        ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for path in sorted(ROOT.glob("morl_norms/**/*.py"))
        if ">>> " in path.read_text(encoding="utf-8")
    ],
)
def test_docstring_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testmod(importlib.import_module(module))
    assert tried
    assert not failed


def test_the_example_problem_file_loads(tmp_path):
    (tmp_path / "problem.toml").write_text(blocks("reference/problem-file.md", "toml")[0], encoding="utf-8")
    assert load(tmp_path / "problem.toml").objectives == ("no_falling", "keep_back")


@pytest.mark.parametrize("page", PAGES)
def test_links_and_commands_exist(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", PAGES[page].read_text(encoding="utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"(?:\]\(|src=\")(?!http)([^)\"#]*)#?([^)\"]*)", prose):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    for line in re.findall(
        r"^(?:uv run )?morl-norms (.*)", "".join(blocks(page, "sh", "console")), re.MULTILINE
    ):
        name, *arguments = shlex.split(line, comments=True)
        command = main.commands[name]
        command.make_parser(click.Context(command)).parse_args(arguments)


def test_the_reference_names_every_command_and_option():
    reference = PAGES["reference/commands.md"].read_text(encoding="utf-8")
    named = set(re.findall(r"`([\w-]+)", reference))
    for name, command in main.commands.items():
        assert name in named
        for option in (each for each in command.params if isinstance(each, click.Option)):
            assert named & {*option.opts, *option.secondary_opts}, (name, option.opts)
