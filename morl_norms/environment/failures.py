"""What goes wrong in a user's own code, said in one line with its place."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from morl_norms.errors import InputError

_LIBRARIES = (
    "site-packages",
    "<frozen",
    str(Path(traceback.__file__).parent),
    str(Path(__file__).parents[1]),
    "morl_norms_envs",
)


_SIX_VALUES = (
    "If its step returns a cost as a sixth value, as in Safety-Gymnasium, wrap the bare environment so that "
    "step returns five and the cost is info['cost'], as safety_gymnasium.wrappers.SafetyGymnasium2Gymnasium "
    "does. Then give the event unsafe = 'info.cost > 0', and a norm that forbids it"
)


class NoModel(Exception):
    """The environment has no table that can be trusted. It can still be sampled."""


def has_a_sixth_value(error: BaseException) -> bool:
    """Whether this is what we, a wrapper or Gymnasium's checker raise where ``step`` returns six values."""
    return "too many values to unpack (expected 5" in str(error) or "elements returned: 6" in str(error)


def raised(error: BaseException) -> str:
    """An exception from a user's code in one line, since its traceback is not shown."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [f for f in frames if not any(part in f.filename for part in _LIBRARIES)]
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    text = f"{type(error).__name__}: {error}{'' if isinstance(error, SyntaxError) else where}"
    return f"{text}. {_SIX_VALUES}" if has_a_sixth_value(error) else text


@contextmanager
def users_code(what: str) -> Iterator[None]:
    """Turn whatever the block raises into an input error about ``what``."""
    try:
        yield
    except InputError, NoModel:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{what} raised {raised(error)}") from error


class HiddenState(NoModel):
    """Two states of the table look the same, so samples would mislead too."""
