"""Every kind of plot, with ordinary problems and with long names, many norms and degenerate fronts."""

import re
from contextlib import nullcontext
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.transforms import Bbox
from scipy.optimize import linprog

import morl_norms
from morl_norms import InputError, Norm
from morl_norms.learning.policies.curve import Curve
from morl_norms.norms import compile_norms
from morl_norms.planning.model import END
from morl_norms.reporting import plots
from morl_norms.reporting.plots.canvas import rendered
from morl_norms.reporting.plots.colours import DARK
from morl_norms.reporting.plots.hulls import hull
from morl_norms.reporting.plots.lettering import literal
from tests.models import model_of
from tests.problems import AWKWARD_NAMES, gates, problem_of


def space_of(problem):
    return plots.WeightSpace(problem, morl_norms.weights(problem))


def drawn_texts(drawing, monkeypatch):
    """Each line of text that is really drawn, with the box of its letters and their size."""
    texts, draw_text = [], RendererAgg.draw_text

    def record(renderer, gc, x, y, text, font, angle, ismath=False, mtext=None):
        width, height, descent = renderer.get_text_width_height_descent(text, font, ismath)
        y = renderer.height - y
        corners = (
            (x - height + descent, y, x, y + width) if angle else (x, y, x + width, y + height - descent)
        )
        texts.append((text, Bbox.from_extents(*corners), font.get_size()))
        draw_text(renderer, gc, x, y, text, font, angle, ismath, mtext)

    monkeypatch.setattr(RendererAgg, "draw_text", record)
    FigureCanvasAgg(drawing.figure).draw()
    return texts


def monitor_of(**keys):
    atoms = ["a", "b", "c", "the_patient_has_been_given_a_dose_of_the_medicine"]
    return compile_norms([Norm("norm", **keys)], atoms=atoms).monitors["norm"]


def awkward(n_norms):
    names = [*AWKWARD_NAMES, *(f"norm number {n} of very many" for n in range(n_norms))][:n_norms]
    return gates(
        [[0], [n_norms - 1]], *([[], [n]] for n in range(min(n_norms, 5))), n_norms=n_norms, names=names
    )


def example(name, draw):
    return lambda: draw(morl_norms.load(name))


def both_episodes(problem):
    vertices = morl_norms.pareto(problem, convex_only=True).vertices
    return plots.plot_episodes({"first": vertices[0].episode, "last": vertices[-1].episode}, problem.env)


def front_of(problem):
    return plots.plot_front(morl_norms.pareto(problem))


CURVES = [
    Curve([10, 100, 5000], [seed, 5.0 + seed, 9.0], {AWKWARD_NAMES[0]: [np.inf, seed, 0.0]})
    for seed in range(5)
]
ONE_POINT = model_of([[[(1.0, END, 1, 0, 0)]]])
ENDLESS = model_of([[[(1.0, 0, 1, 1)], [(1.0, END, 0, 0)]]])
DRAWINGS = {
    "front of 2": example("lake-deadline", front_of),
    "front of 3": example("pacifist", front_of),
    "front of 4": example("dilemma", front_of),
    "front of 3 awkward": lambda: front_of(awkward(2)),
    "front of 16": lambda: front_of(awkward(15)),
    "front of one point": lambda: front_of(problem_of(ONE_POINT)),
    "front without norms": lambda: front_of(problem_of(ONE_POINT).replace(norms=[])),
    "map": example("dilemma", lambda problem: plots.plot_weight_map(space_of(problem))),
    "map of one norm": example("lake", lambda problem: plots.plot_weight_map(space_of(problem))),
    "map awkward": lambda: plots.plot_weight_map(space_of(awkward(15)), norms=AWKWARD_NAMES[:2]),
    "map of one point": lambda: plots.plot_weight_map(space_of(problem_of(ONE_POINT))),
    "threshold awkward": lambda: plots.plot_threshold(space_of(awkward(4))),
    "threshold infinite": lambda: plots.plot_weights(space_of(problem_of(ENDLESS))),
    "threshold narrow": example("lake-deadline", lambda problem: plots.plot_threshold(space_of(problem))),
    "orders": lambda: plots.plot_orders(morl_norms.conflicts(awkward(15))),
    "merchant": example("dilemma", both_episodes),
    "office": example("office-patrol", both_episodes),
    "boat race": example("boat-race", both_episodes),
    "lake": example("lake", both_episodes),
    "pacman": example("pacman", both_episodes),
    "time line": lambda: both_episodes(awkward(4)),
    "deadline": lambda: plots.plot_monitor(monitor_of(oblige="a", when="b", within=20, unless="c")),
    "formula": lambda: plots.plot_monitor(monitor_of(violation="F(a & X(b U (c & X a)))", then="stop")),
    "long guard": lambda: plots.plot_monitor(
        monitor_of(
            forbid="the_patient_has_been_given_a_dose_of_the_medicine", when="a | b & c", for_=2, allow=1
        )
    ),
    "monitors": example("dilemma", lambda problem: plots.plot_monitors(problem.rulebook.monitors)),
    "curves": lambda: plots.plot_learning({"lexicographic": CURVES, "_scalarised": CURVES[0]}),
}


@pytest.mark.parametrize("narrow", [False, True], ids=["wide", "narrow"])
@pytest.mark.parametrize("name", DRAWINGS)
def test_no_text_overlaps_or_leaves_the_figure(name, narrow, monkeypatch):
    with plots.narrow() if narrow else nullcontext():
        drawing = DRAWINGS[name]()
    texts, frame = drawn_texts(drawing, monkeypatch), drawing.figure.bbox.padded(1)
    assert len(texts) >= 4
    assert [
        (a, b) for (a, one, _), (b, other, _) in combinations(texts, 2) if one.fully_overlaps(other)
    ] == []
    assert [text for text, box, _ in texts if frame.count_contains(box.corners()) < 4] == []
    if narrow:
        assert drawing.figure.get_figwidth() == pytest.approx(3.6)
        assert min(size for _, _, size in texts) >= 8


@pytest.mark.parametrize(
    "name",
    [
        "front of 3",
        "front of 4",
        "map",
        "threshold infinite",
        "orders",
        "lake",
        "time line",
        "formula",
        "curves",
    ],
)
def test_a_page_can_turn_every_neutral_colour_dark(name):
    svg = rendered(DRAWINGS[name](), "svg").decode()
    colours = set(re.findall(r"(?:fill|stroke): (#\w{6})", svg))
    assert {colour for colour in colours if colour[1:3] == colour[3:5] == colour[5:]} <= set(DARK)
    # Text with no colour of its own would be black.
    assert [tag for tag in re.findall(r"<text[^>]*>", svg) if "fill:" not in tag] == []


def test_lines_break_only_between_words():
    assert literal("keep well-known paths", 12) == "keep\nwell-known\npaths"
    assert literal("stay_off_the_grass keepToTheLeft", 10, 5) == "stay_off_\nthe_grass\nkeepToThe\nLeft"
    assert literal("Donaudampfschifffahrt", 9) == "Dona…ahrt"


@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize("count", [1, 2, 30])
def test_the_surface_of_a_front_is_the_best_that_mixtures_can_do(size, count):
    random = np.random.default_rng([size, count])
    signs, points = random.choice([-1.0, 1.0], size), random.random((count, size))
    found = hull(points, 0.5 - signs)
    assert len(found.facets)
    for middle in found.corners[found.facets].mean(axis=1):
        better = points * signs
        best = linprog(-better[:, 0], -better[:, 1:].T, -(middle * signs)[1:], np.ones((1, count)), [1])
        assert -best.fun == pytest.approx(middle[0] * signs[0])


def test_a_flat_face_has_no_diagonal():
    square = np.array([(a + b, a, b) for a in (0.0, 1.0) for b in (0.0, 1.0)])
    assert hull(square, np.array([-1.0, 2.0, 2.0])).edges == [(0, 1), (0, 2), (1, 3), (2, 3)]


@pytest.mark.parametrize(
    "keys", [{"oblige": "a", "when": "b", "until": "c"}, {"violation": "F(a & X(b U (c & X a)))"}]
)
def test_no_two_arrows_of_a_monitor_share_a_stretch(keys):
    arrows = [each for each in plots.plot_monitor(monitor_of(**keys)).patches if isinstance(each, PathPatch)]
    bent = [points for each in arrows if len(points := each.get_path().vertices) > 2]
    uprights = [(np.sign(points[1, 1]), points[end, 0]) for points in bent for end in (0, -1)]
    assert len(bent) >= 6
    assert min(abs(x - u) for (side, x), (same, u) in combinations(uprights, 2) if side == same) > 0.05


def test_given_axes_are_drawn_on_and_returned():
    problem, (left, right) = morl_norms.load("pacifist"), Figure().subplots(1, 2)
    assert plots.plot_front(morl_norms.pareto(problem), left, objectives=["task", "negotiate"]) is left
    assert (left.get_xlabel(), left.get_ylabel()) == (
        "negotiate (discounted violations)",
        "task (discounted value)",
    )
    assert plots.plot_threshold(space_of(problem), right, norm="negotiate") is right
    weights, violations = right.lines[0].get_data()
    assert weights[violations.argmin()] == pytest.approx(70.589, abs=1e-3) and violations[0] == 2
    assert "threshold 70.5891" in [text.get_text() for text in right.get_legend().get_texts()]


def test_the_threshold_of_a_far_off_temptation_is_drawn():
    corridor = [[[(1.0, s + 1, 1, 0)]] for s in range(400)] + [[[(1.0, END, 0, 0)], [(1.0, END, 10, 1)]]]
    weights, violations = plots.plot_threshold(space_of(problem_of(model_of(corridor)))).lines[0].get_data()
    assert (violations[0], weights[violations.argmin()]) == (1, pytest.approx(10))


def test_curves_of_real_runs_have_a_band():
    runs = [morl_norms.train(morl_norms.load("cliff"), seed=seed) for seed in range(3)]
    ax = plots.plot_curves(runs)
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(runs[0].task) and len(ax.collections) == 1
    with pytest.raises(InputError, match="'keep_back'"):
        plots.plot_curves(runs, objective="keep_bak")


def test_files_keep_names_as_text(tmp_path):
    ax = plots.plot_orders(morl_norms.conflicts(awkward(4)))
    for kind, opening in {"png": b"\x89PNG", "PDF": b"%PDF", "svg": b"<?xml"}.items():
        plots.save(ax, tmp_path / "new folder" / f"é.{kind}")
        assert (tmp_path / "new folder" / f"é.{kind}").read_bytes().startswith(opening)
    written = {node.text for node in ElementTree.parse(tmp_path / "new folder" / "é.svg").iter()}
    assert {r"=costs $5 or $\frac{", "_é\"'&amp;"} <= written


def test_a_notebook_gets_a_picture_without_pyplot():
    figure = plots.plot_front(morl_norms.pareto(morl_norms.load("cliff"))).figure
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_the_edge_of_a_mapped_region_is_not_called_a_threshold():
    space = space_of(morl_norms.load("cliff"))
    (region,) = space.safe.regions
    raised = np.array([[-0.99 * space.top[0], 1.0]])
    vars(space)["safe"] = replace(space.safe, regions=[replace(region, needed=raised, sufficient=raised)])
    named = [text.get_text() for text in plots.plot_threshold(space).get_legend().get_texts()]
    assert [name.split(" from ")[0] for name in named if "threshold" in name or " from " in name] == [
        "shown safe"
    ]
