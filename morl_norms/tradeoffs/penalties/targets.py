"""The compliant policies that weights could make optimal, and the rivals that stand in their way."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from morl_norms.planning import graph
from morl_norms.planning.accuracy import CLEARLY, NO_SHARE, difference
from morl_norms.planning.evaluation import Values, evaluate
from morl_norms.planning.front import Vertex, convex_front
from morl_norms.planning.model import Floats, Indices, Model
from morl_norms.planning.solver import Solution, solve
from morl_norms.tradeoffs.penalties.criterion import Criterion
from morl_norms.tradeoffs.penalties.cuts import Cuts
from morl_norms.tradeoffs.penalties.probing import Prober
from morl_norms.tradeoffs.penalties.safety import Breach

MAX_FRONT_NORMS = 8
_MAX_CHECKED = 300
_CHUNK = 1 << 18


class Target:
    """A compliant policy, with the cuts found so far on the weights that keep it optimal."""

    def __init__(self, criterion: Criterion, policy: Indices, prober: Prober) -> None:
        self.criterion, self._own, self._prober = (
            criterion,
            policy[criterion.compliance.allowed[policy]],
            prober,
        )
        self.cuts = Cuts(np.zeros(0, np.int32), np.zeros(0), np.zeros((0, criterion.model.n_norms)))
        self.safe_at: tuple[float, ...] | None = None
        """The last margin and weights at which it stood unbeaten and passed the direct check."""

    @property
    def policy(self) -> Indices:
        """Built on demand: there can be many targets, and the model is far larger than their part."""
        return self.criterion.model.policy_making(self._own)

    @property
    def _steps_first(self) -> bool:
        """With cycles, evaluating a rival is dear, so those that deviate for one step are all tried first."""
        return self.criterion.everywhere or not self.criterion.model.acyclic

    @cached_property
    def _values(self) -> Values:
        model = self.criterion.model
        return evaluate(
            model, self.policy, self.criterion.discount, model.states if self._steps_first else None
        )

    @cached_property
    def _way(self) -> Indices:
        """The states in which this policy must be optimal."""
        if self._steps_first and not self.criterion.everywhere:
            return graph.reach(self.criterion.model, self.criterion.model.only(self.policy)).states
        return self._values.chain.states

    def challenge(self, weights: Floats, margin: float) -> bool:
        """Look for rivals that beat this policy within the margin, keep their cuts, and say if any did."""
        known, most = len(self.cuts), 4 + 2 * len(weights)
        if self._steps_first:
            self._add(self._one_step_cuts.broken(weights, margin, self.cuts, 4 * most))
        if self.criterion.everywhere or len(self.cuts) > known:
            return len(self.cuts) > known
        steps = margin * np.eye(len(weights)) if margin else np.zeros((1, len(weights)))
        # A higher price for a norm that this policy never violates can only hurt its rivals.
        raised = steps[self._values.at(self._way)[0][:, 1:].any(axis=0)] if margin else steps[:0]
        for rivals in self._prober.map(self._rivals, [*(weights - steps), *(weights + raised)]):
            self._add(rivals.broken(weights, margin, self.cuts, most))
            if len(self.cuts) >= known + most:
                break
        return len(self.cuts) > known

    def has_twin(self, breach: Breach) -> bool:
        """Whether the breaching policy has this one's discounted values, so that no weights part them."""
        model, policy = self.criterion.model, self.policy
        made = np.array([*(graph.choice_of(model, outcome) for outcome in breach.way), breach.choice])
        parting = model.owner[made[made != policy[model.owner[made]]]][:1]
        return not self._lead(breach.policy, parting).any()

    def _add(self, cuts: Cuts) -> None:
        self.cuts = Cuts.joined([self.cuts, cuts])

    def _rivals(self, solution: Solution) -> Cuts:
        """A cut for each state on this policy's way in which its choice is not optimal."""
        beaten = self._way[~solution.compare(self.policy[self._way])[2]]
        if not len(beaten):
            return self.cuts[beaten]
        return Cuts.from_advantages(solution.policy[beaten], self._lead(solution.policy, beaten))

    def _lead(self, rival: Indices, states: Indices) -> Floats:
        """The rival's vector value beyond this policy's, compared where they part and not at the start."""
        values = evaluate(self.criterion.model, rival, self.criterion.discount, states, NO_SHARE)
        theirs, their_size = values.at(states)
        ours, our_size = self._values.at(states)
        return difference(theirs, ours, np.maximum(their_size, our_size))

    @cached_property
    def _one_step_cuts(self) -> Cuts:
        """The rivals that deviate once, which under ``everywhere`` give all the cuts that there are."""
        model = self.criterion.model
        on_the_way = np.zeros(model.n_states, np.bool_)
        on_the_way[self._way] = True
        choices = model.choices[on_the_way[model.owner]]
        chunks = np.array_split(choices, len(choices) // _CHUNK + 1)
        return Cuts.joined([Cuts.from_advantages(chunk, self._values.advantages(chunk)) for chunk in chunks])


def targets(criterion: Criterion, prober: Prober) -> tuple[list[Target], bool]:
    """The candidates, and whether they are all that there are.

    Policies with equally few violations can differ in when they commit them, which a discounting learner
    cares about. Each vertex of the compliant sub-model's front is then a candidate, as it is with a budget.
    """
    discount, axes = criterion.discount, np.eye(1 + criterion.model.n_norms)
    violated = [] if criterion.weights_exist else (1 + np.flatnonzero(criterion.limits)).tolist()
    varying = [
        norm
        for norm in violated
        if not solve(criterion.compliant_part.model, axes[norm], discount).optimal.all()
    ]
    if not varying:
        return [
            Target(criterion, each, prober) for each in criterion.complying([criterion.best_compliant])
        ], True
    part = criterion.compliant_part
    policies: list[Indices] = []
    complete = False
    if len(varying) <= MAX_FRONT_NORMS:
        policies, complete = _front_policies(part.model, discount, [0, *varying], criterion.most_solves)
    if not complete:
        prices = criterion.default_margin * 2.0 ** np.arange(24)
        policies += [
            solve(part.model, axes[0] + price * axes[1:].sum(axis=0), discount).policy for price in prices
        ]
    lifted = (part.lift(policy, criterion.model) for policy in policies)
    return [Target(criterion, each, prober) for each in criterion.complying(lifted)], complete


def _front_policies(
    model: Model, discount: float, objectives: list[int], solves: int
) -> tuple[list[Indices], bool]:
    """The front's policies, including those that part too far from the start to differ in value there."""
    seen_from = model
    for _ in range(8):
        front = convex_front(seen_from, discount, objectives, solves)
        if not front.complete or len(front.vertices) > _MAX_CHECKED:
            return [vertex.policy for vertex in front.vertices], False
        hidden = _hidden_partings(model, discount, front.vertices)
        hidden = [state for state in hidden if seen_from.start[state] < 1]
        if not hidden:
            break
        start = seen_from.start.copy()
        start[hidden] = 1.0
        seen_from = replace(model, start=start)
    return [vertex.policy for vertex in front.vertices], not hidden


def _hidden_partings(model: Model, discount: float, vertices: list[Vertex]) -> list[int]:
    """States where a vertex's policy is beaten inside the region that its start value gave it."""
    partings = set()
    for vertex in vertices:
        states = graph.reach(model, model.only(vertex.policy)).states
        centre = vertex.corners.mean(axis=0)
        for corner in vertex.corners:
            # Just inside the corner, whose own position is rounded.
            solution = solve(model, corner + CLEARLY * (centre - corner), discount)
            partings.update(states[~solution.compare(vertex.policy[states])[2]][:1].tolist())
    return sorted(partings)
