"""Running every action, once for each branch of its chance, in every snapshot that an episode can reach."""

import gc
from array import array
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import compress, count
from random import Random
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np

from morl_norms.checks import action_flags
from morl_norms.environment.atoms import Names
from morl_norms.environment.clocks import Clock
from morl_norms.environment.failures import NoModel, raised
from morl_norms.environment.observations import in_words, key_of, leaves_of, snapshot
from morl_norms.environment.observer import Observer
from morl_norms.progress import announce
from morl_norms.sources.enumeration.script import Script, Stop
from morl_norms.sources.enumeration.snapshots import Simulator, Snapshot, is_true

MAX_RUNS = 2_000_000
TERMINATED, TRUNCATED = "terminated", "truncated"
_CHECKPOINT, _PILOT, _EARLY = 4096, 15, 100_000
_MOST_EPISODES = 20
"""After so many, one after another, ``reset`` must have stopped giving new snapshots."""
_MOST_CUT = 200
"""So many runs of one step may be left for being too unlikely. More of them mean a tree without end."""
_PER_OBSERVATION = 300
"""By default an observation may stand for so many snapshots, and one more for each step of a time limit."""
_MOST_ACTIONS, _MOST_CONTINUOUS, _NUMBERS_PER_RUN = 100_000, 4000, 10


class View(NamedTuple):
    """What there is to see of a state."""

    observation: int
    labels: Names
    allowed: tuple[int, ...]


class Effect(NamedTuple):
    reward: tuple[float, ...]
    events: Names
    carried_out: int | None


@dataclass(frozen=True)
class Reach:
    """How far a search may go."""

    steps: int | None
    runs: int | None
    """``None`` for the default, under which it also gives up where that looks hopeless."""


class Search:
    """A node is a snapshot with its view. One in which the episode is over has the ending for a snapshot."""

    def __init__(self, simulator: Simulator, script: Script, observer: Observer, reach: Reach) -> None:
        self.simulator, self._script, self._observer, self.reach = simulator, script, observer, reach
        if observer.n_actions > _MOST_ACTIONS:
            raise NoModel(f"it has more than {_MOST_ACTIONS:,} actions")
        self._masks, self._every = simulator.masks, tuple(range(observer.n_actions))
        self.observations: list[Any] = []
        self.views: list[View] = []
        self.effects: list[Effect] = []
        self.keys: list[Snapshot | str] = []
        """For each node, as are ``view_of`` and ``spans``."""
        self.view_of, self.spans = array("i"), list[range | None]()
        self.action, self.target, self.effect, self.chance = array("i"), array("i"), array("i"), array("d")
        """For each outcome. A node's are in its span, once it is expanded."""
        self.starts: list[dict[int, float]] = []
        """Where ``reset`` leads: on a new environment, and after whatever it may carry over."""
        self.runs, self.clock = 0, Clock()
        self._snapshots: list[Snapshot] = []
        self._numbers: dict[str, dict[Any, int]] = {
            kind: {} for kind in ("observation", "bytes", "view", "effect")
        }
        self._nodes: dict[tuple[Any, int], int] = {}
        self._left_behind: dict[Any, Snapshot] = {}
        self._live = self._expanded = self._reset_runs = self._continuous = self._size = 0
        self._random = Random(0)

    def pilot(self) -> None:
        """A short walk, which finds most of the state before a fresh start would waste much."""
        resets, steps, ahead = [], [], list[int]()
        for step in range(_PILOT):
            if not ahead or step % min(self.reach.steps or _PILOT, _PILOT // 3) == 0:
                self._reset(self.simulator.initial)
                resets.append(self._script.breadth)
                ahead = list(self.starts[-1])
            ahead = [
                each for each in self.successors(self._random.choice(ahead)) if type(self.keys[each]) is tuple
            ]
            steps.append(self._script.breadth)
        if max(median_low(resets), median_low(steps)) > 100 * (self.reach.runs or MAX_RUNS):
            raise self._too_large("has too many branches in a single run")
        self.simulator.check()

    def run(self, look: Callable[[int], object]) -> None:
        """Early on, ``look`` is now and then told the number of steps up to which all nodes are expanded."""
        self._reset(self.simulator.initial)
        tried = 0
        for _ in range(_MOST_EPISODES):
            self._breadth_first(look)
            known, waiting = (
                {node for start in self.starts for node in start},
                list(self._left_behind.values()),
            )
            for each in waiting[tried:]:
                self._reset(each)
            tried = len(waiting)
            if all(known.issuperset(start) for start in self.starts) and tried == len(self._left_behind):
                return self.simulator.check()
        raise self.carries_over()

    def carries_over(self) -> NoModel:
        names = " and ".join(map(repr, self.simulator.carried_names))
        return NoModel(
            f"reset() depends on earlier episodes, through {names}. Have it set all of the state anew or, if "
            "that has no bearing on the steps, name it in ignore"
        )

    def _branches(self, before: Snapshot, run: Callable[[], tuple[Any, ...]], what: str) -> dict[Any, float]:
        """The chance of each result of ``run``, which ends with a node."""
        simulator, script, cut = self.simulator, self._script, 0
        totals: dict[Any, float] = {}
        script.begin()
        while True:
            self.runs += 1
            result = failure = None
            try:
                simulator.begin(before, what)
                result = run()
            except Stop:
                pass
            except (Exception, SystemExit) as error:
                failure = error
            if not simulator.settle(self.runs):
                totals = {}
                script.begin()
                continue
            if failure or script.escape:
                simulator.check()  # a constant that has changed can be the cause of anything
                if isinstance(failure, NoModel) and not script.escape:
                    raise failure
                raise NoModel(script.escape or f"{what}() raised {raised(failure)}")  # type: ignore[arg-type]
            if result is not None:
                totals[result] = totals.get(result, 0.0) + script.chance
            elif (cut := cut + 1) > _MOST_CUT:
                raise NoModel(
                    f"{what}() can go on drawing without end, as when it tries again until a draw suits it; "
                    "draw once, from the values that suit"
                )
            if not self.runs & (self.runs - 1) or not self.runs % _CHECKPOINT:
                self._checkpoint()
            if not script.advance():
                return totals

    def _reset(self, before: Snapshot) -> None:
        def run() -> Any:
            observation, info = self.simulator.reset()
            return self._node(observation, self._observer.start(observation, info), None)

        runs = self.runs
        start = self._branches(before, run, "reset")
        self._reset_runs += self.runs - runs
        if start not in self.starts[-8:]:
            self.starts.append(start)

    def _expand(self, node: int) -> range:
        if (span := self.spans[node]) is not None:
            return span
        view, observer, step = self.views[self.view_of[node]], self._observer, self.simulator.env.step
        before, effects = self.observations[view.observation], self._numbers["effect"]
        first = len(self.chance)

        def run() -> tuple[int, int]:
            observation, reward, terminated, truncated, info = step(action)
            carried_out, events, labels = observer.step(before, action, reward, observation, info)
            paid = (reward,) if type(reward) is float else tuple(np.asarray(reward, float).ravel().tolist())
            if (effect := effects.get(key := (paid, events, carried_out))) is None:
                if not np.isfinite(paid).all():
                    raise NoModel(f"step() gives the reward {reward}")
                effect = effects[key] = len(effects)
                self.effects.append(Effect(*key))
            return effect, self._node(
                observation, labels, TERMINATED if terminated else TRUNCATED if is_true(truncated) else None
            )

        for index in view.allowed:
            action = index + observer.first_action
            for (effect, target), chance in self._branches(self._snapshots[node], run, "step").items():
                self.action.append(index)
                self.target.append(target)
                self.effect.append(effect)
                self.chance.append(chance)
        self._expanded += 1
        span = self.spans[node] = range(first, len(self.chance))
        return span

    def _node(self, observation: Any, labels: Names, ending: str | None) -> int:
        simulator, allowed = self.simulator, () if ending else self._every
        if allowed and self._masks is not None:
            allowed = tuple(compress(allowed, action_flags(self._masks(), len(allowed)).tolist()))
            if not allowed:
                raise NoModel(f"action_masks() allows no action at {in_words(observation)}")
        views = self._numbers["view"]
        if (view := views.get(seen := (self._observation(observation), labels, allowed))) is None:
            view = views[seen := View(*seen)] = len(views)
            self.views.append(seen)
        key = simulator.key() if simulator.carried or not ending else ()
        if simulator.carried and (part := simulator.carried(key)) not in self._left_behind:
            self._left_behind[part] = simulator.snapshot(key)
        if (node := self._nodes.get(named := (ending or key, view))) is None:
            whole = () if ending else simulator.snapshot(key)
            node = self._nodes[named] = len(self.keys)
            self.keys.append(named[0])
            self._snapshots.append(whole)
            self.view_of.append(view)
            self.spans.append(range(0) if ending else None)
            self._live += not ending
        return node

    def _observation(self, observation: Any) -> int:
        quick = (
            observation.tobytes() if type(observation) is np.ndarray and observation.dtype != object else None
        )
        if quick is not None and (number := self._numbers["bytes"].get(quick)) is not None:
            return number
        known: dict[Hashable, int] = self._numbers["observation"]
        if (number := known.get(key := key_of(observation))) is None:
            leaves = leaves_of(key)
            self.observations.append(snapshot(observation))
            number = known[key] = len(known)
            self._size += len(leaves)
            self._continuous += any(type(each) is float and not each.is_integer() for each in leaves)
            if self._size > _NUMBERS_PER_RUN * max(self.reach.runs or 0, MAX_RUNS):
                raise self._too_large("has more observations of this size than fit in a table")
            if self._continuous > _MOST_CONTINUOUS and self.reach.runs is None:
                raise NoModel(
                    f"observations such as {in_words(observation)} look continuous; if they are finitely "
                    "many, set max_runs"
                )
        if quick is not None:
            self._numbers["bytes"][quick] = number
        return number

    def successors(self, node: int) -> Iterator[int]:
        return (self.target[outcome] for outcome in self._expand(node))

    def _breadth_first(self, look: Callable[[int], object]) -> None:
        level = list(dict.fromkeys(node for start in self.starts for node in start))
        looked = self.runs
        seen, dived, self.clock = set(level), self.runs + _CHECKPOINT, Clock()
        for depth in count(1) if self.reach.steps is None else range(1, self.reach.steps + 1):
            # In any order, so that the first nodes tell what the others will cost.
            self._random.shuffle(level)
            following = []
            for node in level:
                if self.runs > 2 * dived:
                    self._dive(level, depth)
                    dived = self.runs
                for target in self.successors(node):
                    if (key := self.keys[target]) is not TERMINATED:
                        self.clock.note(depth, key is TRUNCATED)
                        if key is not TRUNCATED and target not in seen:
                            seen.add(target)
                            following.append(target)
            if not (level := following):
                break
            if 1.5 * looked < self.runs < _EARLY and self._live > len(self.observations):
                self.simulator.check()
                looked = self.runs
                look(depth)

    def _dive(self, level: list[int], depth: int) -> None:
        """Expand far ahead, which soon shows if there are too many nodes. None of it is wasted."""
        until = 1.5 * self.runs
        for node in self._random.sample(level, min(len(level), 1000)):
            for _ in range(depth, self.reach.steps or depth + 1000):
                ahead = [each for each in self.successors(node) if self.spans[each] is None]
                if self.runs > until:
                    return
                if not ahead:
                    break
                node = self._random.choice(ahead)

    def _checkpoint(self) -> None:
        if not self.runs & (self.runs - 1):
            self.simulator.check()
        gc.collect(0)
        most = self.reach.runs or MAX_RUNS
        needed = (self.runs - self._reset_runs) / max(self._expanded, 50) * self._live
        if self.runs >= _CHECKPOINT:
            announce("Enumerating the simulator", self.runs, max(needed, self.runs))
        if self.runs > most or (self._expanded >= 50 and needed > (1.25 + 50 / self._expanded) * most):
            raise self._too_large(f"needs more than the limit of {most:,} runs")
        many = len(self.observations) * (_PER_OBSERVATION + (self.reach.steps or 0))
        if self.reach.runs is None and self.runs > 4 * _CHECKPOINT and self._live > many:
            raise self._too_large(
                f"has {self._live:,} states so far for {len(self.observations):,} observations"
            )

    def _too_large(self, how: str) -> NoModel:
        self.simulator.check()
        advice = "raise max_runs"
        if self._live > 2 * len(self.observations):
            recent = [
                (self.views[view].observation, key)
                for view, key in zip(self.view_of[-20_000:], self.keys[-20_000:], strict=True)
                if type(key) is tuple
            ]
            spread = Counter(
                {
                    name: len({(seen, key[place]) for seen, key in recent})
                    for place, name in enumerate(self.simulator.names)
                }
            )
            names = [
                name for name, size in spread.most_common(2) if size > 2 * len({seen for seen, _ in recent})
            ]
            if names:
                advice = (
                    f"{' and '.join(map(repr, names))} can have many values for one observation. If that is "
                    "a "
                    f"clock, set horizon; if it has no bearing on the steps, give ignore = [{names[0]!r}]; "
                    "if only part of it has, say which with observe; or raise max_runs"
                )
        return NoModel(f"it {how}; {advice}")
