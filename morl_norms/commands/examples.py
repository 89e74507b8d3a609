"""Listing the bundled examples, and copying one out."""

from dataclasses import dataclass, field
from pathlib import Path

from morl_norms.errors import InputError, unknown
from morl_norms.files import PathLike, real_path, replacing
from morl_norms.result import Result
from morl_norms_envs import examples as bundled


@dataclass(frozen=True, repr=False)
class Examples(Result):
    """The result of ``examples``: the list of bundled examples, or the one that was copied."""

    examples: dict[str, str]
    """What each example shows, by name, with the one to start from first."""
    copied: tuple[Path, ...] = ()
    """The files of the copy, with the problem file first."""
    groups: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The examples' names under each topic, in the order in which to read them. It is empty for a copy."""


def examples(name: str | None = None, out: PathLike = ".") -> Examples:
    """List the bundled examples, or copy the one named, with the files that it needs, to ``out``.

    ``out`` is a folder, or the problem file's own path if it ends in ``.toml``. No file is overwritten.
    """
    known = bundled.paths()
    if name is None:
        described = {name: bundled.description(name) for names in bundled.GROUPS.values() for name in names}
        return Examples(described, groups=dict(bundled.GROUPS))
    if name not in known:
        raise InputError(unknown("example", name, known))
    out = Path(out).expanduser()
    problem = out if out.suffix == ".toml" else out / known[name].name
    sources = {problem: known[name]} | {
        problem.with_name(path.name): path for path in bundled.companions(name)
    }
    for copy, source in sources.items():
        found = real_path(copy)
        if found.exists() and not (found.is_file() and found.read_bytes() == source.read_bytes()):
            raise InputError(
                f"{copy} exists already and differs from the example; move it, or choose another folder"
            )
    for copy, source in sources.items():
        if not real_path(copy).exists():
            with replacing(copy) as draft:
                draft.write_bytes(source.read_bytes())
    return Examples({name: bundled.description(name)}, tuple(sources))
