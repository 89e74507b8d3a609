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
