import json

from click.testing import CliRunner

from morl_norms.cli import main
from morl_norms_envs import examples

GROUPED = [name for names in examples.GROUPS.values() for name in names]


def test_every_example_is_in_one_group():
    assert sorted(GROUPED) == list(examples.paths())


def test_the_list_is_grouped_with_the_one_to_start_from_first():
    lines = CliRunner().invoke(main, ["examples"]).stdout.splitlines()
    titles = [f"{title}:" for title in examples.GROUPS]
    found = [line if line in titles else line.partition(" ")[0] for line in lines]
    expected = [each for title, names in examples.GROUPS.items() for each in (f"{title}:", *names)]
    assert [each for each in found if each in expected] == expected
    assert expected[:2] == ["Start here:", "pacifist"]


def test_json_has_the_descriptions_and_the_groups():
    answer = json.loads(CliRunner().invoke(main, ["examples", "--json"]).stdout)
    assert list(answer["examples"].items()) == [(name, examples.description(name)) for name in GROUPED]
    assert answer["groups"] == {title: list(names) for title, names in examples.GROUPS.items()}
