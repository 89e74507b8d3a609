import os

from analysis.papers.__main__ import main


def test_the_papers_results_are_reproduced(tmp_path, capsys):
    assert main(["--quick", "--out", str(tmp_path)]) == 0
    tables = (tmp_path / "papers.md").read_text(encoding="utf-8")
    assert tables in capsys.readouterr().out
    assert "| 103.1441 | 103.1441 |" in tables and "| 59.9930 | 59.9930 |" in tables
    published = bool(os.environ.get("MORL_NORMS_PUBLISHED"))
    assert ("Skipped" in tables) != published
    assert len(list(tmp_path.glob("papers-*.png"))) == 4 + 4 * published
