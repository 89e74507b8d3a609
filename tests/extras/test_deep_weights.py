import pytest

import morl_norms
from morl_norms import InputError
from morl_norms.progress import listening
from tests.extras.roads import Fork

pytest.importorskip("stable_baselines3")


def search(problem=None, **keywords):
    keywords = {"learner": "dqn", "steps": 10_000, "episodes": 20, **keywords}
    return morl_norms.weights(problem or Fork.problem(), **keywords)


@pytest.fixture(scope="module")
def found():
    return search()


@pytest.mark.parametrize("learner", ["dqn", "ppo"])
def test_the_weight_is_a_little_above_the_threshold(found, learner):
    found = found if learner == "dqn" else search(learner=learner)
    assert found.status == "estimated"
    assert found.threshold["stay_out"] == pytest.approx(5.4)
    assert 5.4 < found.weights["stay_out"] == float(found.printed["stay_out"]) < 2 * 5.4
    assert found.fresh.intervals["stay_out"][0] == found.violations["stay_out"] == 0
    assert found.to_dict()["evidence"]["steps"] <= 10_000


def test_an_interrupted_search_resumes_to_the_same_answer(found, tmp_path):
    path, begun = tmp_path / "search", []

    def interrupt(stage, done, total):
        begun.append(stage == "Training dqn" and done <= 160)
        if sum(begun) == 3:
            raise KeyboardInterrupt

    with listening(interrupt):
        stopped = search(checkpoint=path)
    assert (stopped.status, len(stopped.rounds)) == ("undecided", 3)
    assert search(checkpoint=path, steps=None).to_dict() == found.to_dict()
    with pytest.raises(InputError, match="a search with seed 0, not 1"):
        search(checkpoint=path, seed=1)
    with pytest.raises(InputError, match=r"a search with discount 0\.9, not 0\.5"):
        search(Fork.problem().replace(discount=0.5), checkpoint=path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        search(checkpoint=path)


def test_a_learner_that_cannot_learn_gets_no_weights():
    found = search(settings={"learning_rate": 0.0})
    assert (found.status, found.weights) == ("undecided", None)
    assert found.codes[0].endswith("_not_learned")


def test_train_without_a_model_searches_first(found):
    trained = morl_norms.train(Fork.problem(), learner="dqn", steps=10_000, episodes=20)
    assert (trained.weights, trained.violations) == (found.weights, {"stay_out": 0})


def test_episodes_cannot_show_compliance_everywhere():
    with pytest.raises(InputError, match="cannot cover every state"):
        search(guarantee="everywhere")
