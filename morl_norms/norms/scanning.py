"""From text to tokens: every spelling of an operator, ours and other tools'."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from morl_norms.errors import InputError
from morl_norms.limits import limit, too_many
from morl_norms.norms import formula as logic
from morl_norms.norms.formula import Formula, atom

Token = str | Formula  # an operator or a bracket, or an operand

MISPLACED = "future operators belong in `violation` or `compliance`"

_NUMBER = r"\s*\d{1,9}\s*"
_TOKEN = re.compile(
    r"""violated\s*\(\s*(?P<norm>'[^']+'|"[^"]+"|[^()\s][^()]*)\)|becomes(?=\s*\()"""
    rf"""|(?P<bounded>[FG]\[{_NUMBER}(?:\.\.|[,:]){_NUMBER}!?\]|X\[(?:{_NUMBER}!?|\s*!\s*)\])"""
    r"""|(?P<quoted>'[^']+'|"[^"]+")|(?P<word>[FGX]+(?=[FGX]\[)|\w[^\s!-/:-@\[-^`{-~¬∧∨→↔]*)"""
    r"""|<(?:--?|=)>|(?:--?|=)>|&&|\|\||\[\]|<>|/\\|\\/|\S"""
)
_SPELLINGS = {
    spelling: operator
    for operator, spellings in {
        "!": "! ~ not ¬",
        "&": "& && and ∧",
        "|": "| || or ∨",
        "->": "-> => →",
        "<->": "<-> <=> ↔",
        "(": "(",
        ")": ")",
    }.items()
    for spelling in spellings.split()
}
_MODAL = {"[]": "G", "<>": "F"}
_ONLY_SPOTS = {"/\\": "&", "\\/": "|", "-->": "->", "<-->": "<->", "^": "xor", "V": "R"}
_FOREIGN = _ONLY_SPOTS | {
    spelling: operator
    for operator, spellings in {
        "X": "next ○ ◯",
        "WX": "wX Xw wnext weaknext weak_next ●",
        "F": "eventually finally ◇ ◊ ⋄",
        "G": "always globally □ ◻",
        "U": "until",
        "W": "WU weakuntil weak_until unless",
        "R": "release releases",
        "Y": "yesterday previous previously prev",
        "WY": "Z",
        "O": "once",
        "H": "historically",
        "S": "since",
        "P": "T triggered",
        "&": "*",
        "|": "+",
        "->": "implies ⇒",
        "<->": "iff ⇔ ≡",
        "xor": "⊕",
    }.items()
    for spelling in spellings.split()
}


class Dialect(NamedTuple):
    """How a text is read."""

    future: bool = True  # whether it may look ahead, which a condition may not
    spot: bool = False


class Bounded(str):
    """``X``, ``F`` or ``G``, over the letters from ``low`` to ``high`` steps ahead."""

    low: int
    high: int
    marked: bool  # with Spot's `!`, which asks for all those letters to exist
    step: str

    def of(self, operand: Formula) -> Formula:
        """The chain of ``X`` or ``WX`` that it abbreviates."""
        if logic.size(operand) * (self.high - self.low + 1) + 2 * self.high > limit("symbols"):
            raise too_many("symbols")
        chain = operand
        for _ in range(self.high - self.low):
            chain = Formula("&" if self == "G" else "|", (operand, Formula(self.step, (chain,))))
        for _ in range(self.low):
            chain = Formula(self.step, (chain,))
        return chain


class Scanned(NamedTuple):
    token: Token
    column: int
    written: str
    operator: str | None = None  # what a name such as H or W stands for, in a place where no atom can


def scan(text: str, dialect: Dialect) -> Iterator[Scanned]:
    spellings = _SPELLINGS | _MODAL | (_ONLY_SPOTS if dialect.spot else {})
    for match in _TOKEN.finditer(text):
        written, column = match[0], match.start()
        if norm := match["norm"]:
            yield Scanned(Formula("violated", name=norm.strip().strip("'\"")), column, written)
        elif match["quoted"]:
            yield Scanned(atom(written[1:-1]), column, written)
        elif (match["bounded"] or written in _MODAL) and not dialect.future:
            raise syntax_error(text, column, MISPLACED)
        elif match["bounded"]:
            if (operator := _bounded(written, dialect)).low > operator.high:
                raise syntax_error(text, column, "the lower bound comes first")
            yield Scanned(operator, column, written)
        elif match["word"] and written.lower() not in _SPELLINGS:
            yield from _word(written, column, dialect)
        else:
            yield Scanned(spellings.get(written.lower(), written), column, written)


def _bounded(written: str, dialect: Dialect) -> Bounded:
    operator, bounds = Bounded(written[0]), [int(each) for each in re.findall(r"\d+", written)] or [1]
    operator.low, operator.high, operator.marked = bounds[0], bounds[-1], "!" in written
    operator.step = "X" if operator.marked or (operator != "G" and not dialect.spot) else "WX"
    return operator


def _word(word: str, column: int, dialect: Dialect) -> Iterator[Scanned]:
    if dialect.spot and word in ("0", "1"):
        yield Scanned(logic.TRUE if word == "1" else logic.FALSE, column, word)
    elif word.lower() in ("true", "false") or word == "start" or (dialect.future and word == "last"):
        yield Scanned(Formula(word.lower()), column, word)
    elif dialect.spot and re.match(r"[FGX](?!\d)", word):  # Spot reads GFa as G F a
        operators = re.findall(r"^[FGX]+(?!\d)", word)[0]
        yield from (Scanned("WX" if each == "X" else each, column, each) for each in operators)
        if rest := word[len(operators) :]:
            yield from _word(rest, column + len(operators), dialect)
    elif (operator := _ambiguous(word, dialect)) is not None:
        yield Scanned(atom(word), column, word, operator)
    elif dialect.future and (operators := logic.temporal_operators(word)):
        yield from (Scanned(each, column, word) for each in operators)
    else:
        yield Scanned(atom(word), column, word)


def _ambiguous(word: str, dialect: Dialect) -> str | None:
    """The operator that ``word`` can spell, if it is also a fair name for an atom, as a lake's H is."""
    if word in logic.PAST:
        return word
    if word.lower() == "xor":
        return "xor"
    if dialect.spot and word in _ONLY_SPOTS:
        return _ONLY_SPOTS[word]
    return {"W": "W", "M": "M", "N": "WX"}.get(word) if dialect.future else None


def our_spelling(dialect: Dialect, *suspects: Scanned) -> str:
    """A hint for a syntax error, if it may come from writing one of the ``suspects`` as other tools do."""
    for each in suspects:
        ours = _FOREIGN.get(each.written) or _FOREIGN.get(each.written.lower())
        operators = [ours] if ours else logic.temporal_operators(each.written)
        if not dialect.future and set(operators) & set(logic.FUTURE):
            return f" ({MISPLACED})"
        if ours:
            return f" (write {ours} for {each.written})"
        if each.written == "[":
            return " (bounds go on X, F and G, and are whole numbers: X[2], F[0..3], G[1..3])"
    return ""


def syntax_error(text: str, column: int, cause: str) -> InputError:
    left = max(0, column - 50)
    line = re.sub(r"\s", " ", text[left : column + 40])
    return InputError(f"syntax error at column {column + 1}: {cause}\n  {line}\n  {' ' * (column - left)}^")
