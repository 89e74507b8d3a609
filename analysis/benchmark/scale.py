"""Large problems, from the environment to the checked weights."""

import morl_norms
from analysis.benchmark import families
from analysis.benchmark.measuring import duration, heading, measure, row


def _whole_job(family):
    morl_norms.weights(families.merchant(8, 0.95, 2))
    morl_norms.weights(families.grid(30, 0.95, 2))

    def job():
        problem = families.problem(*family)
        return problem.product.model.n_states, len(problem.objectives), morl_norms.weights(problem).status

    return job


def scale(quick):
    heading(
        "Scale: model, product and minimal weights", "family", "states", "norms", "time", "peak MB", "status"
    )
    inputs = [("merchant", 16, 0.95, 2, resources, 60) for resources in (7, 10)]
    inputs += [
        ("grid", 316, 0.95, 2),
        ("grid", 1000, 0.95, 2),
        ("timed", 40, 0.95, 2, 664),
        ("timed", 40, 0.95, 2, 6300),
        ("stock", 316, 0.95, 2),
        ("stock", 1000, 0.95, 2),
        ("grid", 317, 0.95, 50),
        ("sparse", 101_000, 0.95, 50),
    ]
    for family in inputs[:1] if quick else inputs:
        done = measure(_whole_job, family, patience=900)
        states, norms, status = done.answer
        row(family[0], f"{states:,}", norms, duration(done.seconds), f"{done.megabytes:,.0f}", status)


def _refusing(norms, allow):
    rules = [morl_norms.Norm(f"n{i}", forbid=f"c{i}", allow=allow) for i in range(norms)]
    labels = {f"c{i}": [i] for i in range(norms)}

    def job():
        try:
            return morl_norms.Problem("FrozenLake8x8-v1", rules, 0.99, labels=labels).product
        except morl_norms.InputError as error:
            return str(error)

    return job


def refusals(quick):
    heading("Refusing a product of many monitors, on the 8×8 lake", "norms", "each allows", "time", "peak MB")
    for norms, allow in [(10, 50), (16, 30), (6, 20)][: 1 if quick else None]:
        done = measure(_refusing, norms, allow, patience=120)
        if "more than the limit" not in str(done.answer):
            raise RuntimeError(f"{norms} norms were not refused: {done.answer}")
        row(norms, allow, duration(done.seconds), f"{done.megabytes:,.0f}")
