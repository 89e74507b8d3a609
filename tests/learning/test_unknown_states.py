"""A policy never guesses: it raises, or its fallback acts, and an evaluation says so."""

import gymnasium as gym
import numpy as np
import pytest

import morl_norms
from morl_norms import InputError, Norm, Policy, Problem, evaluate, train
from morl_norms.planning.model import END
from tests.learning.worlds import Graph, graph, to
from tests.models import model_of
from tests.problems import problem_of


def without(policy, cell):
    kept = np.array(list(policy.states.each_key()))[policy.rows[:, 0]] != cell
    return Policy.of(policy.problem, policy.states, policy.rows[kept], policy.actions[kept])


@pytest.fixture(scope="module")
def fork():
    """A step that pays 1 leads to state 2 one time in four. There action 0 is forbidden, and 1 pays 10."""
    last = [[(1.0, END, 0, 1)], [(1.0, END, 10, 0)]]
    problem = problem_of(model_of([[[(0.75, 1, 1, 0), (0.25, 2, 1, 0)]], [[(1.0, END, 0, 0)]], last]))
    return problem, without(train(problem, checkpoints=()).policy, 2)


def test_a_policy_names_the_state_that_it_has_not_learned(fork, tmp_path):
    problem, policy = fork
    agent = policy.agent()
    agent.reset(2, {})
    for ask in (agent.act, lambda: policy(np.array([2]))):
        with pytest.raises(LookupError, match="state 2"):
            ask()
    policy.save(tmp_path / "policy")
    loaded = Policy.load(tmp_path / "policy", problem, fallback=lambda cell: cell - 1)
    assert (loaded(np.array([0])), loaded(np.array([2]))) == (0, 1)
    for agent in (loaded.agent(), policy.agent(fallback=lambda cell, info: info["advice"])):
        agent.reset(2, {"advice": 1})
        assert (agent.act(), agent.unknown) == (1, 1)


@pytest.mark.parametrize("fallback", [3, lambda cell: 7, lambda cell: None])
def test_a_bad_fallback_is_refused(fork, fallback):
    with pytest.raises(InputError, match="the fallback"):
        evaluate(*fork, fallback=fallback)


def test_an_episode_that_meets_an_unknown_state_is_never_clean(fork):
    exact, sampled = evaluate(*fork), evaluate(*fork, episodes=200)
    assert (exact.exact, exact.ok, exact.unknown) == (True, False, 1)
    assert (exact.task, exact.violations["n0"], exact.aborted, exact.ends) == (1, 0.25, 0.25, 0.75)
    assert (sampled.ok, sampled.task) == (False, 1)
    assert sampled.violations["n0"] == sampled.aborted == sampled.unknown / 200
    assert sampled.intervals["n0"][0] < 0.25 < sampled.intervals["n0"][1]


@pytest.mark.parametrize("episodes", [None, 3])
def test_a_policy_may_not_even_know_the_start(fork, episodes):
    result = evaluate(fork[0], without(fork[1], 0), episodes=episodes)
    assert (result.task, result.violations, result.aborted, result.ends) == (0, {"n0": 1}, 1, 0)


def test_a_fallback_is_evaluated_for_what_it_does(fork):
    lawful, careless = (evaluate(*fork, fallback=lambda cell, a=a: a, deterministic=True) for a in (1, 0))
    assert (lawful.exact, lawful.ok, lawful.unknown, lawful.violations) == (True, True, 1, {"n0": 0})
    assert (lawful.task, careless.violations) == (pytest.approx(1 + 0.9 * 2.5), {"n0": 0.25})

    class Alternating:
        episodes = 0

        def reset(self):
            self.episodes += 1

        def __call__(self, cell):
            return self.episodes % 2

    sampled = evaluate(*fork, fallback=(fallback := Alternating()))
    assert (sampled.exact, sampled.ok, fallback.episodes) == (False, True, 300)
    assert 0 < sampled.violations["n0"] < sampled.unknown / 300


def test_other_duties_make_another_state():
    edges = {0: {0: to(1), 1: to(2)}, 1: {0: to(2, 1.0)}, 2: {0: to(9, 1.0), 1: to(9)}}
    norms = [Norm("rest", forbid="run", when="hot", for_=2)]
    problem = Problem(Graph(edges), norms, 0.9, actions=["run", "walk"], labels={"hot": [1]})
    policy = train(problem, checkpoints=()).policy
    free = policy.rows[:, 2] == 0
    agent = Policy.of(problem, policy.states, policy.rows[free], policy.actions[free]).agent()
    agent.reset(0, {})
    for cell in (1, 2):
        agent.observe(0, cell, 0.0, False, {})
    with pytest.raises(LookupError, match=r"state 2.*rest"):
        agent.act()


class Crossing(gym.Env):
    """The light shows only in ``info``, and is red with this chance."""

    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(2)
    action_names, label_names = ("go", "stop"), ("red", "sunny")

    def __init__(self, red):
        self.red = red

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {"labels": ["red"] if self.np_random.random() < self.red else []}

    def step(self, action):
        return 1, 1.0 - action, True, False, {"labels": []}


def test_labels_that_the_norms_read_make_another_state():
    green, both = (
        train(Problem(Crossing(red), [Norm("lights", forbid="go", when="red")], 0.9), steps=500).policy
        for red in (0.0, 0.5)
    )
    seen, _ = morl_norms.make(green.problem).reset()
    assert green(seen) == green(seen, {"labels": ["sunny"]}) == both(seen, {"labels": []}) == 0
    assert both(seen, {"labels": ["red"]}) == 1
    with pytest.raises(LookupError, match="red"):
        green(seen, {"labels": ["red"]})
    with pytest.raises(InputError, match="info"):
        both(seen)


def test_training_that_stops_too_early_is_not_ok():
    """Each episode ends after a visit to one of 90 rooms, and 60 steps cannot show them all."""
    rooms = range(1, 91)
    rows = [[[(1 / 90, room, 0, 0) for room in rooms]], *[[[(1.0, END, 1, 0)]]] * 90]
    done = train(problem_of(model_of(rows)), steps=60)
    assert not done.ok and done.unknown >= 60
    assert done.violations["n0"] == pytest.approx(done.unknown / 90)
    assert done.curve.aborted[-1] == pytest.approx(done.curve.violations["n0"][-1]) == done.violations["n0"]

    # The last step enters a room in which nothing gets to be tried.
    problem = graph(
        {0: {0: [(1 / 90, room, 0.0) for room in rooms]}, **{r: {0: to(99)} for r in rooms}}, [98]
    )
    runs = [train(problem, steps=steps) for steps in range(4, 12)]
    saved = [train(problem, experience=run.experience) for run in runs]
    assert not any(run.ok for run in runs) and any(run.evidence.untried for run in saved)
    for run in saved:
        assert run.ok == (run.violations["keep_out"] == 0) == (run.evidence.untried == 0)
