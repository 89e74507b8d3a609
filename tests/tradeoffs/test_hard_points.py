"""Where the obvious way to compute weights goes wrong."""

from dataclasses import replace
from fractions import Fraction

import gymnasium
import numpy as np
import pytest

import morl_norms
from morl_norms.planning.accuracy import Undecided
from morl_norms.planning.model import END
from morl_norms.tradeoffs.criteria.strict import Strict
from morl_norms.tradeoffs.penalties.cutting_planes import minimal_weights
from morl_norms.tradeoffs.penalties.safety import check
from tests.models import model_of
from tests.problems import problem_of

GUARANTEES = ["fewest", "discounted", "everywhere"]


def corridor(length, ending, step_reward=0.0, n_norms=1):
    """``length`` steps with no choice, then the states of ``ending``, whose numbers count from there."""
    way = [[[(1, state + 1, step_reward, *[0] * n_norms)]] for state in range(length)]
    moved = [
        [[(p, END if to == END else to + length, *rest) for p, to, *rest in a] for a in s] for s in ending
    ]
    return model_of(way + moved)


@pytest.mark.parametrize("guarantee", GUARANTEES)
@pytest.mark.parametrize("step_reward", [0.0, -1.0])
@pytest.mark.parametrize("length", [400, 9000])
def test_values_are_compared_where_policies_part(guarantee, step_reward, length):
    strict = Strict(corridor(length, [[[(1, END, 0, 0)], [(1, END, 10, 1)]]], step_reward), 0.9, guarantee)
    found = minimal_weights(strict, 0.1)
    assert found.threshold == pytest.approx([10])
    assert found.minimal.weights == pytest.approx([10.1])
    assert [check(strict, np.array([weight])).safe for weight in (9.99, 10, 10.01)] == [False, False, True]


def test_candidates_that_part_far_from_the_start_are_all_tried():
    # One violation is unavoidable: now, next, or the step after. The second is the cheapest to make optimal,
    # against a rival with 1.1 violations now, and is best neither for the task nor for the norm.
    now, next_step, later, rival = [(1, END, 10, 1)], [(1, 1, 9.5, 0)], [(1, 2, 0, 0)], [(1, END, 12, 1.1)]
    ending = [[now, next_step, later, rival], [[(1, END, 0, 1)]], [[(1, 1, 0, 0)]]]
    near, far = (minimal_weights(Strict(corridor(length, ending), 0.5, "fewest"), 1.0) for length in (0, 400))
    assert near.minimal.weights == pytest.approx([(12 - 9.5) / (1.1 - 0.5) + 1])
    assert far.minimal.weights == pytest.approx(near.minimal.weights)


@pytest.mark.parametrize("guarantee", GUARANTEES)
@pytest.mark.parametrize("name", ["dilemma", "lake"])
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_results_scale_with_the_rewards(guarantee, name, scale):
    problem = morl_norms.load(name)
    model = problem.product.model
    plain = minimal_weights(Strict(model, problem.discount, guarantee), None)
    scaled = minimal_weights(
        Strict(replace(model, task=model.task * scale), problem.discount, guarantee), None
    )
    np.testing.assert_allclose(scaled.minimal.weights, plain.minimal.weights * scale, rtol=1e-8)
    np.testing.assert_allclose(scaled.threshold, plain.threshold * scale, rtol=1e-8)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_ties_are_relative_to_the_terms_compared(scale):
    strict = Strict(model_of([[[(1, END, 0, 0)], [(1, END, scale, 1)]]]), 0.9, "fewest")
    assert check(strict, np.array([scale * (1 + 1e-12)])).safe is False
    assert check(strict, np.array([scale * (1 + 1e-9)])).safe is True


def test_terms_that_cancel_still_tie():
    # 0.1 + 0.2 - 0.3 is not 0 in floating point, and its sign must not decide the verdict.
    states = [[[(1, 1, 0.1, 0)], [(1, END, 0, 1)]], [[(1, 2, 0.2, 0)]], [[(1, END, -0.3, 0)]]]
    assert check(Strict(model_of(states), 1.0, "fewest"), np.zeros(1)).safe is False


@pytest.mark.parametrize("guarantee", GUARANTEES)
@pytest.mark.parametrize("again", [END, 0])
def test_a_tiny_chance_of_a_violation_is_not_zero(guarantee, again):
    strict = Strict(
        model_of([[[(1, again, 0, 0)], [(1 - 1e-9, again, 1, 0), (1e-9, again, 1, 1)]]]), 0.9, guarantee
    )
    assert minimal_weights(strict, 1e3).threshold == pytest.approx([1e9])
    assert check(strict, np.array([1e8])).safe is False


@pytest.mark.parametrize("guarantee", GUARANTEES)
def test_a_tiny_chance_of_a_higher_violation_outranks_a_certain_lower_one(guarantee):
    risky = [(1 - 1e-10, END, 1, 0, 0), (1e-10, END, 1, 1, 0)]
    found = minimal_weights(Strict(model_of([[risky, [(1, END, 0, 0, 1)]]]), 0.9, guarantee), 0.5)
    assert found.minimal.weights == pytest.approx([2e10, 0.5])


def test_a_margin_lost_in_rounding_is_undecided():
    strict = Strict(model_of([[[(1, END, 0, 0)], [(1, END, 1e9, 1)]]]), 0.9, "fewest")
    with pytest.raises(Undecided, match="too_fine") as raised:
        minimal_weights(strict, 1e-3)
    assert raised.value.diagnosis.facts == {"margin": 0.1}
    assert minimal_weights(strict, 0.1).minimal is not None


def test_values_that_cannot_be_computed_accurately_give_no_verdict():
    # Over 10¹³ steps a difference of 1 a step is below the rounding error of the values.
    strict = Strict(model_of([[[(1, 0, 1, 0)], [(1, 0, 2, 1)]]]), 1 - 1e-13, "discounted")
    assert check(strict, np.array([2.0])).safe is not True
    with pytest.raises(Undecided):
        minimal_weights(strict, 0.01)


def test_ties_that_add_up_over_a_loop_are_not_trusted():
    # Each lap costs 10⁻¹³ of the unavoidable violation, a tie, but the agent would lap for ever.
    lap = [(1 - 1e-13, 0, 1, 0), (1e-13, 0, 1, 1)]
    strict = Strict(model_of([[[(1, END, 0, 1)], lap]]), 0.9, "fewest")
    assert check(strict, np.array([5.0])).safe is None
    with pytest.raises(Undecided):
        minimal_weights(strict, 0.01)


def now_or_later(gain):
    """One violation now, or two later that weigh less when discounted by a half."""
    return model_of([[[(1, END, 0, 1)], [(1, 1, gain, 0)]], [[(1, 2, 0, 1)]], [[(1, END, 0, 1)]]])


def test_no_weights_exist_where_putting_violations_off_always_pays():
    found = minimal_weights(Strict(now_or_later(1), 0.5, "fewest"), None)
    assert (found.minimal, found.threshold) == (None, None)
    assert minimal_weights(Strict(now_or_later(1), 1.0, "fewest"), 0.01).minimal.weights == pytest.approx(
        [1.01]
    )


def test_no_weights_exist_where_more_violations_have_the_same_discounted_values():
    twins = model_of([[[(1, END, 0, 1)], [(1, 1, 0, 0)]], [[(1, END, 0, 2)]]])
    found = minimal_weights(Strict(twins, 0.5, "fewest"), None)
    assert (found.minimal, found.threshold) == (None, None)


def test_the_safe_region_can_be_bounded():
    strict = Strict(now_or_later(-1), 0.5, "fewest")
    assert [check(strict, np.array([weight])).safe for weight in (0.0, 3.9, 4.1)] == [True, True, False]
    assert minimal_weights(strict, 3.0).fitting_margin == pytest.approx(2, rel=0.01)


def test_an_impossible_margin_names_one_that_would_do():
    problem = morl_norms.load("lake-deadline")
    refused = morl_norms.weights(problem, slack=0)
    assert (refused.status, refused.weights, refused.ok) == ("impossible", None, False)
    assert "margin_too_wide" in refused.codes
    assert "margin_too_wide" in morl_norms.weights(problem).codes
    assert morl_norms.weights(problem, margin=refused.fitting_margin).status == "guaranteed"


def test_the_default_margin_shrinks_to_fit_and_the_weights_hold_in_exact_arithmetic():
    result = morl_norms.weights(morl_norms.load("lake-deadline").replace(margin=None))
    assert result.status == "guaranteed"
    assert result.margin < 0.01

    weight, table = Fraction(result.printed["arrive"]), gymnasium.make("FrozenLake-v1").unwrapped.P
    later = dict.fromkeys(
        table, (0, 0, 0)
    )  # the optimal value, the most violations at that value, the fewest
    for step in range(30, 0, -1):

        def outcome(to, reward, done, step=step, later=later):
            missed = int(to != 15)
            value, most, fewest = later[to]
            return (
                (int(reward) - weight * missed, missed, missed)
                if done or step == 30
                else (Fraction(9, 10) * value, most, fewest)
            )

        later = {}
        for state, actions in table.items():
            means = [
                [Fraction(sum(x), 3) for x in zip(*(outcome(*o[1:]) for o in a), strict=True)]
                for a in actions.values()
            ]
            later[state] = (*max(means)[:2], min(mean[2] for mean in means))
    assert later[0][1] == later[0][2] == pytest.approx(result.fewest["arrive"])


def lake(*norms, **settings):
    return morl_norms.Problem(
        "FrozenLake-v1", norms, labels={"hole": [5, 7, 11, 12], "goal": [15]}, **settings
    )


def test_where_no_weights_exist_the_closest_are_shown_with_what_does_work():
    result = morl_norms.weights(
        lake(morl_norms.Norm("arrive", oblige="goal", by_end=True), discount=0.5, horizon=30, slack=0)
    )
    assert (result.status, result.weights, result.threshold) == ("impossible", None, None)
    assert result.violations["arrive"] > result.fewest["arrive"]
    assert set(result.closest) == {"arrive"}
    assert "discount_rewards_delay" in result.codes


def test_an_infinite_count_names_a_horizon_or_the_discounted_measure():
    cliff = morl_norms.Problem(
        model={"state": [0], "action": [0], "next_state": [0], "probability": [1.0], "reward": [0.0],
               "terminated": [False], "start": [1.0], "labels": {"here": [True]}},
        norms=[morl_norms.Norm("leave", forbid="here")], discount=0.9, slack=0,
    )  # fmt: skip
    result = morl_norms.weights(cliff)
    assert result.status == "impossible"
    assert result.to_dict()["fewest"] == {"leave": None}
    assert "infinite_violations" in result.codes
    assert morl_norms.verify(cliff, [1.0]).safe is False
    assert morl_norms.weights(cliff, guarantee="discounted").status == "guaranteed"


@pytest.mark.parametrize("success_rate", [1 / 3, 0.8])
def test_exact_ties_in_a_slow_loop_are_decided(success_rate):
    rows = ["SFFHFH", "FFHFHF", "FFFFFF", "HHHFFF", "FFFFFF", "FFFFHG"]
    holes = [cell for cell, kind in enumerate("".join(rows)) if kind == "H"]
    env = gymnasium.make("FrozenLake-v1", desc=rows, success_rate=success_rate)
    problem = morl_norms.Problem(env, [morl_norms.Norm("dry", forbid="hole")], 0.9, labels={"hole": holes})
    result = morl_norms.weights(problem)
    assert result.status == "guaranteed"
    assert result.violations == pytest.approx(result.fewest, rel=1e-11)


def test_an_environment_edited_after_planning_gets_no_guarantee():
    problem = lake(morl_norms.Norm("dry", forbid="hole"), discount=0.9)
    assert morl_norms.weights(problem).status == "guaranteed"
    problem.env.unwrapped.P[0][3] = [(1.0, 5, 0.0, True)]
    with pytest.raises(morl_norms.InputError):
        morl_norms.weights(problem, method="exact")


def test_stalling_does_not_pass_for_compliance():
    result = morl_norms.weights(lake(morl_norms.Norm("arrive", oblige="goal", by_end=True), discount=1))
    assert (result.status, result.horizon) == ("guaranteed", 100)
    assert result.violations["arrive"] == pytest.approx(1 - result.task)
    with pytest.raises(morl_norms.InputError, match="horizon"):
        morl_norms.weights(morl_norms.load("cliff").replace(discount=1))


def test_an_agent_that_gives_up_is_said_to():
    result = morl_norms.weights(morl_norms.load("lake-stalls"))
    assert (result.task, result.best_compliant.task, result.agent.ends) == (0, 0, 0)
    assert result.unconstrained.task == pytest.approx(0.18047158)
    assert "gives_up" in result.codes
    lake = morl_norms.load("lake")
    assert "gives_up" not in morl_norms.weights(lake).codes
    hurried = gymnasium.make(lake.env.spec.id, max_episode_steps=100)
    assert "gives_up" in morl_norms.weights(lake.replace(env=hurried)).codes


def test_a_duty_left_pending_for_ever_is_shown():
    result = morl_norms.weights(lake(morl_norms.Norm("arrive", oblige="goal", before="hole"), discount=0.95))
    assert result.agent.pending == {"arrive": pytest.approx(1)}
    assert "duty_pending" in result.codes


def test_a_guarantee_covers_exactly_the_allowed_actions():
    def threshold(actions):
        table = {
            "state": [0] * len(actions), "action": actions, "next_state": [1] * len(actions),
            "probability": [1.0] * len(actions), "reward": [[0.0, 20.0, 10.0][action] for action in actions],
            "terminated": [True] * len(actions), "start": [1.0, 0.0],
        }  # fmt: skip
        norm = morl_norms.Norm("wait", oblige="wait")
        problem = morl_norms.Problem(model=table, norms=[norm], discount=0.9, actions=["wait", "run", "walk"])
        return morl_norms.weights(problem).threshold["wait"]

    assert threshold([0, 1, 2]) == pytest.approx(20)
    assert threshold([0, 2]) == pytest.approx(10)


def test_a_breach_blames_the_norm_that_the_agent_does_violate():
    # Going on costs a compliant agent the lower norm, but this one breaks the higher norm instead.
    stop, go_on = [(1, END, 0, 0, 0)], [(1, 1, 0, 0, 0)]
    model = model_of([[stop, go_on], [[(1, END, 0, 0, 1)], [(1, END, 9, 1, 0)]]])
    shown = morl_norms.verify(problem_of(model), [1, 1]).counterexample
    assert (shown.norm, shown.step, shown.compliant_actions) == ("n0", 1, ("0",))
