"""Options that several commands take."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

import click


def named(read: Callable[[str], Any], form: str) -> Callable[..., dict[str, Any] | None]:
    """The callback of an option of pairs such as ``a=5,b=120``, whose values are ``read``."""

    def pairs(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, Any] | None:
        values: dict[str, Any] = {}
        for pair in filter(str.strip, ",".join(given).split(",")):
            name, _, value = (part.strip() for part in pair.rpartition("="))
            if name in values:
                raise click.BadParameter(f"{name!r} is given twice; write it once, as {name}={form}")
            with suppress(ValueError):
                values[name] = read(value)
            if not name or name not in values:
                raise click.BadParameter(
                    f"expected NAME={form}, with a point for decimals, got {pair.strip()!r}"
                )
        return values if given else None

    return pairs


def named_numbers(flag: str, help: str) -> Any:
    """An option whose value, ``a=5,b=120``, arrives as a dict. It may be repeated."""
    return click.option(
        flag,
        metavar="A=5,B=120",
        multiple=True,
        callback=named(float, "NUMBER"),
        help=help,
    )


def plot(what: str) -> Any:
    return click.option("--plot", metavar="FILE", help=f"Draw {what}, as PNG, SVG or PDF.")


guarantee = click.option(
    "--guarantee",
    type=click.Choice(["fewest", "discounted", "everywhere"]),
    help="How violations are measured, in place of the problem's setting.",
)
margin = click.option(
    "--margin", type=float, help="How far any one weight may move with the agent still complying."
)
steps = click.option(
    "--steps", type=int, help="The budget of steps and resets. It is used in full where chance is seen."
)
seed = click.option("--seed", type=int, default=0, help="The seed of all sampling.")
experience = click.option(
    "--experience",
    metavar="FILE",
    help="Learn from the steps saved in this file, and save new ones to it.",
)
episodes = click.option("--episodes", type=int, help="The fresh episodes in which an estimate is tried out.")
policies = click.option(
    "--policies", metavar="FILE", help="With many agents, what the others follow; by default, new ones."
)
rounds = click.option("--rounds", type=int, help="With many agents, the most turns that each gets to learn.")
method = click.option(
    "--method",
    type=click.Choice(["exact", "learn"]),
    help="Plan on the model, or estimate from experience. By default, exact where there is a model.",
)


checkpoint = click.option(
    "--checkpoint", metavar="FILE", help="Save a deep learner's run here, and resume it."
)


def shield(help: str) -> Any:
    """``--shield`` makes one, and ``--shield-file`` reads one. Either arrives as ``shield``."""

    def decorate(function: Any) -> Any:
        @wraps(function)
        def merged(*given: Any, shield: bool, shield_file: str | None, **options: Any) -> Any:
            return function(*given, shield=shield_file or shield, **options)

        from_file = click.option(
            "--shield-file", metavar="FILE", help="As --shield, with the one saved here."
        )
        return click.option("--shield", is_flag=True, help=help)(from_file(merged))

    return decorate


def deep_learner(what: str) -> Any:
    help = f"{what}, for observations that cannot be tabulated."
    return click.option("--learner", type=click.Choice(["dqn", "ppo"]), help=help)


def learning(function: Any) -> Any:
    """``--method``, ``--steps``, ``--seed`` and ``--experience``."""
    return method(steps(seed(experience(function))))


def budgets(function: Any) -> Any:
    """``--guarantee``, ``--at-most`` and ``--slack``."""
    at_most = named_numbers("--at-most", "Budgets of expected violations, in place of the norms' own.")
    slack = click.option(
        "--slack",
        type=float,
        help="The share by which norms without a budget may exceed their fewest violations.",
    )
    return guarantee(at_most(slack(function)))


def penalties(help: str, required: bool = False) -> Any:
    """``--weights``: pairs such as ``a=5,b=120``, or the file that ``weights --out`` wrote."""
    pairs = named(float, "NUMBER")

    def read(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> Any:
        if len(given) == 1 and (os.path.isfile(given[0]) or given[0].lower().endswith(".json")):
            return given[0]
        return pairs(ctx, param, given)

    return click.option(
        "--weights", metavar="A=5,B=120|FILE", multiple=True, callback=read, required=required, help=help
    )
