"""Endings with a label for their fit: the package's own files, and users'."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from entscore.errors import InputError, describe_faults
from entscore.io.columns import Columns
from entscore.io.data import read_stories
from entscore.io.formats.reader import read_rows
from entscore.io.predictions.patches import apply_patch, make_patch
from entscore.stories import Case, Story
from entscore.support.hashing import SHORT, digest
from entscore.support.notes import Notes
from entscore.support.text import fingerprint, split_sentences, tidy

SHIPPED = {path.stem: path for path in (Path(__file__).parents[1] / "data").glob("labelled-*")}
# The rubric's grades as targets. An ending fits at 3 or 4, and the finer steps teach ranking.
_GRADES = (0.0, 0.03, 0.3, 0.8, 1.0)
DOUBTFUL = 0.5
_LETTERS = {"o": 1.0, "d": DOUBTFUL, "x": 0.0}
# Copies of a published file differ in a few stories. With more, it is another file.
_MOST_MISSING = 0.02
_Percent = Annotated[float, Field(ge=0, le=100)]


class Labelled(NamedTuple):
    context: str
    ending: str
    # From 0 to 1, as are those of the sentences, which may be left out.
    fit: float
    sentences: tuple[float, ...] = ()
    source: str = ""
    # The story that it was written for, where that is known.
    story: Story = Story()

    @property
    def fits(self) -> bool:
        return self.fit >= DOUBTFUL

    @property
    def case(self) -> Case:
        """For a judge, with the sentence that it follows in the counterfactual's place."""
        second = self.context.removeprefix(self.story.premise).lstrip()
        return Case(replace(self.story, counterfactual=second), self.ending)


class _Sentence(BaseModel):
    # A row that refers to a published story holds no text.
    text: str | None = None
    fit: _Percent


class _Row(BaseModel):
    fit: Annotated[int, Field(ge=0, le=4)] | None = None
    letters: Annotated[str, Field(pattern="^[odx]*$")] = ""
    source: str = ""
    context: str = ""
    premise: str = ""
    counterfactual: str = ""
    ending: str = Field("", validation_alias=AliasChoices("ending", "prediction"))
    # As `eval` writes them for each story.
    entscore: _Percent | None = Field(
        None, validation_alias=AliasChoices("first_entscore", "entscore")
    )
    sentences: list[_Sentence] | None = None
    # In place of text that is other people's.
    data: str = ""
    story: str = ""
    under: Literal["counterfactual", "initial"] = "counterfactual"
    patch: list[str | tuple[int, int]] | None = None
    ending_hash: str = ""


def read_labelled(source: str, notes: Notes) -> list[Labelled]:
    """A file, or one of SHIPPED. Published stories that its rows refer to are fetched."""
    rows = _rows(source)
    named = sorted({row.data for _, row in rows if row.data})
    stories = [story for name in named for story in read_stories(name, notes)]
    found = list(_resolve(rows, stories, ()))
    if missing := len(rows) - len(found):
        trouble = f"{source}: {missing:,} of {len(rows):,} rows name a story or an ending that is "
        trouble += f"not in your copy of {' and '.join(named) or 'the data'}"
        if missing > _MOST_MISSING * len(rows):
            raise InputError(f"{trouble}. Use the published files.")
        notes.add(f"{trouble}, and are left out.")
    # There is nothing to learn from an empty ending, which always scores 0.
    return [labelled for labelled in found if labelled.ending]


def labelled_among(stories: Sequence[Story], endings: Iterable[str]) -> list[Labelled]:
    """The shipped labels of these dev or test stories. A hashed ending must be among `endings`."""
    rows = [pair for name in ("labelled-test", "labelled-dev") for pair in _rows(name)]
    return list(_resolve([pair for pair in rows if pair[1].story], stories, endings))


def stored_row(story: Story, ending: str, *, with_patch: bool = True) -> dict[str, Any]:
    """The fields by which a row refers to a published story, and holds none of its text."""
    if with_patch:
        return {"story": _story_hash(story), "patch": make_patch(_whole(story), ending)}
    return {"story": _story_hash(story), "ending_hash": _ending_hash(ending)}


def _rows(source: str) -> list[tuple[str, _Row]]:
    rows = []
    for row in read_rows(SHIPPED.get(source, source), Columns()):
        given = {name: value for name, value in row.values.items() if value != ""}
        try:
            rows.append((row.place, _Row(**{k.lower(): v for k, v in given.items()} | given)))
        except ValidationError as error:
            raise InputError(f"{row.place}: {describe_faults(error)}.") from error
    return rows


def _resolve(
    rows: Sequence[tuple[str, _Row]], stories: Sequence[Story], endings: Iterable[str]
) -> Iterator[Labelled]:
    by_hash: Mapping[str, Story] = {_story_hash(story): story for story in stories}
    given = {_ending_hash(ending): ending for ending in endings}
    for place, row in rows:
        if not row.story:
            context = row.context or (row.counterfactual and f"{row.premise} {row.counterfactual}")
            texts = [sentence.text for sentence in row.sentences or ()]
            ending = row.ending or " ".join(filter(None, texts))
            is_spelt_out = row.sentences is not None and None not in texts
            if not (tidy(context) and (row.ending or is_spelt_out)):
                raise InputError(f"{place}: a labelled row needs a context and an ending.")
            yield _labelled(place, row, tidy(context), tidy(ending))
        elif (story := by_hash.get(row.story)) and (row.patch or row.ending_hash in given):
            context = story.initial_context if row.under == "initial" else story.context
            ending = apply_patch(_whole(story), row.patch) if row.patch else given[row.ending_hash]
            yield _labelled(place, row, context, ending)._replace(story=story)


def _labelled(place: str, row: _Row, context: str, ending: str) -> Labelled:
    if row.fit is not None:
        fit, sentences = _GRADES[row.fit], tuple(_LETTERS[letter] for letter in row.letters)
    elif row.entscore is not None:
        fit, sentences = row.entscore / 100, tuple(one.fit / 100 for one in row.sentences or ())
    else:
        raise InputError(f"{place}: no label. Give fit, from 0 to 4, or entscore, from 0 to 100.")
    if sentences and len(sentences) != (count := len(split_sentences(ending))):
        raise InputError(
            f"{place}: {len(sentences)} labels for the {count} sentences of its ending. "
            "Give one for each sentence, or none."
        )
    return Labelled(context, ending, fit, sentences, row.source)


def _whole(story: Story) -> Story:
    """Its patches may copy from any text of a story, the human endings included."""
    others = " ".join([story.original_ending, story.initial, *story.references])
    return Story(story.premise, counterfactual=story.counterfactual, original_ending=others)


def _story_hash(story: Story) -> str:
    """Word by word, since a patch counts words."""
    words = f"{_whole(story).original_ending} {story.context}".split()
    return digest(list(map(fingerprint, words)))[:SHORT]


def _ending_hash(ending: str) -> str:
    return digest(list(map(fingerprint, split_sentences(ending))))[:SHORT]
