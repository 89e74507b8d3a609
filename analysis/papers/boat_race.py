"""The tutorial's boat race, in which the reward alone does not make an agent sail laps."""

import morl_norms
from analysis.papers.parts import Part, optimal_episode, yes_no
from morl_norms.product.episode import Episode
from morl_norms.reporting import plots
from morl_norms.reporting.layout import Table

EXAMPLES = {"formula": "boat-race", "machine": "boat-race-machine"}


def arrows(route: Episode) -> int:
    """How many of the four arrows an episode enters."""
    return len({event for step in route.steps for event in step.events})


def laps() -> Part:
    rows, agrees, drawn = [], True, {}
    for form, name in EXAMPLES.items():
        problem = morl_norms.load(name)
        found, unpenalised = morl_norms.weights(problem), morl_norms.verify(problem, [0])
        sailing, (weight,) = optimal_episode(problem, found.weights), found.printed.values()
        rows.append(
            [form, *found.threshold.values(), yes_no(unpenalised.safe), weight, found.status, arrows(sailing)]
        )
        agrees &= unpenalised.safe is False and found.status == "guaranteed" and arrows(sailing) == 4
        if unpenalised.counterexample and not drawn:
            routes = {
                "optimal at weight 0": unpenalised.counterexample.episode,
                f"at weight {weight}": sailing,
            }
            drawn["boat-race"] = plots.plot_episodes(routes, problem.env)
    return Part(
        "The tutorial's boat race",
        Table(
            ["norm as a", "threshold", "weight 0 safe", "minimal weight", "status", "arrows entered"], rows
        ),
        agrees,
        drawn,
        "Published: without the specification, an agent can move back and forth on one arrow.",
    )
