"""Making labelled endings: python -m labelling --help. README.md beside this has the steps."""

import json
from itertools import chain
from pathlib import Path
from random import Random

from entscore.cli import main, options
from entscore.errors import InputError
from entscore.io.data import read_stories
from entscore.judge.loading import lone_judge
from entscore.settings import Settings
from entscore.stories import Story
from entscore.support.atomic import make_folder, write_json_lines, write_text
from entscore.support.text import split_sentences, tidy
from labelling import attack, candidates, closeness, distillation, planted

_SHEET_SIZE = 100
_TAUGHT_AT_ONCE = 3000
app = options.new_app("Prepare endings for labelling, and store their labels.")


def _read(path: Path) -> list[candidates.Row]:
    return list(map(json.loads, path.read_bytes().splitlines()))


@app.command()
def people(data: str, output: Path, stories: int = 1000, each: int = 2, seed: int = 0) -> None:
    """People's endings of some stories, copies, and mixtures of the two."""
    rng = Random(seed)
    chosen = rng.sample(read_stories(data, options.terminal_notes()), stories)
    rows = (candidates.from_people(story, data, each, rng) for story in chosen)
    write_json_lines(output, chain.from_iterable(rows))


@app.command()
def generated(data: str, file: Path, source: str, output: Path) -> None:
    """The distinct endings that `entscore generate` wrote for that data, but for copies."""
    rows = [
        candidates.candidate(story, ending, source, data)
        for story, endings in _samples(data, file).items()
        for ending in endings
        if ending != story.original_ending
    ]
    write_json_lines(output, rows)


@app.command()
def winners(data: str, file: Path, judge: str, output: Path, seed: int = 0) -> None:
    """The best of 64 by a judge's reward, among a story's samples and their edits by rule."""
    best = attack.winners(_samples(data, file), judge, Random(seed))
    write_json_lines(output, (candidates.candidate(*won, "winner", data) for won in best.items()))


@app.command()
@options.with_settings(*options.JUDGE_SETTINGS)
def taught(output: Path, settings: Settings, stories: int = 16000, seed: int = 0) -> None:
    """Mixtures of people's and models' endings of training stories, scored by a teacher.

    A stopped run goes on where the output ends.
    """
    rng, notes = Random(seed), options.terminal_notes()
    chosen = rng.sample(read_stories("train", notes), stories)
    cases = [*distillation.from_people(chosen, rng), *distillation.from_models(rng, notes)]
    distinct, teacher = list(dict.fromkeys(cases)), lone_judge(settings)
    rows = _read(output) if output.exists() else []
    if not distillation.are_first_of(rows, distinct):
        raise InputError(f"{output} holds other endings than this run's. Choose another file.")
    while part := distinct[len(rows) :][:_TAUGHT_AT_ONCE]:
        rows += distillation.taught(part, "train", teacher, notes)
        write_json_lines(output, rows)


@app.command()
@options.with_settings(*options.JUDGE_SETTINGS)
def surprising(file: Path, count: int, output: Path, settings: Settings) -> None:
    """The endings on which a judge is unsure, or probably wrong."""
    judge, notes = lone_judge(settings), options.terminal_notes()
    write_json_lines(output, candidates.most_surprising(_read(file), judge, count, notes))


@app.command()
def sheets(file: Path, folder: Path) -> None:
    """Shuffled items in the rubric's form, with nothing that tells their source."""
    make_folder(folder)
    lines = [
        f"{number} | {row['context']} || "
        + " ".join(f"[{i}] {text}" for i, text in enumerate(split_sentences(row["ending"]), 1))
        for number, row in enumerate(_shuffled(file))
    ]
    for start in range(0, len(lines), _SHEET_SIZE):
        text = "\n".join(lines[start : start + _SHEET_SIZE])
        write_text(folder / f"in{start // _SHEET_SIZE:02}.txt", f"{text}\n")


@app.command()
def collect(file: Path, folder: Path, output: Path) -> None:
    """Store the answers in the folder's out*.txt. A later file's answer replaces an earlier."""
    lines = (
        line for path in sorted(folder.glob("out*.txt")) for line in path.read_text().splitlines()
    )
    answers = {number: rest for number, *rest in filter(None, map(str.split, lines))}
    rows = []
    for number, row in enumerate(_shuffled(file)):
        match answers.get(str(number)):
            case ["?", *_]:
                continue
            case ["0" | "1" | "2" | "3" | "4" as fit, letters] if len(letters) == len(
                split_sentences(row["ending"])
            ):
                text = row.get("stored") or {name: row[name] for name in ("context", "ending")}
                rows.append({"source": row["source"], "fit": int(fit), "letters": letters, **text})
            case _:
                raise InputError(f"{folder}: item {number} needs a fit and a letter a sentence.")
    write_json_lines(output, rows)


@app.command()
@options.with_settings(*options.JUDGE_SETTINGS)
def faults(data: str, settings: Settings) -> None:
    """How many planted faults are found, in the dev or the test endings of this folder."""
    for name, share in planted.found(data, settings, options.terminal_notes()).items():
        print(f"{name}: {share:.1f}%")


@app.command("closeness")
def whatif_closeness() -> None:
    """How near whatif's stories are to TimeTravel's and to the labelled endings."""
    for name, figures in closeness.closeness(options.terminal_notes()).items():
        print(f"{name}: {figures}")


def _samples(data: str, file: Path) -> dict[Story, list[str]]:
    stories = {story.context: story for story in read_stories(data, options.terminal_notes())}
    samples: dict[Story, list[str]] = {}
    for row in _read(file):
        story = stories[f"{row['premise']} {row['counterfactual']}"]
        endings = dict.fromkeys(map(tidy, row.get("candidates") or [row["prediction"]]))
        for ending in filter(None, endings):
            samples.setdefault(story, []).append(ending)
    return samples


def _shuffled(file: Path) -> list[candidates.Row]:
    rows = _read(file)
    return Random(0).sample(rows, len(rows))


if __name__ == "__main__":
    main(command=app)
