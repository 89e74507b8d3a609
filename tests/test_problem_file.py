import pickle
import random
import re
import subprocess
import sys

import pytest

from morl_norms.errors import InputError
from morl_norms.problem import make
from morl_norms.problem_file import load

LAKE = """discount = 0.9

[env]
id = "FrozenLake-v1"
args = { is_slippery = false }
actions = ["left", "down", "right", "up"]

[labels]
"trou_gelé" = [5, 7, 11, 12]
east = "obs % 4 == 3"

[[norm]]
name = "évite le trou"
forbid = "trou_gelé"

[[norm]]
name = "rest"
forbid = "up"
when = "east"
for = 2

[[permission]]
permit = "up"
when = "east"
excepts = ["rest"]
"""
WITH_FUNCTION = """discount = 0.9
labels = "my labels.py:labels"
atoms = ["hole"]
[env]
id = "FrozenLake-v1"
[[norm]]
name = "no_hole"
forbid = "hole"
"""


@pytest.fixture
def write(tmp_path):
    def written(text, name="mon problème.toml"):
        path = tmp_path / "été 2" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
        return path

    return written


def fingerprint(problem):
    model = problem.product.model
    return problem.objectives, model.successor.tolist(), model.charges[model.charge].tolist()


@pytest.mark.parametrize(
    "saved",
    ["\ufeff" + LAKE, LAKE.replace("\n", "\r\n"), LAKE.replace("\n", " \t\n") + "\n\n", LAKE.rstrip()],
    ids=["bom", "crlf", "blanks", "no final newline"],
)
def test_files_as_people_save_them(write, saved):
    clean = load(write(LAKE, "clean.toml"))
    assert clean.objectives == ("évite le trou", "rest") and clean.norms[1].for_ == 2
    assert fingerprint(load(write(saved))) == fingerprint(clean)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("discount = 0.9", "", "'discount' is missing"),
        ("discount", "discont", "did you mean 'discount'"),
        ("0.9", "1.5", "got 1.5"),
        ("0.9", "0,9", "not valid TOML.*line 1"),
        ("for = 2", "fro = 2", "norm 'rest': unknown key 'fro'"),
        ("for = 2", "horizon = 2", "norm 'rest': 'horizon' belongs at the top"),
        ("[labels]", "[labels]\nmargin = 1", "'margin' belongs at the top"),
        ('name = "rest"', "", "norm number 2: the key 'name' is missing"),
        ("[[permission]]", "[permission]", "double brackets"),
        ('forbid = "up"', 'forbid = "upp"', "norm 'rest'.*did you mean 'up'"),
        ("is_slippery", "slippery", "unknown argument 'slippery'; did you mean 'is_slippery'"),
        ("FrozenLake-v1", "no_such_module:Lake-v0", "No module named 'no_such_module'"),
        ("FrozenLake-v1", "frozen lake", "frozen lake"),
        ("11, 12", "11, 99", "lists 99"),
        ("obs % 4", "obs[1]", "label 'east'.*no entry 1"),
        ("[env]", '[task]\nmachine = "none.rm"\n[env]', "none.rm: cannot read"),
    ],
)
def test_errors_name_the_file_the_place_and_the_cause(write, old, new, message):
    path = write(LAKE.replace(old, new))
    with pytest.raises(InputError, match=f"^{re.escape(str(path))}: .*{message}") as caught:
        _ = load(path).product
    assert str(caught.value).count(str(path)) == 1


def test_missing_and_oversized_files(write, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="did you mean 'pacifist'"):
        load("pacifst")
    for path in (tmp_path / "none.toml", tmp_path):
        with pytest.raises(InputError, match="cannot read"):
            load(path)
    monkeypatch.setenv("MORL_NORMS_MAX_PROBLEM_BYTES", "100")
    with pytest.raises(InputError, match=r"limit of 100 bytes.*MORL_NORMS_MAX_PROBLEM_BYTES"):
        load(write(LAKE))


def test_paths_are_relative_to_the_file(write, monkeypatch):
    write("XXXXX\nXHDMX\nXXXXX\n", "petite carte.txt")
    path = write('discount = 0.9\n[env]\nid = "morl_norms/Merchant-v0"\nargs.layout = "petite carte.txt"')
    monkeypatch.chdir(path.parents[1])
    problem = load(path.relative_to(path.parents[1]))
    monkeypatch.chdir(path.anchor)
    assert make(problem, render_mode="ansi").env.unwrapped.grid[1] == "XHDMX"


def test_functions_and_environments_beside_the_file(write):
    write("HOLES = {5}", "lake_facts.py")
    write(
        "import gymnasium\ngymnasium.register('Pond-v0', 'gymnasium.envs.toy_text:FrozenLakeEnv')", "ponds.py"
    )
    source = (
        "\ufefffrom lake_facts import HOLES\r\ndef labels(obs, info):\r\n  return ['hole'] * (obs in HOLES)"
    )
    write(source, "my labels.py")
    path = write(WITH_FUNCTION.replace("FrozenLake-v1", "ponds:Pond-v0"))
    problem = pickle.loads(pickle.dumps(load(path)))
    assert problem.product.table.labels["hole"].nonzero()[0].tolist() == [5]
    write(source.replace("obs in", "obs - 2 in"), "my labels.py")
    assert load(path).product.table.labels["hole"].nonzero()[0].tolist() == [7]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def label(obs, info): pass", "did you mean 'label'"),
        ("def labels(:", r"SyntaxError.*line 1"),
        ("\nimport nothing_here", r"ModuleNotFoundError.*my labels.py, line 2"),
        ("labels = 3", "no function"),
        ("def labels(obs, info):\n  return obs.x", r"at observation 0: AttributeError.*my labels.py, line 2"),
    ],
)
def test_errors_in_functions(write, source, message):
    write(source, "my labels.py")
    with pytest.raises(InputError, match=f"problème.toml: labels.*{message}"):
        _ = load(write(WITH_FUNCTION)).product


def test_values_of_any_type_never_give_a_traceback(write):
    values = ["0", "-1", "nan", "true", '""', '"x"', '"a.py:b"', "[]", "[[1]]", '["x"]', "{}", "{ a = 1 }"]
    values += ["2020-01-01", "[{ a = 1 }]", "9" * 400, '"\\u0000"']
    keys = [
        "margin",
        "guarantee",
        "horizon",
        "task_weights",
        "atoms",
        "max_states",
        "name",
        "events",
        "state",
        "task",
    ]
    lines, rng, loaded = [f"{key} = 1" for key in keys], random.Random(0), 0
    texts = [f"{line.replace('1', value)}\n{LAKE}" for line in lines for value in values]
    texts += [
        LAKE.replace(line, f"{line.partition(' = ')[0]} = {value}")
        for line in LAKE.splitlines()
        for value in (values if " = " in line else ())
    ]
    texts += [LAKE[: (at := rng.randrange(len(LAKE)))] + LAKE[at + rng.randint(1, 9) :] for _ in range(100)]
    for text in texts:
        try:
            loaded += load(write(text)).discount >= 0
        except InputError as error:
            assert "problème.toml: " in str(error)
    assert 0 < loaded < len(texts) / 2


def test_random_norms_never_give_a_traceback(write):
    keys = "forbid oblige when unless until before within for by_end lapses allow overrides rank weight"
    keys += " violation compliance then machine"
    values = ["0", "-1", "2", "0.5", "1e308", "nan", "true", '""', '"a"', '"F a"', '"a U"', '"stop"', "[]"]
    values += ['"violated(n)"', '"violated(m)"', '["m"]', '["n"]', "{}", "9" * 30]
    head = 'discount = 0.9\nenv.id = "FrozenLake-v1"\nlabels.a = [1]\n[[norm]]\nname = "m"\nforbid = "a"\n'
    rng, built = random.Random(0), 0
    for _ in range(500):
        norm = {"name": '"n"', rng.choice(["forbid", "oblige", "violation"]): '"a"'}
        norm |= {key: rng.choice(values) for key in rng.sample(keys.split(), rng.randint(1, 2))}
        try:
            problem = load(write(head + "[[norm]]\n" + "".join(f"{k} = {v}\n" for k, v in norm.items())))
            built += problem.product.model.n_states > 0
        except InputError as error:
            assert "problème.toml: " in str(error)
    assert built


def test_mo_gymnasium_is_imported_only_when_needed():
    code = "import sys, morl_norms.problem_file as f; f.load('lake'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "mo_gymnasium" not in modules.split()
