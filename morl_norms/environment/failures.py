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


class NoModel(Exception):
    """The environment has no table that can be trusted. It can still be sampled."""


def raised(error: BaseException) -> str:
    """An exception from a user's code in one line, since its traceback is not shown."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [f for f in frames if not any(part in f.filename for part in _LIBRARIES)]
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{'' if isinstance(error, SyntaxError) else where}"


@contextmanager
def users_code(what: str) -> Iterator[None]:
    """Turn whatever the block raises into an input error about ``what``."""
    try:
        yield
    except (InputError, NoModel):
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{what} raised {raised(error)}") from error


class HiddenState(NoModel):
    """Two states of the table look the same, so samples would mislead too."""
