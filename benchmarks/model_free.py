"""The commands that load no model, at the usual size and at ten times that."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import openpyxl

from benchmarks.common import Result, copies_of, empty_cache, run_measured, stories
from entscore.stories import Story
from entscore.support.atomic import write_json_lines
from entscore.systems.output import Output, output_row

_METRICS = ("--metrics", "bleu,edit_rate,copy_rate")
_BOARD = Path(__file__).parents[1] / "leaderboard"


def _rows(name: str, some: Sequence[Story]) -> Iterator[dict[str, object]]:
    """A system whose endings are its own, since equal ones are checked and scored once."""
    rng = Random(name)
    for story in some:
        words = rng.choice([story.original_ending, *story.references]).split()
        words.insert(rng.randrange(1, len(words)), rng.choice(["then", "still", "soon", "also"]))
        yield output_row(Output(story, " ".join(words)), name, False)


def _rate(folder: Path) -> None:
    rng = Random(0)
    for path in folder.glob("*.xlsx"):
        book = openpyxl.load_workbook(path)
        for title, *cells in book["Items"].columns:
            for cell in cells if str(title.value).startswith("coherence") else ():
                cell.value = rng.randint(1, 3)
        book.save(path)


def _seconds(folder: Path, scale: int) -> Iterator[tuple[str, float]]:
    def timed(*arguments: object) -> float:
        return run_measured(*arguments)[0]

    some, rng = copies_of(stories(), scale), Random(0)
    first, second, rated, study = (folder / n for n in ("a.jsonl", "b.jsonl", "r.jsonl", "study"))
    for path in (first, second):
        write_json_lines(path, _rows(path.stem, some))
    yield "eval of the test set", timed("eval", first, *_METRICS)
    yield "eval of two systems", timed("eval", first, second, *_METRICS)
    yield "eval with a report", timed("eval", first, *_METRICS, "--report", folder / "r.html")
    yield (
        "generate copy",
        timed("generate", "copy", "--data", first, "--output", folder / "c.jsonl"),
    )
    items = _rows("rated", some[: 200 * scale])
    write_json_lines(
        rated, ({**row, "ratings": {"fit": rng.choices([1, 2, 3], k=3)}} for row in items)
    )
    yield "correlate on 200 items", timed("correlate", rated, "--aspect", "fit", *_METRICS)
    sizes = ["--stories", 50 * scale, "--raters", 3, "--aspect", "coherence", "--output", study]
    yield "study sheets for 100 items", timed("study", "sheets", first, second, *sizes)
    _rate(study)
    yield "study report on them", timed("study", "report", study, *_METRICS)


def model_free() -> Iterator[Result]:
    runs = []
    for scale in (1, 10):
        with empty_cache() as folder:
            runs.append(dict(_seconds(folder, scale)))
    usual, large = runs
    for work, taken in usual.items():
        yield Result(work, f"{taken:.1f} s", "2 s", f"{large[work]:.1f} s at ten times the size")
    with empty_cache() as folder:
        paths = [folder / f"{number}.jsonl" for number in range(30)]
        for path in paths:
            write_json_lines(path, _rows(path.stem, stories()))
        board = shutil.copytree(_BOARD, folder / "board")
        for work, command in [
            ("eval of 30 systems", ["eval", *paths, *_METRICS]),
            ("Building the leaderboard", ["leaderboard", "--dir", board]),
        ]:
            yield Result(work, f"{run_measured(*command)[0]:.1f} s", "2 s", "")
