"""The report in a real browser. Its sliders must never call weights safe that ``verify`` would not."""

import csv
import json
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import urlparse
from urllib.request import url2pathname

import numpy as np
import pytest
from click.testing import CliRunner

import morl_norms
from morl_norms import Norm, Permission, report
from morl_norms.cli import main
from morl_norms.planning.model import END
from morl_norms.reporting import sliders
from morl_norms.result import plain
from morl_norms.tradeoffs.fronts.space import WeightSpace
from morl_norms.tradeoffs.penalties.safety import check
from tests.models import model_of
from tests.problems import AWKWARD_NAMES, gates, problem_of, random_problem


@pytest.fixture(scope="module")
def served(pacifist):
    """The address of the report's folder on a local server."""
    folder = Path(url2pathname(urlparse(pacifist).path)).parent
    (folder / "favicon.ico").touch()  # or the browser logs an error
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def state(browser):
    (shown,) = find(browser, ".policy:not([hidden]) h3")
    return find(browser, "#verdict")[0].get_attribute("class"), shown.text


def test_the_page_is_whole_and_loads_nothing(browser, pacifist):
    browser.get(pacifist)
    words = find(browser, "body")[0].text
    for expected in ("unload is required", "F(at_danger & attack & !unload)", "negotiate = 71.59, because"):
        assert expected in words
    assert "No norms conflict" in words and "Without norms" in words and "6 vertices" in words
    assert browser.execute_script("return [...document.images].every(image => image.naturalWidth > 0)")
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []


def test_sliders_and_fields_change_the_policy_and_the_verdict(browser, pacifist):
    from selenium.webdriver import Keys

    browser.get(pacifist)
    (first, second), (field, _) = find(browser, "[type=range]"), find(browser, "[type=text]")
    (dot,) = (each for each in find(browser, ".dot") if each.is_displayed())
    assert state(browser) == ("safe", "Policy 2 of the front: task value 68.2526")
    at_first = dot.location
    first.send_keys(Keys.LEFT * 2)
    assert state(browser) == ("unsafe", "Policy 5 of the front: task value 109.935")
    assert field.get_property("value") == "70" and dot.location["x"] < at_first["x"]
    first.send_keys(Keys.END)
    second.send_keys(Keys.HOME)
    assert state(browser) == ("unsafe", "Policy 3 of the front: task value 69.6782")
    find(browser, "#reset")[0].click()
    assert state(browser)[0] == "safe" and dot.location == at_first
    for typed, verdict in {"70.6": "safe", "70.58": "unsafe", "-1": "invalid", "": "invalid"}.items():
        field.send_keys(Keys.CONTROL, "a")
        field.send_keys(Keys.BACKSPACE, typed)
        assert find(browser, "#verdict")[0].get_attribute("class") == verdict


def test_a_comma_is_a_decimal_mark_unless_it_could_separate_thousands(browser, pacifist):
    from selenium.webdriver import Keys

    browser.get(pacifist)
    slider, field, verdict = (find(browser, each)[0] for each in ("[type=range]", "[type=text]", "#verdict"))

    def typed(text):
        field.send_keys(Keys.CONTROL, "a")
        field.send_keys(text)
        return verdict.get_attribute("class")

    assert typed("71,59") == "safe" and float(slider.get_property("value")) == pytest.approx(71.6)
    assert [typed(text) for text in ("70,58", "0,715", " 7.1e1 ")] == ["unsafe", "unsafe", "safe"]
    assert typed("71,590") == "invalid" and "could mean 71.59 or 71590" in verdict.text
    assert {typed(text) for text in ("1,071.5", "1.071,5", "1 071", "0x50", "71a", "1e999")} == {"invalid"}
    assert field.get_attribute("aria-invalid") == "true" and not find(browser, ".policy:not([hidden])")


@pytest.mark.parametrize(
    ("temptation", "top", "expected"),
    [
        (0.44, "0.9", ["0.445", "0.45", "0.4", "0.395"]),
        (4.4e-7, "9e-7", ["4.45e-7", "4.5e-7", "4e-7", "3.95e-7"]),
        (44000, "90000", ["44500", "45000", "40000", "39500"]),
    ],
)
def test_keys_step_by_a_round_part_of_the_range(browser, tmp_path, temptation, top, expected):
    from selenium.webdriver import Keys

    problem = problem_of(model_of([[[(1.0, END, 0, 0)], [(1.0, END, temptation, 1)]]]))
    browser.get(report(problem, tmp_path / "keys.html").out.as_uri())
    (slider,), (field,) = find(browser, "[type=range]"), find(browser, "[type=text]")

    def after(control, keys):
        control.send_keys(keys)
        return field.get_property("value")

    for control in (field, slider):
        find(browser, "#reset")[0].click()
        assert [after(control, key) for key in (Keys.UP, Keys.UP, Keys.PAGE_DOWN, Keys.DOWN)] == expected
        assert state(browser)[0] == "unsafe"
    assert after(slider, Keys.END + Keys.RIGHT) == top and float(after(field, Keys.UP)) > float(top)
    assert after(slider, Keys.HOME + Keys.LEFT) == "0"


@pytest.mark.parametrize("way", ["back", "reload", "back to a kept page"])
def test_the_verdict_is_that_of_the_weights_shown_after_a_return(browser, pacifist, served, way):
    from selenium.webdriver import Keys

    # A page from a file is loaded anew and has its form restored. One from a server is kept as it was.
    browser.get(served + "pacifist.html" if way == "back to a kept page" else pacifist)
    field = find(browser, "[type=text]")[0]
    field.send_keys(Keys.CONTROL, "a")
    field.send_keys("3")
    assert state(browser)[0] == "unsafe"
    if way == "reload":
        browser.refresh()
    else:
        browser.get(served)
        browser.back()
    browser.execute_async_script("setTimeout(arguments[0], 200)")  # forms are restored after loading
    (slider, _), (field, _) = find(browser, "[type=range]"), find(browser, "[type=text]")
    weight = float(field.get_property("value"))
    assert state(browser)[0] == ("safe" if weight > 70.6 else "unsafe")
    assert float(slider.get_property("value")) == pytest.approx(weight, abs=0.2)


def judged(browser, space, trials):
    """The page's own script, given another problem's data."""
    script = "Object.assign(data, arguments[0]); return arguments[1].map(weights => judge(weights).verdict)"
    return browser.execute_script(script, plain(sliders.slider_data(space)[0]), plain(trials))


def against_verify(browser, problem, seed=0):
    space, rng = WeightSpace(problem, morl_norms.weights(problem)), np.random.default_rng(seed)
    width, threshold = len(space.top), np.array(list((space.weights.threshold or {}).values()) or space.focus)
    anywhere = [space.focus, *(rng.random((12, width)) * space.top)]
    near = [threshold + step * space.weights.margin for step in (0, 1e-9, 1e-6, 2e-3, 2e-2, 0.2)]
    trials = [*anywhere, *near, *rng.integers(0, 6, (8, width)), *(10 ** rng.uniform(-6, 9, (8, width)))]
    verdicts = judged(browser, space, trials)
    for weights, verdict in zip(trials, verdicts, strict=True):
        if verdict != "unsettled":
            assert check(space.criterion, weights.astype(float)).safe is (verdict == "safe"), weights
    assert (verdicts[0] == "safe") >= space.weights.ok
    return Counter(verdicts[: len(anywhere)])


@pytest.mark.parametrize("guarantee", ["fewest", "discounted", "everywhere"])
def test_verdicts_on_random_models(browser, pacifist, guarantee):
    browser.get(pacifist)
    seen = Counter()
    for seed in range(32):
        problem = random_problem(seed, stochastic=seed % 2, cyclic=seed // 2 % 2, guarantee=guarantee)
        seen += against_verify(browser, problem, seed)
    assert min(seen["safe"], seen["unsafe"]) > 50 > 5 * seen["unsettled"]


def corridor(length, last):
    return [[[(1.0, s + 1, 1, 0)]] for s in range(length)] + [last]


TEMPTATION = [[(1.0, END, 0, 0)], [(1.0, END, 10, 1)]]
HARD = {
    "far off": (corridor(400, TEMPTATION), {}, {9: "unsafe", 10: "unsettled", 10.1: "safe"}),
    "rare": ([[[(1e-13, 1, 0, 0), (1 - 1e-13, END, 5, 0)]], TEMPTATION], {}, {9: "unsafe", 10.1: "safe"}),
    "a tie at zero": ([[[(1.0, END, 1, 0)], [(1.0, END, 1, 1)]]], {}, {0: "unsettled", 0.001: "safe"}),
    "after a slip": (
        [[[(1.0, END, 50, 0)], [(1.0, 1, 0, 0)]], TEMPTATION],
        {"guarantee": "everywhere"},
        {9: "unsafe", 10.1: "safe"},
    ),
    # One violation now, or two steps with one each later, have the same discounted count.
    "twins": (
        [
            [[(0.75, END, 0, 1), (0.25, END, 0, 0)], [(1.0, 1, 0, 0)]],
            [[(1.0, 2, 0, 1)]],
            [[(1.0, END, 0, 1)]],
        ],
        {"discount": 0.5},
        {0.5: "unsafe", 100: "unsafe"},
    ),
}


@pytest.mark.parametrize("name", HARD)
def test_verdicts_that_the_front_cannot_give(browser, pacifist, name):
    states, keywords, expected = HARD[name]
    problem = problem_of(model_of(states), **keywords)
    browser.get(pacifist)
    space = WeightSpace(problem, morl_norms.weights(problem))
    assert len(space.front.vertices) == 1
    assert judged(browser, space, [[weight] for weight in expected]) == list(expected.values())
    against_verify(browser, problem)


def test_verdicts_with_many_norms(browser, pacifist):
    browser.get(pacifist)
    problem = gates(*([[], [norm]] for norm in range(15)))
    space = WeightSpace(problem, morl_norms.weights(problem))
    vars(space)["front"] = morl_norms.pareto(problem, max_points=20)
    trials = [np.full(15, 1.1), np.append(np.full(14, 50), 0.9)]
    assert space.front.error and judged(browser, space, trials) == ["safe", "unsafe"]


def test_verdicts_from_samples(browser, tmp_path):
    problem = problem_of(model_of([[[(1.0, END, 1, 0)], [(0.5, END, 8, 1), (0.5, END, 2, 0)]]]))
    made = report(problem, tmp_path / "sampled.html", steps=4000)
    browser.get(made.out.as_uri())
    assert find(browser, "#verdict")[0].text.startswith("Safe, as estimated from samples")
    space, trials = made.findings.space, np.linspace(7, 9, 21)[:, None]
    verdicts = judged(browser, space, trials)
    verified = [
        morl_norms.verify(problem, each, experience=space.estimate.experience).safe for each in trials
    ]
    assert None in verified and verdicts[-1] == "safe" and verdicts[0] == "unsafe"
    assert all(safe for safe, verdict in zip(verified, verdicts, strict=True) if verdict == "safe")


def test_names_stay_text(browser, tmp_path):
    problem = gates([[0], [1]], [[], [2]], [[], [3]], n_norms=4, names=AWKWARD_NAMES, name="</title><b>")
    browser.get(report(problem, tmp_path / "é é.html").out.as_uri())
    assert [label.text for label in find(browser, "label")] == AWKWARD_NAMES
    assert browser.title.endswith("</title><b>") and find(browser, "b") == [] and state(browser)[0] == "safe"
    assert browser.execute_script("return [...document.images].every(image => image.naturalWidth > 0)")
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    assert browser.get_log("browser") == []


def test_csv(tmp_path):
    problem = gates([[0], [1]], [[], [2]], n_norms=4, names=AWKWARD_NAMES)
    front = morl_norms.pareto(problem, csv=tmp_path / "front.csv")
    with open(tmp_path / "front.csv", encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[:5] == ["task", *(f"'{name}" if name[0] == "=" else name for name in AWKWARD_NAMES)]
    assert [list(map(float, row[:5])) for row in rows] == [
        list(point.value.values()) for point in front.points
    ]


def test_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        result = CliRunner().invoke(main, [*words, "--json"])
        assert result.exit_code == status, result.output
        return result.stderr if status else json.loads(result.stdout)

    assert run("pareto", "cliff", "--plot", "a.svg", "--csv", "a.csv")["front"][0]["keep_back"] == 0
    swapped = run("conflicts", "dilemma", "--plot", "b.svg", "--order", "no_logging,bring_wood,avoid_danger")
    assert swapped["groups"][0]["gives_way"] == ["bring_wood"]
    figures = run("report", "cliff", "--plot", "c.svg")["figures"]
    assert "c-front.svg" in figures and run("report", "cliff")["out"] == "report.html"
    assert {path.name for path in Path().iterdir()} == {"a.svg", "a.csv", "b.svg", "report.html", *figures}
    assert "must end in .html" in run("report", "cliff", "--out", "cliff.toml", status=2)
    assert "cannot write" in run("pareto", "cliff", "--csv", "a.svg/front.csv", status=2)


ODD = {
    "violated for ever": lambda: problem_of(model_of([[[(1.0, 0, 1, 1)], [(1.0, 0, 0, 1)]]])),
    "no weights": lambda: problem_of(model_of(HARD["twins"][0]), 0.5),
    "ranks, a price and a permission": lambda: gates([[0], [1, 2]], [[], [3]], n_norms=4).replace(
        norms=[
            Norm("a", forbid="e0", rank=1),
            Norm("b", forbid="e1", rank=1),
            Norm("c", forbid="e3", weight=2),
        ],
        permissions=[Permission(permit="e2", excepts=["b"])],
    ),
}


@pytest.mark.parametrize("name", ODD)
def test_odd_problems_get_a_page(browser, tmp_path, name):
    made = report(ODD[name](), tmp_path / "odd.html")
    browser.get(made.out.as_uri())
    assert state(browser)[0] == ("safe" if made.findings.space.weights.ok else "unsafe")
    assert browser.get_log("browser") == [] and json.dumps(made.to_dict(), allow_nan=False)
