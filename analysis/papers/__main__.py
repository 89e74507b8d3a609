"""Regenerate both papers' results, as tables and figures beside the published values.

    python -m analysis.papers [FOLDER] [--out DIR] [--quick]

FOLDER holds ``cases/published-*.toml`` and the maps that those name, which are the authors' own and are not
part of this project. Without it, Figures 1 and 3 are skipped. The exit status is 1 if a result differs from
the published one.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from analysis.papers import boat_race, bolts, merchant, office
from analysis.papers.parts import Part
from morl_norms import InputError
from morl_norms.files import replacing
from morl_norms.reporting import plots


def parts(folder: Path | None, quick: bool) -> Iterator[Part]:
    yield merchant.figures(folder)
    yield bolts.bounds()
    yield bolts.stalling(seeds=1 if quick else 5, rewards=5 if quick else 41)
    yield boat_race.laps()
    yield office.sample_efficiency(quick)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "folder", nargs="?", type=Path, default=os.environ.get("MORL_NORMS_PUBLISHED") or None
    )
    parser.add_argument("--out", type=Path, default="analysis/out", help="the folder for tables and figures")
    parser.add_argument("--quick", action="store_true", help="few seeds, and one Office task")
    given = parser.parse_args(arguments)
    done = []
    try:
        for part in parts(given.folder, given.quick):
            print(part.markdown(), flush=True)
            for name, figure in part.figures.items():
                plots.save(figure, given.out / f"papers-{name}.png")
            done.append(part)
        with replacing(given.out / "papers.md") as draft:
            draft.write_text("\n".join(part.markdown() for part in done), encoding="utf-8")
    except InputError as error:
        parser.error(str(error))
    differing = [part.title for part in done if not part.agrees]
    print(
        f"Wrote {given.out}.", f"These differ: {'; '.join(differing)}." if differing else "All results agree."
    )
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
