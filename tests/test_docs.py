"""The manual's examples run and print what it shows, and its links lead somewhere."""

import doctest
import importlib
import re
import shlex
from itertools import pairwise
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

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
GUIDES = ["README.md", "index.md", *(page for page in PAGES if page.startswith("guides/"))]
"""What these pages show in a block of text is the output of the block before it."""


def fences(page):
    """Each block of code, as its language and its text."""
    return re.findall(
        r"^```(\w+)\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def blocks(page, *languages):
    return [text for language, text in fences(page) if language in languages]


def commands(text):
    """The arguments of each call of ``morl-norms``."""
    lines = re.findall(r"^(?:uv run )?morl-norms (.*)", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page not in {*NEED_EXTRAS, *GUIDES} and blocks(page, "python")]
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page, "exec"), {})


@pytest.mark.parametrize("page", [page for page in GUIDES if page not in NEED_EXTRAS])
def test_a_guide_runs_and_prints_what_it_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "110")
    scope, printed, compared = {}, "", 0
    for (language, text), (following, _) in pairwise([*fences(page), (None, "")]):
        if language == "python":
            exec(compile(text, page, "exec"), scope)
            printed = capsys.readouterr().out
        elif language == "sh" and following == "text":
            runs = [CliRunner().invoke(main, each, catch_exceptions=False) for each in commands(text)]
            printed = "".join(run.stdout for run in runs)
        elif language in ("toml", "csv"):
            # Its first line is a comment with the file's name.
            Path(text.splitlines()[0].removeprefix("# ")).write_text(text, encoding="utf-8")
        elif language == "text":
            for paragraph in text.split("\n\n"):
                assert words(paragraph) in words(printed)
            compared += 1
    assert compared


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
        assert page == "README.md" or path.resolve().is_relative_to(DOCS.resolve()), "the site has only docs/"
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    for name, *arguments in commands("".join(blocks(page, "sh", "console"))):
        command = main.commands[name]
        command.make_parser(click.Context(command)).parse_args(arguments)


def test_the_reference_names_every_command_and_option():
    reference = PAGES["reference/commands.md"].read_text(encoding="utf-8")
    named = set(re.findall(r"`([\w-]+)", reference))
    for name, command in main.commands.items():
        assert name in named
        for option in (each for each in command.params if isinstance(each, click.Option)):
            assert named & {*option.opts, *option.secondary_opts}, (name, option.opts)
