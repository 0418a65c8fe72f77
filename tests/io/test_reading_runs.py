"""Runs, samples, shared stories and leaderboard entries, as the reader gives them."""

import json

import datasets
import pandas
import pytest
from helpers import EXAMPLES, ROOT, STORY_FIELDS, only, outside_data, without

from entscore.checks.reading import Reading, read_systems
from entscore.errors import InputError
from entscore.io.data import load_data
from entscore.io.predictions.patches import make_patch
from entscore.support.hashing import digest
from entscore.support.notes import Notes
from entscore.support.text import split_sentences

CASES = ROOT / "tests" / "cases"


@pytest.fixture
def notes():
    return Notes(lambda _: None)


@pytest.fixture
def read(notes):
    def run(*sources, **options):
        named = [source if isinstance(source, tuple) else (None, source) for source in sources]
        return read_systems(named, Reading(**options), notes)

    return run


def labels(systems):
    return [(system.name, system.run) for system in systems]


def endings(rows):
    return tuple(row["prediction"] for row in rows)


def varied(rows, word, **more):
    return [{**row, "prediction": f"{row['prediction']} {word}.", **more} for row in rows]


def test_files_of_one_name_are_adjacent_runs(rows, save, read):
    first, second = save(rows, "s1.jsonl"), save(varied(rows, "Yes"), "s2.jsonl")
    systems = read(("b", first), ("a", EXAMPLES), ("b", second))
    assert labels(systems) == [("b", "s1"), ("b", "s2"), ("a", "")]
    assert systems[1].predictions == endings(varied(rows, "Yes"))
    assert len(set(labels(read(("b", first), ("b", first), force=True)))) == 2


def test_unnamed_files_stay_separate_systems(rows, save, tmp_path, read):
    (tmp_path / "other").mkdir()
    paths = save(rows), save(rows, "other/preds.jsonl")
    assert labels(read(*paths)) == [(str(path), "") for path in paths]
    assert [name for name, _ in labels(read(paths[0], paths[0]))][1].endswith(" (2)")
    assert labels(read(paths[0], ("preds", EXAMPLES)))[1][1] == ""


@pytest.mark.parametrize(
    "form",
    [
        list,
        pandas.DataFrame,
        datasets.Dataset.from_list,
        lambda rows: list(endings(rows)),
        lambda rows: pandas.Series(endings(rows)),
        lambda rows: list(map(split_sentences, endings(rows))),
        lambda rows: pandas.DataFrame(only(rows, "story_id", "prediction")).to_dict("list"),
    ],
)
def test_a_list_of_runs(form, rows, data, read):
    systems = read(("b", [form(rows), form(varied(rows, "Yes"))]), data=data)
    assert labels(systems) == [("b", "1"), ("b", "2")]
    assert [s.predictions for s in systems] == [endings(rows), endings(varied(rows, "Yes"))]


def test_a_list_of_paths(rows, save, data, read):
    runs = [
        str(save(rows, "seed 1.jsonl")),
        save(varied(rows, "Yes"), "s2.jsonl"),
        endings(varied(rows, "No")),
    ]
    assert labels(read(("b", runs), data=data)) == [("b", "seed 1"), ("b", "s2"), ("b", "3")]
    with pytest.raises(InputError, match=r"typo\.jsonl: no such file"):
        read(("b", [runs[0], "typo.jsonl"]))


def test_runs_of_one_sentence_endings_are_given_as_rows(data, read):
    runs = [["One."] * 12, ["Two."] * 12]
    with pytest.raises(InputError, match="2 of the 12"):
        read(("b", runs), data=data)
    systems = read(("b", [[{"prediction": text} for text in run] for run in runs]), data=data)
    assert [system.predictions for system in systems] == [("One.",) * 12, ("Two.",) * 12]


@pytest.mark.parametrize(
    ("count", "options"), [(12, {}), (12, {"limit": 3}), (3, {"limit": 3}), (2, {"limit": 2})]
)
def test_lists_of_sentences_are_no_runs(count, options, rows, data, read):
    sentences = list(map(split_sentences, endings(rows[:count])))
    [system] = read(("b", sentences), data=data, **options)
    assert system.predictions == endings(rows)[: options.get("limit")]


@pytest.mark.parametrize("column", ["seed", "Run", "sample"])
@pytest.mark.parametrize(
    "fields", [(*STORY_FIELDS, "prediction"), ("story_id", "prediction"), ("prediction",)]
)
def test_a_column_tells_runs_apart(column, fields, rows, data, read):
    table = only(rows, *fields)
    systems = read(
        ("b", varied(table, "Yes", **{column: 7}) + varied(table, "No", **{column: 8})), data=data
    )
    assert labels(systems) == [("b", "7"), ("b", "8")]
    assert systems[1].predictions == endings(varied(rows, "No"))
    assert systems[0].stories == systems[1].stories == read(EXAMPLES)[0].stories


def test_runs_within_systems_under_any_column_name(rows, read):
    table = [r for s in "ab" for n in (1, 2) for r in varied(rows, s * n, system=s, trial=n)]
    systems = read(("all", table), columns={"run": "trial"})
    assert labels(systems) == [("a", "1"), ("a", "2"), ("b", "1"), ("b", "2")]


@pytest.mark.parametrize("seed", [lambda index: 42, lambda index: index, lambda index: index // 4])
@pytest.mark.parametrize("fields", [("story_id", "prediction"), ("prediction",)])
def test_each_story_once_is_one_run(seed, fields, rows, data, read):
    table = [{**row, "seed": seed(index)} for index, row in enumerate(only(rows, *fields))]
    [system] = read(("b", table), data=data)
    assert (system.run, system.samples, system.predictions) == ("", (), endings(rows))


def test_a_run_that_lacks_stories_is_named(rows, data, read):
    table = varied(rows, "Yes", seed=1) + varied(rows[:9], "No", seed=2)
    with pytest.raises(InputError, match=r"\(run 2\): predictions for 9 of the 12"):
        read(("b", table), data=data)


def test_a_sample_on_each_references_row(read, notes):
    [system] = read(CASES / "sample_per_reference.csv")
    table = pandas.read_csv(CASES / "sample_per_reference.csv").groupby("story_id")
    assert system.samples == tuple(table["generated_text"].agg(tuple))
    assert [story.references for story in system.stories] == list(table["edited_ending"].agg(tuple))
    assert system.predictions == tuple(table["generated_text"].first())
    assert "7 rows are samples for 4 stories" in notes.messages[0]


def per_reference(rows):
    return [
        {**row, "references": text, "sample": number}
        for row in rows
        for number, text in enumerate(row["references"])
    ]


def test_numbered_rows_of_references_are_no_runs(rows, read):
    assert read(("preds", per_reference(rows))) == read(EXAMPLES)
    table = per_reference(rows)
    table[1]["prediction"] = "Ending: It went dark."
    [system] = read(("preds", table), clean=True)
    assert system.stories == read(EXAMPLES)[0].stories
    assert system.samples[:2] == ((rows[0]["prediction"], "It went dark."), endings([rows[1]] * 2))


def test_a_seed_for_each_row_gives_samples(rows, read):
    table = [{**row, "seed": n} for n, row in enumerate(varied(rows, "Yes") + varied(rows, "No"))]
    [system] = read(("b", table))
    assert system.stories == read(EXAMPLES)[0].stories
    assert system.samples[0] == endings(table[::12])


def test_two_systems_joined_are_no_samples(rows, read):
    flat = without(per_reference(rows), "sample")
    with pytest.raises(InputError, match="another prediction"):
        read(("b", flat + varied(flat, "No")))


def test_common_stories(rows, data, read, notes):
    with_ids = only(rows[:1:-1], "story_id", "prediction")
    systems = read(
        ("a", with_ids), ("b", [endings(rows[:9]), rows[:8]]), data=data, common=True, force=True
    )
    assert [s.predictions for s in systems] == [endings(rows[7:1:-1]), *[endings(rows[2:8])] * 2]
    assert {system.out_of for system in systems} == {12}
    assert "6 stories in common (a has 10, b (run 1) has 9, b (run 2) has 8)" in notes.messages[0]


def test_common_without_data(rows, read):
    systems = read(("a", rows[:8]), ("b", rows[5:]), common=True)
    assert [(s.predictions, s.out_of) for s in systems] == [(endings(rows[5:8]), 12)] * 2
    with pytest.raises(InputError, match="share no story"):
        read(("a", rows[:5]), ("b", rows[5:]), common=True)


def test_common_uses_the_references_of_the_data(rows, data, read, notes):
    own = [{**row, "references": row["references"][:1]} for row in without(rows, "story_id")]
    own[0]["counterfactual"] = "It was another story."
    own[1]["premise"] = own[1]["premise"].lower()
    systems = read(("a", own), ("b", only(rows, "story_id", "prediction")), data=data, common=True)
    assert systems[0].stories == systems[1].stories == read(EXAMPLES)[0].stories[1:]
    assert "left out 1 row" in notes.messages[0]


def test_real_files_with_and_without_ids_compare(read):
    paths = map(outside_data, ["outputs/t5-large_w20.csv", "outputs/delorean_first66.jsonl"])
    first, second = read(*paths, data=outside_data("timetravel/test_data.json"), common=True)
    assert (len(first.stories), first.out_of) == (66, 1871)
    assert first.stories == second.stories


@pytest.fixture
def entry(rows, read, tmp_path):
    def write(**changes):
        texts = endings(rows[:5])
        fields = {
            "format": 1,
            "name": "Mine",
            "predictions_hash": digest(texts),
            "used_judge": True,
        }
        fields["patches"] = list(map(make_patch, read(EXAMPLES)[0].stories, texts))
        (tmp_path / "entry.json").write_text(json.dumps(fields | changes))
        return tmp_path / "entry.json"

    return write


def test_an_entry_is_a_prediction_file(entry, rows, data, read):
    [system] = read(entry(statistics="0" * 1_100_000), data=data)
    assert (system.name, system.used_judge, system.out_of) == ("Mine", True, 12)
    assert system.predictions == endings(rows[:5])
    [system] = read(("Theirs", entry()), data=data, limit=3)
    assert (system.name, system.predictions) == ("Theirs", endings(rows[:3]))
    assert len(read(EXAMPLES, entry(), data=data, common=True)[0].stories) == 5


def test_an_entry_that_cannot_be_rebuilt(entry, rows, data, read):
    for source, options, cause in [
        (entry, {"data": rows[::-1]}, "the stories that it was made on"),
        (entry, {"data": data, "limit": 6}, "5 of the first 6"),
        (lambda: entry(patches=None), {"data": data}, "scores only"),
        (lambda: entry(patches=[[3]]), {"data": data}, "damaged"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(source(), **options)


def test_the_boards_own_entry(read):
    test = outside_data("timetravel/test_data.json")
    [system] = read(ROOT / "leaderboard" / "entries" / "educat.json", data=test)
    assert (system.name, len(system.stories), system.out_of) == ("EDUCAT", 200, 1871)


@pytest.mark.parametrize("dropped", [(), ("story_id",)])
def test_load_data(dropped, rows, save, read):
    path = save(without(rows, "prediction", *dropped))
    table = load_data(path)
    assert table.column_names == [*STORY_FIELDS[:4], "context", *STORY_FIELDS[4:]]
    assert only(table, *STORY_FIELDS[1:]) == only(rows, *STORY_FIELDS[1:])
    assert table[0]["context"] == f"{rows[0]['premise']} {rows[0]['counterfactual']}"
    predictions = {"story_id": list(table["story_id"]), "prediction": endings(rows)}
    for data in (path, table):
        [system] = read(("s", predictions), data=data)
        assert [list(story.references) for story in system.stories] == table["references"]
