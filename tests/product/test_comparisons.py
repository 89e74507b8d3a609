import random

import numpy as np
import pytest

from morl_norms.environment import comparisons
from morl_norms.environment.comparisons import Comparison
from morl_norms.errors import InputError

OBS = np.array([0.1, -2, 3], np.float32)
INFO = {"distance": np.float64(1.25), "crashed": np.True_, "lane": "a&b", "car": {"at": (1, 2)}}


def holds(text):
    return Comparison("label 'x'", text, ("obs", "info"))(OBS, INFO)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("info.distance < 1.5", True),
        (" obs[2] >= 3\r\n", True),
        ("obs[0] == 0.1", True),
        ("obs[0] > 0.1", False),
        ("0.1 < obs[0]", False),
        ("obs[0] in [0.1, 0.2]", True),
        ("0.1 in obs", True),
        ("obs[0] - 0.1 == 0", True),
        ("0.2 - obs[0] == 0.1", True),
        ("-obs[0] * 2 >= -0.2", True),
        ("abs(obs[0]) / 1 <= 0.1", True),
        ("-3 < obs[-2] < -2", False),
        ("abs(obs[1]) * 2 - 1 == obs[2]", True),
        ("info.crashed", True),
        ("!info.crashed || obs[2] != 3", False),
        ("obs[2] > 1 & obs[1] < 0", True),
        ("info['lane'] == 'a&b' and info.crashed == true", True),
        ("info.car.at in [[0, 0], [1, 2]]", True),
        ("obs == [0.1, -2, 3]", True),
        ("'fuel' in info and info.fuel > 0", False),
    ],
)
def test_comparisons(text, expected):
    assert holds(text) is expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("info.distanse < 1", "did you mean 'distance'"),
        ("ob[0] < 1", "did you mean 'obs'"),
        ("obs[0] = 1", "write =="),
        ("obs[7] < 1", "out of bounds"),
        ("obs < 1", "not one number"),
        ("obs == [1, 2]", "can never equal"),
        ("info.lane == 2", "can never equal"),
        ("info.distance", "neither true nor false"),
        ("1 < 2", "reads none"),
        ("obs.__class__ == 1", "no entry"),
        ("print(obs) == 1", "only numbers"),
        ("obs[0] ** 99 > 1", "only numbers"),
        ("-" * 500 + "obs[0] > 1", "nested"),
        ("obs[0] + " * 500 + "1 > 1", "longer than"),
    ],
)
def test_bad_comparisons_name_their_place(text, message):
    with pytest.raises(InputError, match=f"label 'x'.*{message}"):
        holds(text)


@pytest.mark.filterwarnings("ignore")
def test_random_text_never_gives_a_traceback():
    words = [
        "obs",
        "info",
        ".",
        "distance",
        "car",
        "[",
        "]",
        "(",
        ")",
        "0",
        "1",
        "1e999",
        "-",
        "*",
        "/",
        "%",
        "<",
        "==",
        "in",
        "not",
        "and",
        "!",
        ",",
        "'a'",
        ":",
        "abs",
        "é",
        "\x00",
        "None",
    ]
    rng, answered = random.Random(0), 0
    for _ in range(5000):
        text = rng.choice(["", "obs[0] ", "info.car "]) + " ".join(rng.choices(words, k=rng.randint(1, 5)))
        try:
            answered += holds(text) in (True, False)
        except InputError as error:
            assert str(error).startswith("label 'x': ")
    assert answered


def test_a_comparison_is_compiled_once_and_not_on_every_step(monkeypatch):
    near = comparisons.Comparison("near", "obs < 3.25", ("obs",))
    monkeypatch.setattr(comparisons, "_term", None)
    assert (near(3), near(4)) == (True, False)
