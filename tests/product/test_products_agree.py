"""The planned product equals a plain enumeration, and the live product walks along it."""

import numpy as np
import pytest

from morl_norms.environment.observations import key_of
from morl_norms.errors import InputError
from morl_norms.norms import Norm, Permission, RewardMachine
from morl_norms.planning.model import END
from morl_norms.problem import Problem, make
from morl_norms.problem_file import load
from morl_norms.product import builder
from morl_norms.progress import listening
from morl_norms.sources.arrays import table_from_arrays
from tests.product.helpers import NO_HOLE, Corridor, lake

NORMS = [
    Norm("soon", oblige="b", when="a", within=2, rank=1),
    Norm("calm", forbid="bang", rank=1),
    Norm("hold", oblige="!go", when="b", until="a", allow=1),
    Norm("amend", oblige="wait", when="violated(calm)", before="a"),
    Norm("toll", forbid="a & go", weight=0.25),
    Permission(permit="bang", when="b", excepts=["calm"]),
]
MACHINE = RewardMachine([(0, 1, "a", 0.5), (1, 2, "b & go", 2)], terminal=[2])


def random_problem(seed):
    rng, n = np.random.default_rng(seed), 7
    chances = rng.random((n, 3, n)) * (rng.random((n, 3, n)) < 0.3) + np.eye(n)[rng.integers(n, size=(n, 3))]
    chances /= chances.sum(axis=2, keepdims=True)
    masks = (rng.random((n, 3)) < 0.6) | np.eye(3, dtype=bool)[rng.integers(3, size=n)]
    arrays = {
        "rewards": rng.normal(size=(n, 3, n)),
        "labels": {name: rng.random(n) < 0.4 for name in "ab"},
        "events": {"bang": rng.random((n, 3, n)) < 0.3},
    }
    start = [0.25, 0, 0.75, 0, 0, 0, 0]
    table = table_from_arrays(
        chances, start=start, terminal=[n - 1], masks=masks, actions=["go", "wait", "turn"], **arrays
    )
    options = {"horizon": 6 if seed % 2 else None, "task": MACHINE if seed % 3 == 0 else None}
    return Problem(None, NORMS, 0.9, model=table, **options), chances, masks, arrays


def plain_outcomes(problem, chances, masks, arrays):
    book, zero = problem.rulebook, (0,) * len(problem.rulebook.sizes)
    states, outcomes = [(0, zero, 0), (2, zero, 0)], []
    numbers = {state: number for number, state in enumerate(states)}

    def labels(s):
        return [name for name, holds in arrays["labels"].items() if holds[s]]

    for s, joint, steps in states:
        for a, after in zip(*np.nonzero(chances[s] * masks[s][:, None]), strict=True):
            names = [
                *labels(s),
                ["go", "wait", "turn"][a],
                *["bang"][: int(arrays["events"]["bang"][s, a, after])],
            ]
            readings = [book.step(joint, names)]
            target = (after, readings[0].states, steps + bool(problem.horizon))
            if (
                after == 6
                or steps + 1 == problem.horizon
                or (book.task and book.task_terminal[target[1][book.task_component]])
            ):
                readings.append(book.finish(target[1], labels(after)))
                numbers[target := None] = END
            if target not in numbers:
                numbers[target] = len(states)
                states.append(target)
            counts = sum(reading.counts for reading in readings)
            task = sum(r.payment for r in readings) if problem.task else arrays["rewards"][s, a, after]
            charged = (counts[0] + counts[1], counts[2], counts[3])
            outcomes.append((a, numbers[target], chances[s, a, after], task - 0.25 * counts[4], *charged))
    return np.array(outcomes)


@pytest.mark.parametrize("seed", range(12))
def test_the_builder_equals_a_plain_enumeration(seed, monkeypatch):
    if seed % 4 == 1:  # return to Python, and forget the readings, as often as a huge product would
        monkeypatch.setattr(builder, "_BATCH", 30)
        monkeypatch.setattr(builder, "_MOST_READINGS", 8)
    problem, *arrays = random_problem(seed)
    model = problem.product.model
    actions = np.repeat(model.action, np.diff(model.first_outcome))
    built = np.column_stack(
        (actions, model.successor, model.probability, model.task, model.charges[model.charge])
    )
    np.testing.assert_allclose(built, plain_outcomes(problem, *arrays), atol=1e-12)
    assert model.start.tolist() == [0.25, 0.75] + [0] * (model.n_states - 2)


PROBLEMS = {
    **{f"random {seed}": lambda seed=seed: random_problem(seed)[0] for seed in range(6)},
    **{
        name: lambda name=name: load(name)
        for name in ("pacifist-risky", "lake-deadline", "office", "boat-race")
    },
    "time limit": lambda: lake(discount=1),
    "past the time limit": lambda: lake([Norm("arrive", oblige="goal", by_end=True)], horizon=120),
    "no norm": lambda: lake([]),
    "numbered from 3": lambda: Problem(
        Corridor(first=3),
        [Norm("move", forbid="stay", when="mid"), Norm("slow", forbid="rush")],
        0.9,
        actions=["stay", "go"],
        labels={"mid": [5]},
        events={"rush": "action == 4 and next_obs >= 6"},
    ),
    "functions": lambda: Problem(
        "CliffWalkingSlippery-v1",
        [Norm("recover", oblige="top", when="fell", within=4)],
        0.9,
        labels=lambda obs, info: "top" if obs < 24 else None,
        events=lambda obs, action, reward, next_obs, info: ["fell"] * (reward == -100),
        atoms=["top", "fell"],
    ),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_live_step_is_an_outcome_of_the_model(name):
    problem = PROBLEMS[name]()
    product, env, rng = problem.product, make(problem), np.random.default_rng(0)
    model, first = product.model, env.action_space.start
    places = {
        (
            key_of(product.base_observation(state)),
            product.monitor_states(state),
            product.step_number[state],
        ): state
        for state in range(model.n_states)
    }

    def find(observation):
        seen, *memory = problem.layout.split(observation)
        return places[key_of(seen), *memory]

    observation, over = env.reset(seed=0)[0], False
    for _ in range(400):
        if over:
            observation, _ = env.reset()
            assert model.start[find(observation)] > 0
        state = find(observation)
        choices = range(model.first_choice[state], model.first_choice[state + 1])
        assert np.flatnonzero(env.action_masks()).tolist() == model.action[choices].tolist()
        choice = rng.choice(choices)
        observation, reward, terminated, truncated, info = env.step(model.action[choice] + first)
        assert observation in env.observation_space and reward in env.reward_space
        target = END if terminated else find(observation)
        assert any(
            model.successor[o] == target
            and np.allclose(reward, [*model.task[o], *-model.charges[model.charge[o]]], rtol=0, atol=1e-12)
            and (product.step(o).violated, product.step(o).excused) == (info["violated"], info["excused"])
            for o in range(model.first_outcome[choice], model.first_outcome[choice + 1])
        )
        over = terminated or truncated


def test_the_final_letter_is_charged_to_the_last_step():
    product = lake().product
    steps = [product.step(o) for o in range(len(product.model.successor))]
    assert {step.next_observation for step in steps if step.violated} == {5, 7, 11, 12}
    assert all(step.terminated and step.next_labels == ("hole",) for step in steps if step.violated)
    assert (steps[0].observation, steps[0].action, steps[0].reward) == (0, "left", 0)


def test_states_are_described_with_their_duties():
    norms = [NO_HOLE, Norm("arrive", oblige="goal", by_end=True)]
    product = lake(norms, horizon=5, labels={"hole": [5], "goal": [15], "west": [0, 4]}).product
    state = next(s for s in range(product.model.n_states) if product.base_observation(s) == 4)
    assert product.describe(state) == "4 (west) at step 1, with a duty under arrive"
    assert product.pending()[[0, state]].tolist() == [[False, False], [False, True]]


def test_a_product_past_the_limit_is_refused_early():
    with pytest.raises(InputError, match=r"limit of 5,000 states; raise max_states"):
        _ = lake(horizon=10**9, max_states=5000).product


def test_building_announces_its_progress():
    heard = []
    with listening(lambda stage, done, total: heard.append((stage, done))):
        assert lake(horizon=1000).product.model.n_states > 10_000
    assert max(done for stage, done in heard if stage == "building the product") > 4000
