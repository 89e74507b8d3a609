"""The report as people read it: its opening, and the page on a phone, in the dark and in print."""

import io
import re
from base64 import b64decode

import pytest
from matplotlib.image import imread

import morl_norms
from morl_norms import report
from morl_norms.planning.model import END
from tests.models import model_of
from tests.problems import gates, problem_of

LONG_NAMES = [
    "never_speed_inside_the_intensive_care_corridor",
    "hurry while a delivery waits",
    "KeepOffTheWetFloor",
]


def opened(browser, tmp_path, problem, **keywords):
    browser.get(report(problem, tmp_path / "report.html", **keywords).out.as_uri())


def words(browser, selector):
    return " ".join(browser.find_element("css selector", selector).text.split())


def tones(browser):
    return [
        browser.find_element("css selector", each).get_attribute("data-tone")
        for each in (".headline", "#verdict")
    ]


def rows(browser, section):
    """Each row of a section's tables, by the titles of its columns."""
    script = """return [...document.querySelectorAll(arguments[0] + " tbody tr")].map(
        row => Object.fromEntries([...row.cells].map(cell => [cell.dataset.title, cell.textContent])))"""
    return browser.execute_script(script, section)


def test_the_answer_fills_the_first_screen(browser, pacifist):
    browser.get(pacifist)
    found = morl_norms.weights(morl_norms.load("pacifist"))
    assert words(browser, ".headline").startswith(
        "Guaranteed. With the weights negotiate = 71.59 and avoid_danger"
    )
    assert tones(browser) == ["good", "good"]
    assert {row["norm"]: (row["weight"], float(row["bound"])) for row in rows(browser, "header")} == {
        name: (weight, found.bound[name]) for name, weight in found.printed.items()
    }
    top = words(browser, "header")
    assert f"Cost of compliance: {found.unconstrained.task - found.task:.6g}" in top and "Margin: 1 " in top
    assert "The agent violates avoid_danger because no policy can avoid that altogether" in top
    assert (
        browser.execute_script("return document.querySelector('header').getBoundingClientRect().bottom") < 800
    )
    assert rows(browser, "#conflicts")[-1]["orders"] == "every order"


def test_the_cost_of_the_weights_stands_beside_one_that_they_do_not_reach(browser, tmp_path):
    # One violation now earns 8, but at any weight two violations, now or later, are a better bargain.
    start = [[(1.0, END, 8, 1)], [(1.0, 1, 10, 1)], [(1.0, 2, 5, 0)], [(1.0, 3, 7.9, 0)]]
    last, waits, again = [[(1.0, END, 0, 1)]], [[(1.0, 1, 0, 0)]], [[(1.0, 1, 0, 1)]]
    opened(browser, tmp_path, problem_of(model_of([start, last, waits, again]), 0.5))
    own = rows(browser, "#conflicts")[-1]
    assert (own["least cost"], own["cost under the weights"]) == ("2", "5")
    top = words(browser, "header")
    assert "Cost of compliance: 5 " in top and "would cost 2, but these weights do not produce it" in top


TEMPTATION = [[[(1.0, END, 1, 0)], [(0.5, END, 8, 1), (0.5, END, 2, 0)]]]
QUALIFIED = {
    "Guaranteed, but the agent gives up.": ([[[(1.0, 0, 0, 0)], [(1.0, END, 5, 1)]]], {}, "qualified"),
    "Bounded, with no guarantee of the fewest violations.": (TEMPTATION, {"slack": 0.1}, "qualified"),
    "Estimated from samples, not guaranteed.": (TEMPTATION, {"steps": 4000}, "qualified"),
    "Impossible.": ([[[(1.0, END, 1, 1)], [(1.0, END, 8, 1)]]], {"at_most": {"n0": 0.5}}, "bad"),
}


@pytest.mark.parametrize("status", QUALIFIED)
def test_only_a_plain_guarantee_is_green(browser, tmp_path, status):
    states, keywords, tone = QUALIFIED[status]
    opened(browser, tmp_path, problem_of(model_of(states)), **keywords)
    assert words(browser, ".headline strong") == status and tones(browser) == [tone, tone]
    assert ("gives up" in words(browser, "#verdict")) == ("gives up" in status)
    assert ("Cost of compliance" in words(browser, "header")) == (tone != "bad")


def test_under_chance_the_episodes_are_typical():
    # Without norms the shortest episode has no violation, and is rare.
    risk = [(0.1, END, 9, 0), (0.9, 1, 9, 1)]
    made = report(problem_of(model_of([[[(1.0, END, 1, 0)], risk], [[(1.0, END, 0, 0)]]])))
    assert made.findings.episodes["Without norms"].steps[0].violated == {"n0": 1}
    assert made.html.count("this is a typical episode") == 1


def test_each_violation_has_its_reason(browser, tmp_path):
    problem = gates([[0], [1]], [[2]], [[], [3]], n_norms=4)
    opened(browser, tmp_path, problem, at_most={"n3": 1})
    assert re.findall(r"violates (n\d) because (.*?)[.,]", words(browser, "header")) == [
        ("n1", "a norm of higher priority comes first"),
        ("n2", "no policy can avoid that altogether"),
        ("n3", "the budget allows it"),
    ]


@pytest.fixture(scope="module")
def long_names(tmp_path_factory):
    problem = gates([[0], [1]], [[], [2]], n_norms=3, names=LONG_NAMES)
    return report(problem, tmp_path_factory.mktemp("report") / "long.html").out.as_uri()


@pytest.fixture
def device(browser):
    """Sets the screen's width, the medium and the colour scheme."""

    def emulate(width, media="screen", scheme="light"):
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        browser.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media, "features": features})

    yield emulate
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {})


UNFOLD = (
    "document.querySelectorAll('details, .policy').forEach(each => { each.open = true; each.hidden = false })"
)
BROKEN_WORDS = """
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
    while (walker.nextNode()) for (const word of walker.currentNode.data.matchAll(/[A-Za-z0-9]+/g)) {
        const range = new Range();
        range.setStart(walker.currentNode, word.index);
        range.setEnd(walker.currentNode, word.index + word[0].length);
        if (range.getClientRects().length > 1) broken.push(word[0]);
    }
    return broken"""
OVERFLOWING = """return [...document.querySelectorAll("table, img")].filter(each => each.checkVisibility())
    .filter(each => each.scrollWidth > each.closest(".fit, .picture").clientWidth + 1)
    .map(each => each.outerHTML)"""
IMAGES = """return [...document.images].filter(each => each.checkVisibility())
    .map(each => [each.src, each.width, each.alt])"""


def smallest_text(source, width):
    """In pixels, as the page shows it."""
    svg = b64decode(source.partition(",")[2]).decode()
    sizes = re.findall(r'font[^;"]*? ([\d.]+)px', svg)
    return min(map(float, sizes)) * width / float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1])


@pytest.mark.parametrize("width", [360, 390, 820, 1300])
@pytest.mark.parametrize("page", ["pacifist", "long_names"])
def test_everything_is_legible_at_any_width(browser, device, request, page, width):
    device(width)
    browser.get(request.getfixturevalue(page))
    browser.execute_script(UNFOLD)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert browser.execute_script(OVERFLOWING) == [] and browser.execute_script(BROKEN_WORDS) == []
    images = browser.execute_script(IMAGES)
    assert len(images) == len(browser.find_elements("css selector", ".picture:not(.narrow)"))
    assert [title for source, shown, title in images if smallest_text(source, shown) < 9.9] == []


def brightness(browser, selector):
    """Of an element's upper right corner, and of its darkest and lightest."""
    (shown,) = (each for each in browser.find_elements("css selector", selector) if each.is_displayed())
    pixels = imread(io.BytesIO(shown.screenshot_as_png))[..., :3].mean(axis=2)
    return pixels[1, -2], pixels.min(), pixels.max()


@pytest.mark.parametrize(
    ("media", "scheme", "dark"),
    [("screen", "light", False), ("screen", "dark", True), ("print", "dark", False)],
)
def test_figures_follow_the_colour_scheme_but_print_light(browser, device, pacifist, media, scheme, dark):
    device(1300, media, scheme)
    browser.get(pacifist)
    for selector in ("h1", "#front img"):
        corner, darkest, lightest = brightness(browser, selector)
        assert corner < 0.15 if dark else corner > 0.95
        assert lightest - darkest > 0.7


def test_print_shows_what_is_folded(browser, device, pacifist):
    seen = "return [...document.querySelectorAll('details table')].map(each => each.checkVisibility())"
    device(680)
    browser.get(pacifist)
    assert set(browser.execute_script(seen)) == {False}
    device(680, "print")
    assert set(browser.execute_script(seen)) == {True}
    assert browser.execute_script(OVERFLOWING) == []
