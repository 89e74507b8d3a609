"""Every kind of plot, with ordinary problems and with long names, many norms and degenerate fronts."""

from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

import morl_norms
from morl_norms import InputError, Norm
from morl_norms.learning.policies.curve import Curve
from morl_norms.norms import compile_norms
from morl_norms.planning.model import END
from morl_norms.reporting import plots
from tests.models import model_of
from tests.problems import AWKWARD_NAMES, gates, problem_of


def space_of(problem):
    return plots.WeightSpace(problem, morl_norms.weights(problem))


def drawn_texts(drawing, monkeypatch):
    """Each line of text that is really drawn, with the box of its letters."""
    texts, draw_text = [], RendererAgg.draw_text

    def record(renderer, gc, x, y, text, font, angle, ismath=False, mtext=None):
        width, height, descent = renderer.get_text_width_height_descent(text, font, ismath)
        y = renderer.height - y
        corners = (
            (x - height + descent, y, x, y + width) if angle else (x, y, x + width, y + height - descent)
        )
        texts.append((text, Bbox.from_extents(*corners)))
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
    "time line": lambda: both_episodes(awkward(4)),
    "deadline": lambda: plots.plot_monitor(monitor_of(oblige="a", when="b", within=20, unless="c")),
    "formula": lambda: plots.plot_monitor(monitor_of(violation="F(a & X(b U (c & X a)))", then="stop")),
    "long guard": lambda: plots.plot_monitor(
        monitor_of(
            forbid="the_patient_has_been_given_a_dose_of_the_medicine", when="a | b & c", for_=2, allow=1
        )
    ),
    "curves": lambda: plots.plot_learning({"lexicographic": CURVES, "_scalarised": CURVES[0]}),
}


@pytest.mark.parametrize("name", DRAWINGS)
def test_no_text_overlaps_or_leaves_the_figure(name, monkeypatch):
    drawing = DRAWINGS[name]()
    texts, frame = drawn_texts(drawing, monkeypatch), drawing.figure.bbox.padded(1)
    assert len(texts) >= 4
    assert [(a, b) for (a, one), (b, other) in combinations(texts, 2) if one.fully_overlaps(other)] == []
    assert [text for text, box in texts if frame.count_contains(box.corners()) < 4] == []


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
