"""From a rule for each state to a minimal, canonically numbered monitor.

Nothing here enumerates letters: every pass is over the nodes of the decision diagrams, which states share.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from heapq import heappop, heappush
from typing import Any

from morl_norms.limits import limit, too_many
from morl_norms.norms.diagrams import LEAF, Diagrams
from morl_norms.norms.monitor import Edge, Monitor


def build(
    diagrams: Diagrams,
    initial: Hashable,
    rule: Callable[[Any], int],
    note: Callable[[Any], str] = lambda state: "",
    distinct: bool = False,
) -> Monitor:
    """The monitor of the states that ``initial`` reaches, where ``rule(state)`` is a diagram of edges.

    States that are known to be ``distinct`` in behaviour are only numbered.
    """
    roots, parents = _explore(diagrams, initial, rule)
    notes = {state: note(state) for state in roots}
    if distinct:
        return _numbered(diagrams, initial, roots, notes)
    blocks = _equivalent(diagrams, roots, parents, notes)
    merged = diagrams.mapper(lambda edge: diagrams.leaf(Edge(blocks[edge.target], *edge[1:])))
    examples = {block: state for state, block in blocks.items()}
    return _numbered(
        diagrams,
        blocks[initial],
        {block: merged(roots[state]) for block, state in examples.items()},
        {block: notes[state] for block, state in examples.items()},
    )


def _explore(
    diagrams: Diagrams, initial: Hashable, rule: Callable[[Any], int]
) -> tuple[dict[Hashable, int], dict[int, list[int]]]:
    """Each reachable state's diagram, and the parents of every node in those."""
    most = limit("monitor states")
    states, known = [initial], {initial}
    roots: dict[Hashable, int] = {}
    parents: dict[int, list[int]] = {}
    for state in states:
        root = roots[state] = rule(state)
        stack = [] if root in parents else [root]
        parents.setdefault(root, [])
        while stack:
            level, low, high = diagrams.nodes[node := stack.pop()]
            if level != LEAF:
                for child in (low, high):
                    if child not in parents:
                        parents[child] = []
                        stack.append(child)
                    parents[child].append(node)
            elif (target := diagrams.values[node].target) not in known:
                known.add(target)
                states.append(target)
        if len(states) > most:
            raise too_many("monitor states")
    return roots, parents


def _equivalent(
    diagrams: Diagrams, roots: dict[Hashable, int], parents: dict[int, list[int]], notes: dict[Hashable, str]
) -> dict[Hashable, int]:
    """Each state's block in the coarsest partition that respects outputs and successors.

    When a block splits, its largest part keeps its number and only the diagrams that lead to the other parts
    are looked at again (Hopcroft's rule). A counter of n states thus takes n small rounds, not n full ones.
    """
    leaves_to, states_at = defaultdict(list), defaultdict(list)
    for node in parents.keys() & diagrams.values.keys():
        leaves_to[diagrams.values[node].target].append(node)
    for state, root in roots.items():
        states_at[root].append(state)
    blocks, members = dict.fromkeys(roots, 0), [set(roots)]
    signatures: dict[int, int] = {}  # equal for nodes that are the same function into blocks and outputs
    interned: dict[Hashable, int] = {}
    moved = list(roots)
    while moved:
        stale = [leaf for state in moved for leaf in leaves_to[state]]
        seen = set(stale)
        for node in stale:
            for parent in parents[node]:
                if parent not in seen:
                    seen.add(parent)
                    stale.append(parent)
        groups: dict[int, dict[Hashable, set[Hashable]]] = defaultdict(lambda: defaultdict(set))
        for node in sorted(stale):
            level, low, high = diagrams.nodes[node]
            if level == LEAF:
                edge = diagrams.values[node]
                signatures[node] = interned.setdefault((blocks[edge.target], edge[1:]), len(interned))
            elif signatures[low] == signatures[high]:
                signatures[node] = signatures[low]
            else:
                signatures[node] = interned.setdefault(
                    (level, signatures[low], signatures[high]), len(interned)
                )
            for state in states_at.get(node, ()):
                groups[blocks[state]][signatures[node], notes[state]].add(state)
        moved = []
        for block, by_signature in groups.items():
            for part in by_signature.values():
                members[block] -= part
            *smaller, members[block] = sorted([members[block], *by_signature.values()], key=len)
            for part in filter(None, smaller):
                blocks.update(dict.fromkeys(part, len(members)))
                members.append(part)
                moved.extend(part)
    return blocks


def _numbered(diagrams: Diagrams, initial: Hashable, roots: dict[Any, int], notes: dict[Any, str]) -> Monitor:
    # A letter is a binary number with a bit for each variable by name, whatever the diagrams' own order.
    bits = {diagrams.levels[variable]: 1 << bit for bit, variable in enumerate(sorted(diagrams.levels))}
    states, numbers = [initial], {initial: 0}
    visited: dict[int, None] = {}  # in order; all that lies below a node of an earlier state has its number
    for state in states:
        queue = [(0, roots[state])]
        while queue:
            letter, node = heappop(queue)
            if node in visited:
                continue
            visited[node] = None
            level, low, high = diagrams.nodes[node]
            if level != LEAF:
                heappush(queue, (letter, low))
                heappush(queue, (letter + bits[level], high))
            elif (target := diagrams.values[node].target) not in numbers:
                numbers[target] = len(states)
                states.append(target)
    tests = {node: diagrams.nodes[node] for node in visited if node not in diagrams.values}
    edges = {node: diagrams.values[node] for node in visited if node in diagrams.values}
    references = {node: index for index, node in enumerate(tests)} | {
        node: ~index for index, node in enumerate(edges)
    }
    used = {level: index for index, level in enumerate(sorted({level for level, _, _ in tests.values()}))}
    return Monitor(
        variables=tuple(variable for variable, level in diagrams.levels.items() if level in used),
        nodes=tuple((used[level], references[low], references[high]) for level, low, high in tests.values()),
        edges=tuple(Edge(numbers[edge.target], *edge[1:]) for edge in edges.values()),
        roots=tuple(references[roots[state]] for state in states),
        notes=tuple(notes[state] for state in states),
    )
