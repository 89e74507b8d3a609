"""One parallel environment, and norms that bind each of its agents."""

import copy
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

from morl_norms.environment.failures import users_code
from morl_norms.environment.making import copy_layers, making
from morl_norms.environment.streams import independent_copy
from morl_norms.errors import InputError, located, unknown
from morl_norms.multiagent.environments import Agent, View, make_parallel, parallel_class, parts_of, turns_of
from morl_norms.norms import Norm, Permission
from morl_norms.norms.costs import cost_atom
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem
from morl_norms.saved_weights import read_weights


class Team:
    """A problem for each agent of a parallel environment. ``MultiAgentProblem`` adds the ways to run them."""

    def __init__(
        self,
        env: Any,
        norms: Sequence[Norm | Permission] = (),
        discount: float | None = None,
        **keywords: Any,
    ) -> None:
        self.source = partial(make_parallel, env, {}) if isinstance(env, str) else env
        with located(keywords.get("path")):
            if keywords.get("model") is not None:
                raise InputError("a problem of many agents takes no model, since each is given the others")
            self.env = self.new_env()
            if not (names := list(getattr(self.env, "possible_agents", ()))):
                raise InputError(f"the environment {type(self.env).__name__} has no possible_agents")
            with users_code("the environment's spaces"):
                views = {agent: self.view(agent) for agent in names}
        keywords |= {"discount": discount, "norms": norms, "max_runs": 0}
        self.agents = {agent: Problem(view, **keywords) for agent, view in views.items()}
        """Each agent's own problem, which reads its steps but cannot take any."""
        if turns_of(self.env) is not None and getattr(self.env.unwrapped, "idle_action", None) is None:
            with located(keywords.get("path")):
                for own in self.agents.values():
                    _refuse_to_read_waiting(own)

    def new_env(self, render_mode: str | None = None) -> Any:
        """An independent copy of the parallel environment."""
        source = self.source
        with making("the environment"):
            if render_mode and isinstance(source, partial) and source.func is make_parallel:
                return source(render_mode=render_mode)
            env = source() if callable(source) else source
            if not isinstance(env, parallel_class()):
                raise InputError(
                    f"env must be a PettingZoo ParallelEnv or a function that makes one, got {env!r}. "
                    "pettingzoo.utils.turn_based_aec_to_parallel converts one whose agents take turns"
                )
            env = _copied(env) if env is source else env
        if render_mode:
            env.unwrapped.render_mode = render_mode
        return env

    @property
    def known_by(self) -> dict[str, Any]:
        """What the environment is, and the arguments that it was made with, where those can be told."""
        source, env = self.source, self.env.unwrapped
        if isinstance(source, partial):
            arguments = source.args[1] if source.func is make_parallel else [source.args, source.keywords]
        else:
            arguments = getattr(env, "_ezpickle_kwargs", {})  # EzPickle has no public name for them
        return {"class": type(env).__name__, "arguments": arguments, "agents": len(env.possible_agents)}

    def view(self, agent: Agent) -> View:
        return View(self.env, agent, self.known_by)

    @property
    def first(self) -> Problem:
        """The first agent's problem. Its norms and settings are everyone's."""
        return next(iter(self.agents.values()))

    @property
    def name(self) -> str:
        return self.first.name

    @property
    def objectives(self) -> tuple[str, ...]:
        return self.first.objectives

    def agent(self, name: Agent) -> Agent:
        """The agent of this name, which may be given as text."""
        names = {str(agent): agent for agent in self.agents}
        if str(name) not in names:
            raise InputError(unknown("agent", str(name), names))
        return names[str(name)]

    def each(self, what: str, given: Mapping[Any, Any], but: Sequence[Agent] = ()) -> dict[Agent, Any]:
        """A mapping that has something for every agent, in their order."""
        with located(what):
            values = {self.agent(name): value for name, value in given.items()}
            if lacking := [str(agent) for agent in self.agents if agent not in values and agent not in but]:
                raise InputError(f"none is given for {', '.join(lacking)}")
        return {agent: values[agent] for agent in self.agents if agent not in but}

    def weight_vectors(self, weights: Any) -> dict[Agent, Floats]:
        """Each agent's penalties, given those of all or a mapping from each agent to its own."""
        weights = read_weights(weights)
        own = isinstance(weights, Mapping) and any(hasattr(value, "__len__") for value in weights.values())
        given = self.each("weights", weights) if own else dict.fromkeys(self.agents, weights)
        return {agent: self.agents[agent].weight_vector(value) for agent, value in given.items()}

    def _with(self, agents: dict[Agent, Problem]) -> Self:
        changed = copy.copy(self)
        changed.agents = agents
        return changed

    def replace(self, **changes: Any) -> Self:
        """A problem with other values for some keywords."""
        if fixed := changes.keys() & {"env", "model"}:
            raise InputError(
                f"{min(fixed)} cannot be replaced in a problem of many agents; make a new problem"
            )
        return self._with({agent: own.replace(**changes) for agent, own in self.agents.items()})

    def reordered(self, names: Sequence[str] | str) -> Self:
        """The problem with its objectives in this order of priority."""
        return self._with({agent: own.reordered(names) for agent, own in self.agents.items()})

    def require_one_task(self) -> None:
        for own in self.agents.values():
            own.require_one_task()

    def __repr__(self) -> str:
        order = " > ".join(self.objectives) or "no norm"
        return f"<MultiAgentProblem {self.name!r}: {len(self.agents)} agents, {order}>"


def _copied(env: Any) -> Any:
    """A deep copy that keeps what was changed after construction, which ``EzPickle`` would lose."""
    try:
        return independent_copy(env, lambda env, memo: copy_layers(parts_of(env), memo))
    except Exception as error:
        raise InputError(
            f"the environment cannot be copied ({error}); give a function that makes one"
        ) from None


def _refuse_to_read_waiting(problem: Problem) -> None:
    """An agent that waits is given its first action, which must not count as something that it did."""
    observer, events = problem.observer, problem.observer.rules["events"]
    of_actions = {*observer.action_names[:1], *(observer.loose if events.function else ())}
    of_actions |= {
        name for name, test in events.tests.items() if "action" in getattr(test, "reads", ["action"])
    }
    of_actions |= {cost_atom(name) for name, meter in observer.meters.items() if "action" in meter.reads}
    if read := of_actions.intersection(problem.rulebook.atoms):
        raise InputError(
            f"the agents take turns, and {min(read)!r} could hold of one that only waits. Give the "
            "environment an idle_action, which stands for waiting and which no norm is about"
        )
