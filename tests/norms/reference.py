"""Plain readings of norms and of LTLf, straight from their definitions, which the monitors must equal."""

import re
from functools import cache
from itertools import combinations

from morl_norms.norms import compile_norms


def letters(atoms):
    return [frozenset(chosen) for n in range(len(atoms) + 1) for chosen in combinations(atoms, n)]


def run(norms, trace, *, permissions=(), actions=(), atoms=(), task=None, final=None):
    """The readings of a trace such as "a b; ; c", and then of the ``final`` labels if there are any."""
    steps = [step.split() for step in trace.split(";")] if trace is not None else []
    declared = {*atoms, *(name for step in steps for name in step), *(final or "").split()}
    book = compile_norms(norms, permissions, atoms=declared, actions=actions, task=task)
    states, readings = (0,) * len(book.sizes), []
    for step in steps:
        readings.append(book.step(states, step))
        states = readings[-1].states
    return readings if final is None else [*readings, book.finish(states, final.split())]


def counts(norms, trace, **options):
    """What the last of ``norms`` counts on each letter."""
    norms = norms if isinstance(norms, list) else [norms]
    return [reading.counts[-1] for reading in run(norms, trace, **options)]


@cache
def _code(condition):
    python = re.sub(r"(violated|becomes)\((\w+)\)", r"\1_\2", condition)
    python = re.sub(r"\w+", lambda word: f"({word[0]!r} in letter)", python)
    return eval("lambda letter: " + python.replace("!", " not ").replace("&", " and ").replace("|", " or "))


def holds(condition, letter):
    return condition is not None and _code(condition)(letter)


def judge(norm, since, now, letter):
    """One letter under a duty triggered at step ``since``, or None: (broken, applies, since afterwards)."""
    punctual = norm.kind == "punctual"
    if since is None and (holds(norm.when, letter) if norm.when else punctual or now == 0):
        since = now
    if since is None or holds(norm.unless, letter):
        return False, False, None
    met = holds(norm.oblige, letter) if norm.oblige else not holds(norm.forbid, letter)
    if norm.for_:
        latest = now if norm.restarts and holds(norm.when, letter) else since
        return now > since and not met, now > since, None if now == latest + norm.for_ else latest
    if punctual or norm.until:
        return not met, True, None if punctual or holds(norm.until, letter) else since
    late = holds(norm.before, letter) or (not met and now - since == norm.within)
    return late, True, None if late or met else since


class Episode:
    """Obligations and prohibitions, each listed after those that it depends on."""

    def __init__(self, norms, permissions=(), actions=()):
        self.norms, self.permissions, self.actions = norms, permissions, actions
        self.now, self.previous = 0, frozenset()
        self.since, self.used = [None] * len(norms), [0] * len(norms)
        self.spent = frozenset()  # the norms with `once` that have counted

    def _letter(self, names):
        return {*names, *(f"becomes_{name}" for name in set(names) - self.previous)} | (
            {"start"} if self.now == 0 else set()
        )

    def _judge(self, index, letter):
        norm = self.norms[index]
        broken, applies, since = judge(norm, self.since[index], self.now, letter)
        letter.update(f"overridden_{name}" for name in norm.overrides if applies)
        excused = f"overridden_{norm.name}" in letter or any(
            norm.name in each.excepts
            and holds(each.permit, letter)
            and (not each.when or holds(each.when, letter))
            for each in self.permissions
        )
        return broken and norm.name not in self.spent, excused, since

    def step(self, names):
        letter, counted, free = self._letter(names), [], []
        for index, norm in enumerate(self.norms):
            broken, excused, self.since[index] = self._judge(index, letter)
            if broken and not excused:
                self.used[index] += 1
                excused = self.used[index] <= norm.allow
            counted.append(broken and not excused)
            free.append(broken and excused)
            letter.update([f"violated_{norm.name}"] * counted[-1])
            if holds(norm.per, letter):
                self.used[index] = 0
            if norm.once and counted[-1]:
                self.spent |= {norm.name}
        self.now, self.previous = self.now + 1, frozenset(names)
        return counted, free

    def finish(self, labels):
        tries = [self._letter({*labels, action}) for action in self.actions] or [self._letter(labels)]
        still, counted = self._letter(labels), []
        for index, norm in enumerate(self.norms):
            binding, old = norm.kind == "achievement" and not norm.lapses, self.since[index] is not None
            with_action = [
                (broken or (binding and not old and since is not None)) and not excused
                for broken, excused, since in [self._judge(index, letter) for letter in tries]
            ]
            broken, excused, since = self._judge(index, still)
            ending = binding and old and (broken or since is not None) and not excused
            free = self.used[index] < norm.allow or norm.name in self.spent
            counted.append((all(with_action) or ending) and not free)
            for letter in (*tries, still):
                letter.update([f"violated_{norm.name}"] * counted[-1])
        return counted


def satisfies(formula, trace, at=0):
    """LTLf by its definition, for a formula as nested tuples. The past is read from ``at`` backwards."""
    if isinstance(formula, str):
        return {"true": True, "false": False, "last": at == len(trace) - 1}.get(formula, formula in trace[at])
    op, *args = formula
    places = range(at, -1, -1) if op in ("Y", "WY", "O", "H", "S", "P") else range(at, len(trace))

    def first(place):
        return satisfies(args[0], trace, place)

    def second(place):
        return satisfies(args[1], trace, place)

    match op:
        case "!":
            return not first(at)
        case "&":
            return first(at) and second(at)
        case "|":
            return first(at) or second(at)
        case "->":
            return not first(at) or second(at)
        case "<->":
            return first(at) == second(at)
        case "X" | "WX" | "Y" | "WY":
            return first(places[1]) if len(places) > 1 else op.startswith("W")
        case "F" | "O":
            return any(map(first, places))
        case "G" | "H":
            return all(map(first, places))
        case "U" | "S":
            return any(second(place) and all(map(first, places[:n])) for n, place in enumerate(places))
        case "xor":
            return first(at) != second(at)
        case "W":
            return satisfies(("U", *args), trace, at) or all(map(first, places))
        case "M":
            return satisfies(("R", *args), trace, at) and any(map(first, places))
    return all(second(place) or any(map(first, places[:n])) for n, place in enumerate(places))


def random_formula(rng, depth, past=False, atoms="ab"):
    if depth == 0 or rng.random() < 0.1:
        return rng.choice([*atoms * 4, "true", "false", *["last"] * (not past)])
    unary, binary = (["Y", "WY", "O", "H"], ["S", "P"]) if past else (["X", "WX", "F", "G"], ["U", "R"])
    op = rng.choice(["!", *unary, *binary, "&", "|", "->", "<->"])
    return (
        op,
        *(random_formula(rng, depth - 1, past, atoms) for _ in range(1 if op in ("!", *unary) else 2)),
    )


def random_mixture(rng, depth, atoms="ab"):
    """A formula of the future with every operator, some of whose operands are of the past."""
    if depth == 0:
        return random_formula(rng, rng.randrange(3), past=True, atoms=atoms)
    op = rng.choice(["!", "X", "WX", "F", "G", "U", "R", "W", "M", "&", "|", "->", "xor"])
    arity = 1 if op in ("!", "X", "WX", "F", "G") else 2
    return (op, *(random_mixture(rng, depth - 1, atoms) for _ in range(arity)))


def written(formula):
    if isinstance(formula, str):
        return formula
    op, *args = formula
    return (
        f"{op}({written(args[0])})" if len(args) == 1 else f"({written(args[0])}) {op} ({written(args[1])})"
    )


def walk(monitor, trace, state=0):
    """The edge that ``monitor`` takes on the last letter of ``trace``."""
    for letter in trace:
        at = monitor.roots[state]
        while at >= 0:
            variable, low, high = monitor.nodes[at]
            at = high if monitor.variables[variable].name in letter else low
        state = monitor.edges[~at].target
    return monitor.edges[~at]
