"""Each diagnosis in words, by its code."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from morl_norms.reporting.layout import several, shown
from morl_norms.result import Diagnosis


def _pairs(numbers: Mapping[str, float]) -> str:
    return ",".join(f"{name}={number:.3g}" for name, number in numbers.items())


def _budgets(at_most: Mapping[str, float]) -> str:
    return ", ".join(f"{name} at most {shown(limit)}" for name, limit in at_most.items())


def sets(groups: list[list[str]], most: int = 16) -> str:
    more = [f"and {len(groups) - most} more"] if len(groups) > most else []
    return "; ".join([*map(" and ".join, groups[:most]), *more])


def _gives_up(time_limit: int | None, avoidable: bool, ends: float | None = None, earns: bool = True) -> str:
    signs = []
    if ends is not None:
        sign = f"ends only {ends:.1%} of its episodes" if ends >= 0.0005 else "never ends its episode"
        signs.append(f"{sign} within the time limit of {time_limit:,} steps" if time_limit else sign)
    if not earns:
        signs.append("earns none of the task's rewards")
    other = " The best policy with the fewest violations does not." if avoidable else ""
    return f"The agent under these weights gives up: it {' and '.join(signs)}.{other}"


def _time_limit(horizon: int, asked: int | None, tell_make: bool) -> str:
    text = f"The environment's time limit of {horizon:,} steps is the horizon"
    if asked:
        text += f", since it comes before the {asked:,} that were asked for."
    else:
        text += (
            ": that step ends the episode, and the agent sees the step number. Without the limit the "
            "answer may differ."
        )
    return (
        f"{text} It took long to find that out, so set horizon = {horizon} before you call make."
        if tell_make
        else text
    )


def _too_fine(margin: float | None = None, fewest: bool = False) -> str:
    if fewest:
        return (
            "No weights could be shown to give the very fewest violations: a policy with more of them stays "
            "within rounding error of the optimum."
        )
    advice = f"; with a margin of {margin:g} it does not" if margin else ""
    return f"A policy that does not comply stays within rounding error of the optimum{advice}."


def _out_of_reach(at_most: Mapping[str, float], proven: bool = False) -> str:
    if proven:
        return f"No policy, not even a randomised one, keeps {_budgets(at_most)}."
    return f"No policy was found that keeps {_budgets(at_most)}."


def _reachable(at_most: Mapping[str, float], guarantee: str | None) -> str:
    measure = f" --guarantee {guarantee}" if guarantee else ""
    return f"Weights do exist for these budgets: --at-most {_pairs(at_most)}{measure}"


def _unknown(count: int, sampled: bool, fallback: bool) -> str:
    where = several(count, "step" if sampled else "reachable state")
    return f"The policy had learned nothing in {where}{', so its fallback acted' if fallback else ''}."


def _range(low: float, high: float) -> str:
    return shown(low) if low == high else f"{low:.3g} to {high:.3g}"


_WORDS: dict[str, str | Callable[..., str]] = {
    # Why floating point or the search established nothing.
    "overflow": "The values overflow floating point.",
    "not_settled": "The values did not settle.",
    "too_long": "Episodes last too long for floating point to compare their values.",
    "counts_too_close": "The solver cannot tell accurately enough which actions have the fewest violations.",
    "too_fine": _too_fine,
    "too_many_policies": "There are too many compliant policies to try them all.",
    "too_many_corners": "The safe region has too many corners to check.",
    "search_not_settled": "The search for weights did not settle.",
    "weights_span_too_far": (
        "The weights would span more orders of magnitude than floating point can compare."
    ),
    "none_found": "No weights were found that keep the budgets, though some may exist.",
    # Why there are no weights, and what works.
    "infinite_violations": lambda norms: (
        f"Even the best policy violates {', '.join(norms)} infinitely often, so no policy has the fewest "
        'violations. Set a `horizon`, or use guarantee = "discounted".'
    ),
    "discount_rewards_delay": lambda discount, always_ends: (
        f"No weights give the very fewest violations: a learner that discounts by {shown(discount)} cares "
        "when "
        "they happen, and at any price finds a policy with more of them at least as good. What does give the "
        f"fewest: discount = 1{'' if always_ends else ' with a `horizon`'}, or the lexicographic learner."
    ),
    "margin_too_wide": lambda margin, fitting_margin: (
        f"Weights without a slack exist, but their region is too narrow for a margin of {shown(margin)}. "
        f"A margin of {shown(fitting_margin)} would do."
    ),
    "budgets_out_of_reach": _out_of_reach,
    "only_randomised": lambda at_most: (
        f"No weights hold every optimal agent to {_budgets(at_most)}, though a randomised policy keeps that."
    ),
    "reachable_budgets": _reachable,
    "default_slack": "So norms without a budget got a slack of {slack:g}. `--slack 0` asks for the fewest.",
    "discounted_measure": lambda asked: (
        "Violations are discounted here, since "
        + ("a bound counts from the start." if asked == "everywhere" else "their plain count is infinite.")
    ),
    # What to know of weights that were found.
    "gives_up": _gives_up,
    "duty_pending": (
        "With a chance of {chance:.3g}, the duty of {norm} stays pending for ever, never met or violated."
    ),
    "never_violated": lambda norms, exact: (
        f"No step {'can violate' if exact else 'that was seen violates'} {', '.join(norms)}, whatever the "
        "agent does. If that is a surprise, check where the atoms hold."
    ),
    "margin_shrank": "The safe region is narrow, so the margin shrank from {asked:.6g} to fit it.",
    "not_exhaustive": "There were too many policies to try them all, so smaller or better weights may exist.",
    "time_limit_is_horizon": _time_limit,
    "no_plot": "There is no plot, as there is no {subject}.",
    # Samples.
    "no_model": "There is no model to be exact on: {cause}.",
    "too_noisy": "The sampling error is too large for any weights to be safe beyond it.",
    "margin_widened": "The margin grew from {asked:.6g} to {margin:.2g}, for the sampling error.",
    "within_noise": "The agent has {gap:.2g} more violations of {norm} than the fewest, which may be noise.",
    "within_sampling_error": "These weights lie within the sampling error of the threshold.",
    "more_steps": (
        "Samples cannot prove that there is no answer. Run it again with more, such as --steps {steps}."
    ),
    "hidden_state": (
        "The observations hide part of the state, so no model of them can be trusted. Add what is missing "
        "to the "
        "observation, set `horizon` if it is a clock, or give a `state` function that takes it from `info`."
    ),
    "refuted": (
        "The samples may be too few, or the observations or the `state` function may lack what matters."
    ),
    # Evaluations and logs.
    "truncated": "{chance:.1%} of the episodes were truncated, and count as far as they went.",
    "never_ends": "With a chance of {chance:.3g} the episode never ends, or not in time.",
    "unknown_states": _unknown,
    "aborted": lambda chance: (
        f"{100 * chance:.3g}% of the episodes were aborted in a state that was never learned. Each counts "
        "as far as "
        "it went, and as one more violation of every norm. Train for more steps, or give a fallback "
        "controller."
    ),
    "budget_broken": lambda norm, at_most, low, high: (
        f"{norm} is over its budget of {shown(at_most)}, with {_range(low, high)} violations in an episode."
    ),
    "budget_not_shown": lambda norm, at_most, low, high: (
        f"These episodes do not show that {norm} keeps its budget of {shown(at_most)}: it has "
        f"{_range(low, high)} "
        f"violations in an episode. {'More episodes narrow that.' if at_most else 'No samples can show 0.'}"
    ),
    "cost_unseen": lambda norm: (
        f"No episode had any cost of {norm}, so its interval takes a rare one to be 1. A larger one would "
        "widen it in proportion."
    ),
    "slack_not_judged": lambda norms: (
        f"A slack counts from the fewest violations, which only a model tells here, so {', '.join(norms)} "
        "had no budget. Give `at_most`."
    ),
    "unmarked_ending": "An episode that is not marked terminated is read as cut short: no ending is judged.",
    "unread_keys": lambda keys: f"Not read: {', '.join(map(repr, keys))}.",
    # Fronts and conflicts.
    "none_complies": "Even the best policy violates a norm for ever, so none complies.",
    "no_hypervolume": "There is no hypervolume: moocore takes up to 31 objectives.",
    "approximate_hypervolume": "With so many objectives, the hypervolume is moocore's approximation.",
    "left_out": lambda parts: (
        f"There were too many {' and '.join(parts)} to try all. A larger max_solves (--max-solves) tries "
        "more."
    ),
    "infinite_counts": (
        "Infinite counts are all equal, so they decide nothing. Set a `horizon` to compare them."
    ),
    "conflicts_within_noise": lambda conflicts: (
        f"These differ by no more than sampling noise, so a larger --steps may tell: {sets(conflicts, 8)}."
    ),
    "no_task_weights": "Give `task_weights` to see what the norms cost the task.",
    "contradiction": lambda norm, overrides, state: (
        f"{norm} and {overrides} contradict each other outright, as in state {state}: no step does what "
        "both ask. "
        "The agent's cheapest way out may be to end the episode. To let the first prevail while its duty "
        f"stands, give {norm} the key overrides = {json.dumps([overrides], ensure_ascii=False)}."
    ),
    "stationary_only": (
        "With cycles, a policy that counts its steps may earn more within these budgets. Set a `horizon` "
        "for those."
    ),
    # Deep learners.
    "observation_left_out": lambda parts: (
        f"The learner does not see {', '.join(map(repr, parts))} of the observation, only numbers."
    ),
    "violations_remain": lambda norm, count, aim: (
        f"The agent has {count:.3g} violations of {norm} in an episode, where the aim was "
        + (f"{aim:.3g}. " if aim else "none. They may be unavoidable, or beyond this learner. ")
        + "Give more steps, or a budget with --at-most."
    ),
    "duty_not_judged": "A duty of {norm} may have been pending as episodes were cut short. Set a `horizon`.",
    "no_better_than_nothing": (
        "The agent is not clearly better than doing nothing: it earns {task:.4g}, and the controller "
        "'{controller}' earns {idling:.4g}. Give more steps or wider budgets, or try the other learner."
    ),
    "task_not_shown": (
        "These episodes do not show that the agent beats doing nothing: it earns {task:.4g}, and the "
        "controller '{controller}' earns {idling:.4g}. More episodes narrow that."
    ),
    "no_finite_bound": (
        "Violations can go on without end, so the bound is on discounted ones. Set a `horizon` to bound a "
        "plain count. A budget or a slack leaves the task more room than the very fewest do."
    ),
    "seldom_tried": (
        "{count:,} actions were tried too seldom to be trusted, and the shield avoids them where it can. A "
        "larger --steps lets it allow more."
    ),
    "needs_shield": "These figures are under the shield. The policy alone need not keep the budgets.",
    "shield_gives_up": (
        "Under this shield even the controller that is best for the task {sign}. A budget or a slack "
        "leaves it more room."
    ),
    "agents_missing": lambda cause: f"Some agents are missing: {cause.rstrip('.')}.",
    "interrupted": lambda resumable: (
        "The run was interrupted. "
        + ("Run it again to go on." if resumable else "A checkpoint lets one resume.")
    ),
    "training_failed": "Training ended at an error: {cause}.",
    "old_checkpoint": (
        "The checkpoint has format 1. This is its best agent, and the file is unchanged. To train, "
        "name another."
    ),
}


def in_words(diagnosis: Diagnosis) -> str:
    words: Any = _WORDS[diagnosis.code]
    return str((words.format if isinstance(words, str) else words)(**diagnosis.facts))
