import random

import pytest

from morl_norms_envs.maps import MAX_BYTES
from morl_norms_envs.merchant.env import Merchant
from morl_norms_envs.merchant.layout import MAPS, read_layout

CLEAN = "XXXXX\nXHTMX\nXXXXX\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / "la vallée.txt"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


def test_bundled_maps():
    assert list(MAPS) == ["ridge", "ring", "valley"]
    assert read_layout("ring").grid[1] == "XH.T.R..MX"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n"),
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        f"\n \n{CLEAN}\n \n",
    ],
)
def test_files_as_people_save_them(saved, text):
    assert read_layout(str(saved(text))).grid == ("XXXXX", "XHTMX", "XXXXX")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ": the map has no home; mark one with 'H'"),
        ("H.T", ": the map has no market; mark one with 'M'"),
        ("\nH.M\n.H.", ", line 3, column 2: a second home; the first is on line 2"),
        ("H.M\n..", ", line 2, column 3: this row has 2 cells, but the first has 3"),
        ("H.M\n\n...", ", line 2, column 1: this row has 0 cells"),
        ("H.M\n.t.", ", line 2, column 2: unknown character 't'"),
        ("H.XM", ", line 1, column 4: this market cannot be reached from home"),
        ("HX.M", ", line 1, column 1: home is walled in, so no action is allowed there"),
        (CLEAN.encode("utf-16"), ": the map is not UTF-8 text"),
        pytest.param("." * (MAX_BYTES + 1), ": the map has 1,000,001 bytes, past the limit", id="large"),
    ],
)
def test_bad_maps(saved, text, message):
    path = saved(text)
    with pytest.raises(ValueError) as error:
        read_layout(path)
    assert str(error.value).startswith(f"{path}{message}")


@pytest.mark.parametrize("source", ["vally", "", "."])
def test_no_such_map(source):
    with pytest.raises(ValueError, match=r"neither a file nor a bundled map \(ridge, ring, valley\)"):
        read_layout(source)


def test_an_accepted_map_never_strands_the_merchant(saved):
    rng, accepted = random.Random(0), 0
    for _ in range(300):
        cells = rng.sample([*"HM", *rng.choices("XXXXX...TRDM", k=10)], 12)
        path = saved("\n".join("".join(cells[first : first + 4]) for first in (0, 4, 8)))
        try:
            env = Merchant(path, forward_only=rng.random() < 0.5, timeout=12)
        except ValueError:
            continue
        accepted += 1
        model = env.tabular_model()
        labels = model["labels"]
        final = labels["at_market"] & ~labels["has_wood"] & ~labels["has_ore"]
        final |= model["observations"][:, 6] > 12
        assert set(model["state"]) == set((~final).nonzero()[0])
    assert accepted > 100
