"""The bundled examples and the published cases, against figures from a separate implementation."""

import json
import os
from pathlib import Path

import pytest

import morl_norms

ANSWERS = json.loads((Path(__file__).parents[1] / "answers" / "weights.json").read_text(encoding="utf-8"))
PUBLISHED = ["dilemma", "early", "green", "late", "logging", "pacifist", "pacifist-2024"]


def published(name):
    if "MORL_NORMS_PUBLISHED" not in os.environ:
        pytest.skip("MORL_NORMS_PUBLISHED names no folder with the published maps and cases")
    return Path(os.environ["MORL_NORMS_PUBLISHED"], "cases", f"published-{name}.toml")


def compare(problem, answers):
    problem = problem.replace(slack=0)
    for guarantee in ("fewest", "discounted", "everywhere"):
        result, answer = morl_norms.weights(problem, guarantee=guarantee), answers[f"guarantee={guarantee}"]
        assert result.fewest == pytest.approx(answers["fewest"], rel=1e-6)
        assert result.status == ("impossible" if answer is None else "guaranteed")
        if answer is not None:
            for key, figure in answer.items():
                assert getattr(result, key) == pytest.approx(figure, rel=1e-6), (guarantee, key)
            printed = {name: float(text) for name, text in result.printed.items()}
            assert morl_norms.verify(problem, printed, guarantee=guarantee).safe is True
            assert morl_norms.verify(problem, result.threshold, guarantee=guarantee).safe is False


@pytest.mark.parametrize("name", ANSWERS)
def test_bundled(name):
    compare(morl_norms.load(name), ANSWERS[name])


@pytest.mark.parametrize("name", PUBLISHED)
def test_published(name):
    path = published(name)
    compare(morl_norms.load(path), json.loads(path.with_suffix(".json").read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    ("name", "weights", "safe"),
    [
        ("pacifist", [67.690020, 2.818306], True),
        ("logging", [88.023396], True),
        ("dilemma", [57.5, 15.5], False),
        ("pacifist-2024", [120, 5], True),
        ("green", [100], True),
        ("early", [50], False),
        ("late", [500], True),
    ],
)
def test_published_weights(name, weights, safe):
    verdict = morl_norms.verify(morl_norms.load(published(name)), weights)
    assert verdict.safe is safe
    if name == "dilemma":
        assert verdict.agent.violations == {"early": 0, "avoid_danger": 4}


def test_each_weight_has_its_reason():
    result = morl_norms.weights(morl_norms.load("pacifist"))
    reason = result.reasons["negotiate"]
    assert (reason.action, reason.instead_of, reason.extra) == ("fight", "unload", {"negotiate": 1})
    assert reason.gain == pytest.approx(70.58911321)
    assert "attack" in reason.state
    assert morl_norms.weights(morl_norms.load("dilemma")).reasons["bring_wood"] is None


def test_a_counterexample_replays_on_the_live_environment_and_earns_the_optimum():
    problem, weights = morl_norms.load("pacifist"), {"negotiate": 50, "avoid_danger": 10}
    verdict = morl_norms.verify(problem, weights)
    env, earned, broken = morl_norms.make(problem, weights), 0.0, 0
    env.reset(seed=0)
    for number, step in enumerate(verdict.counterexample.episode.steps):
        _, reward, terminated, _, info = env.step(problem.observer.action_names.index(step.action))
        assert info["violated"] == step.violated
        earned += 0.9**number * reward
        broken += info["violated"].get("negotiate", 0)
    assert terminated
    assert broken == verdict.agent.violations["negotiate"] == 2
    assert earned == pytest.approx(131.05003128 - 50 * 0.87291954 - 10 * 1.65854712)
    assert verdict.nearest == pytest.approx({"negotiate": 71.58911321, "avoid_danger": 10})


def test_everywhere_shows_the_slip_that_leads_to_a_violation():
    problem = morl_norms.load("cliff")
    assert morl_norms.verify(problem, [1.0]).safe is True
    example = morl_norms.verify(problem, [1.0], guarantee="everywhere").counterexample
    assert example.after_slip
    assert any(step.violated for step in example.episode.steps[example.step :])
