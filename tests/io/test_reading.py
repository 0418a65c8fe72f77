"""Ordinary files give the clean file's result."""

import csv
import gzip
import io
import json

import datasets
import openpyxl
import pandas
import pytest
from helpers import EXAMPLES, only, outside_data, python, values, without
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

import entscore
from entscore.checks.reading import Reading, read_systems
from entscore.errors import InputError
from entscore.support.notes import Notes
from entscore.support.text import split_sentences, tidy


def read(source, notes=None, **options):
    return read_systems([("s", source)], Reading(**options), notes or Notes(lambda _: None))[0]


def delimited(rows, delimiter=",", newline="\r\n", cell=json.dumps):
    output = io.StringIO()
    writer = csv.writer(output, delimiter=delimiter, lineterminator="\r\n")
    lines = []
    for row in [list(rows[0]), *(row.values() for row in rows)]:
        writer.writerow([cell(value) if isinstance(value, list) else value for value in row])
        lines.append(output.getvalue().removesuffix("\r\n") + newline)
        output.seek(0)
        output.truncate()
    return "".join(lines)


def json_lines(rows, newline="\n"):
    return "".join(json.dumps(row, ensure_ascii=False) + newline for row in rows)


def workbook(rows):
    book, output = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes on this run"])
    book.active.append(["model", "t5"])
    sheet = book.create_sheet()
    for cells in [["My results"], [], *csv.reader(io.StringIO(delimited(rows))), [None, None]]:
        sheet.append(cells)
    book.save(output)
    return output.getvalue()


def broken_lines(rows):
    return [{**row, "prediction": row["prediction"].replace(". ", ".\n")} for row in rows]


TEXT_FORMS = {
    "lines.json": json_lines,
    "array.json": json.dumps,
    "pretty.json": lambda rows: json.dumps(rows, indent=2),
    "lines.txt": json_lines,
    "crlf.jsonl": lambda rows: json_lines(rows, "\r\n"),
    "cr.jsonl": lambda rows: json_lines(rows, "\r"),
    "blank.jsonl": lambda rows: "\n" + json_lines(rows, "  \n\n  "),
    "comma.csv": delimited,
    "semicolon.csv": lambda rows: delimited(rows, ";"),
    "tab.tsv": lambda rows: delimited(rows, "\t", "\n"),
    "tab.txt": lambda rows: delimited(rows, "\t"),
    "python-lists.csv": lambda rows: delimited(rows, cell=repr),
    "numpy-lists.csv": lambda rows: delimited(rows, cell=lambda v: f"[{' '.join(map(repr, v))}]"),
    "breaks.csv": lambda rows: delimited(broken_lines(rows)),
    "mac.csv": lambda rows: delimited(broken_lines(rows), newline="\r"),
    "title.csv": lambda rows: "Run 3, final;;\n\n" + delimited(rows, ";") + ";;;;;;\n\n",
    "joined.csv": lambda rows: delimited(rows[:5]) + delimited(rows[5:]),
}
BINARY_FORMS = {
    "book.xlsx": workbook,
    "table.parquet": lambda rows: pandas.DataFrame(rows).to_parquet(),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("name", [*TEXT_FORMS, *BINARY_FORMS])
def test_formats(name, packed, rows, tmp_path):
    content = BINARY_FORMS[name](rows) if name in BINARY_FORMS else TEXT_FORMS[name](rows).encode()
    path = tmp_path / (name + (".gz" if packed else ""))
    path.write_bytes(gzip.compress(content) if packed else content)
    system = read(path)
    assert system == read(EXAMPLES)
    assert list(system.predictions) == [row["prediction"] for row in rows]
    assert [list(story.references) for story in system.stories] == [r["references"] for r in rows]


@pytest.mark.parametrize("name", ["lines.json", "comma.csv"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings(encoding, name, rows, tmp_path):
    rows[0]["prediction"] = "Ren\u00e9e\u2019s caf\u00e9 cost \u20ac5\u2026"
    (tmp_path / name).write_bytes(TEXT_FORMS[name](rows).encode(encoding))
    assert read(tmp_path / name).predictions[0] == rows[0]["prediction"]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["lines.json", "semicolon.csv"])
def test_standard_input(form, rows, cli):
    flags = ["--metrics", "bleu", "--format", "json"]
    piped = python("-m", "entscore", "eval", "-", *flags, input=TEXT_FORMS[form](rows))
    assert values(json.loads(piped.stdout)) == values(cli("eval", EXAMPLES, *flags).json)


@pytest.mark.parametrize("table", [list, pandas.DataFrame, datasets.Dataset.from_list])
def test_python_tables(table, rows):
    assert read(table(rows)) == read(EXAMPLES)


def test_a_frames_named_index_is_a_column(rows, data):
    frame = pandas.DataFrame(only(rows[::-1], "story_id", "prediction")).set_index("story_id")
    assert read(frame, data=data).stories == read(EXAMPLES).stories[::-1]


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_one_column_beside_an_unnamed_index(delimiter, rows, data, tmp_path):
    pandas.DataFrame(only(rows, "prediction")).to_csv(tmp_path / "p.csv", sep=delimiter)
    assert read(tmp_path / "p.csv", data=data) == read(EXAMPLES)


def test_json_lines_of_bare_sentence_lists(rows, data, save):
    path = save([split_sentences(row["prediction"]) for row in rows])
    assert read(path, data=data) == read(EXAMPLES)


def test_python_columns(rows):
    frame, dataset = pandas.DataFrame(rows), datasets.Dataset.from_list(rows)
    results = [
        entscore.load("bleu").compute(predictions=t["prediction"], references=t["references"])
        for t in (frame, dataset, frame.iloc[::-1])
    ]
    expected = values(entscore.compare({"s": EXAMPLES}, metrics="bleu"))["bleu"]
    assert [result["bleu"] for result in results] == pytest.approx([expected] * 3)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_plain_text_keeps_blank_lines_in_the_middle(newline, rows, data, tmp_path):
    endings = [row["prediction"] for row in rows]
    endings[3] = ""
    (tmp_path / "p.txt").write_bytes((newline.join(endings) + newline * 3).encode())
    assert list(read(tmp_path / "p.txt", data=data).predictions) == endings


def test_plain_text_may_end_with_an_empty_prediction(rows, data, tmp_path):
    (tmp_path / "p.txt").write_text("".join(row["prediction"] + "\n" for row in rows[:-1]) + "\n")
    assert read(tmp_path / "p.txt", data=data).predictions[-1] == ""


def test_only_blank_lines_count_as_padding(data, save, tmp_path):
    endings = ("One.", "Two.", "", "", "")
    (tmp_path / "p.txt").write_text("\n".join(endings) + "\n")
    assert read(tmp_path / "p.txt", data=data, limit=4).predictions == endings[:4]
    assert read(tmp_path / "p.txt", data=data, allow_partial=True).predictions == endings[:2]
    stated = save([{"prediction": text} for text in endings])
    assert read(stated, data=data, allow_partial=True).predictions == endings


@pytest.mark.parametrize("stray", ["\r", "\x0b", "\x0c", "\x1c", "\x85", "\u2028", "\u2029"])
def test_only_a_real_line_end_ends_a_line(stray, rows, data, tmp_path):
    endings = [row["prediction"] for row in rows]
    text = "".join(ending.replace(" ", stray, 1) + "\n" for ending in endings)
    (tmp_path / "p.txt").write_bytes(text.encode())
    assert list(read(tmp_path / "p.txt", data=data).predictions) == endings


def test_a_stray_return_does_not_split_a_csv_row(data, tmp_path):
    (tmp_path / "p.csv").write_bytes(b"story_id,prediction\nlighthouse,She\rslept.\n")
    assert read(tmp_path / "p.csv", data=data, limit=1).predictions == ("She slept.",)


def test_a_row_may_lack_its_last_cells(data, tmp_path):
    (tmp_path / "p.csv").write_text("story_id,prediction,Approve,Reject\nlighthouse,She slept.\n")
    assert read(tmp_path / "p.csv", data=data, limit=1).predictions == ("She slept.",)


def test_unquoted_tsv_may_begin_with_dialogue(data, tmp_path):
    (tmp_path / "p.tsv").write_text('story_id\tprediction\nlighthouse\t"Look," she said.\n')
    assert read(tmp_path / "p.tsv", data=data, limit=1).predictions == ('"Look," she said.',)


def test_one_column_keeps_the_place_of_an_empty_cell(data, tmp_path):
    (tmp_path / "p.csv").write_text('prediction\nFirst.\n""\n"Third, last."\n')
    assert read(tmp_path / "p.csv", data=data, limit=3).predictions == (
        "First.",
        "",
        "Third, last.",
    )


@pytest.mark.parametrize(
    "name",
    [
        "ending",
        "Generated Text",
        "generated_endings",
        "NEW_ENDING",
        " output ",
        "hypothesis",
        "predictions",
    ],
)
def test_aliases(name, rows):
    names = {"prediction": name, "references": "Edited Endings", "story_id": "Story ID"}
    assert read([{names.get(k, k): v for k, v in row.items()} for row in rows]) == read(EXAMPLES)


def test_column_option_settles_two_candidates(rows, save, cli):
    path = save([{**row, "output": "Something else."} for row in rows])
    assert cli("eval", path, "--metrics", "bleu").is_refusal("'prediction'", "'output'", "--column")
    assert set(read(path, columns={"prediction": "Output"}).predictions) == {"Something else."}
    assert cli("eval", path, "--column", "prediction=x").is_refusal("--column")


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"edited_ending": ["A.", "B.", "C."]}, ("A. B. C.",)),
        ({"references": ["A.", "B.", "C."]}, ("A.", "B.", "C.")),
        ({"edited_endings": [["A.", "B."], ["C."]]}, ("A. B.", "C.")),
        ({"references": "A. B."}, ("A. B.",)),
        ({"references": ["A.", None, " ", "A."]}, ("A.", "A.")),
        ({"reference_1": "A.", "Reference 2": ["B.", "C."], "reference_3": ""}, ("A.", "B. C.")),
    ],
)
def test_shapes_of_references(columns, expected):
    system = read(
        [{"context": "It rained.", "prediction": ["One.", " Two."], **columns}], force=True
    )
    assert (system.stories[0].references, system.predictions) == (expected, ("One. Two.",))


@pytest.mark.parametrize(
    ("field", "expected"), [("references", ("A.", "B.")), ("reference", ("A. B.",))]
)
def test_the_column_option_says_how_many_references(field, expected):
    row = {"context": "It rained.", "prediction": "One.", "gold": ["A.", "B."]}
    assert read([row], columns={field: "gold"}).stories[0].references == expected


def test_references_that_look_like_sentences_are_refused():
    with pytest.raises(InputError, match="in the singular"):
        read(
            [{"prediction": "One. Two. Three.", "edited_endings": ["First.", "Second.", "Third."]}]
        )


def test_the_column_option_reaches_the_data(rows):
    data = [{"targets" if k == "references" else k: v for k, v in row.items()} for row in rows]
    table = only(rows, "story_id", "prediction")
    assert read(table, data=data, columns={"references": "targets"}) == read(EXAMPLES)
    with pytest.raises(InputError, match="no column has that name"):
        read(table, data=data, columns={"references": "goals"})


def test_stories_of_references_alone_stay_apart(rows):
    system = read(only(rows, "prediction"), data=only(rows, "references"))
    assert len({story.key for story in system.stories}) == 12


def test_unmergeable_rows_per_reference_are_refused(rows):
    flat = [{"prediction": r["prediction"], "reference": t} for r in rows for t in r["references"]]
    with pytest.raises(InputError, match="12 rows repeat the prediction above"):
        read(flat)


def test_references_beside_a_timetravel_id_do_not_stop_the_look_up(
    rows, save, monkeypatch, tmp_path
):
    for number, row in enumerate(rows):
        row["story_id"] = f"{number:08}-aaaa-bbbb-cccc-dddddddddddd"
    save(rows, "test_data.json")
    monkeypatch.setenv("ENTSCORE_DATA", str(tmp_path))
    with pytest.raises(InputError, match="5 of the 12 stories"):
        read(only(rows[:5], "story_id", "prediction", "references"))
    own = {"story_id": 1, "prediction": "One.", "reference": "Two."}
    assert read([own]).stories[0].references == ("Two.",)


def test_context_stands_for_premise_and_counterfactual(rows):
    joined = [{**row, "context": f"{row['premise']} {row['counterfactual']}"} for row in rows]
    expected = [story.context for story in read(EXAMPLES).stories]
    for table in (joined, without(joined, "premise", "counterfactual"), without(joined, "premise")):
        assert [story.context for story in read(table).stories] == expected


def test_one_row_per_reference(rows, save, cli):
    flat = [{**row, "references": text} for row in rows for text in row["references"]]
    flat = without([*flat, flat[0]], "story_id")
    run = cli("eval", save(flat), "--metrics", "bleu", "--format", "json")
    assert run.json["systems"][0]["stories"] == 12
    assert "25 rows were merged into 12 stories" in run.err
    assert "uneven numbers of references (11 with 2, 1 with 3)" in run.err
    assert read(flat).stories[0].references == (*rows[0]["references"], rows[0]["references"][0])


def test_row_numbers_as_ids_are_refused(rows):
    flat = [{**row, "references": text} for row in rows for text in row["references"]]
    numbered = [{"id": index, **row} for index, row in enumerate(without(flat, "story_id"))]
    with pytest.raises(InputError, match='"story_id": ""'):
        read(numbered)
    assert len(read(numbered, columns={"story_id": ""}).stories) == 12


def test_a_system_column_tells_predictions_apart(rows, save, cli):
    copies = [{**row, "prediction": row["original_ending"]} for row in rows]
    assert cli("eval", save(rows + copies)).is_refusal("line 13", "line 1", "system")
    both = [{**row, "system": "mine"} for row in rows] + [{**r, "system": "copy"} for r in copies]
    result = cli("eval", save(both), "--metrics", "copy_rate", "--format", "json").json
    assert [system["name"] for system in result["systems"]] == ["mine", "copy"]
    assert values(result, 1) == {"copy_rate": 100}


def test_ids_match_in_any_order(rows, data):
    system = read(only(rows[::-1], "story_id", "prediction"), data=data)
    assert system.stories == read(EXAMPLES).stories[::-1]


def test_limit_takes_the_first_stories_of_the_data_or_the_file(rows, data):
    backwards = rows[::-1]
    looked_up = read(only(backwards, "story_id", "prediction"), data=data, limit=2)
    assert [story.key for story in looked_up.stories] == ["marrow", "lighthouse"]
    assert [story.key for story in read(backwards, limit=2).stories] == ["chess", "beehive"]


def test_a_row_that_holds_its_story_is_not_looked_up(rows, data):
    notes = Notes(lambda _: None)
    own = read([{**rows[0], "references": ["My own."]}], notes, data=data)
    assert own.stories[0].references == ("My own.",)
    assert "were not used" in notes.messages[0]


def test_wrapping_is_stripped_unless_cleaning_is_off(rows, save, cli):
    for row in rows[:3]:
        row["prediction"] = "Adapted Ending:\n" + row["prediction"]
    flags = ["--metrics", "bleu", "--format", "json"]
    plain, cleaned = cli("eval", EXAMPLES, *flags).json, cli("eval", save(rows), *flags).json
    kept = cli("eval", save(rows), "--no-clean", *flags).json
    assert values(kept)["bleu"] < values(cleaned)["bleu"] == values(plain)["bleu"]
    assert "3 of 12 predictions are not bare" in kept["warnings"][0]
    assert "clean=yes" in cleaned["signature"]
    assert "clean=no" in kept["signature"]


PROPERTY = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
TEXTS = st.text(st.sampled_from("ab Z.,;\t\"'\\\n\r{}\u00e9\u2028\U0001f600"), max_size=20)


@pytest.mark.slow
@PROPERTY
@given(
    endings=st.lists(TEXTS, min_size=1, max_size=5),
    form=st.sampled_from(["lines.json", "pretty.json", "comma.csv", "semicolon.csv", "tab.tsv"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_text_survives_any_format(endings, form, encoding, tmp_path):
    # In TSV, such a cell can look like rows that a stray quote swallowed, and is then refused.
    assume(form != "tab.tsv" or not any("\t" in text and "\n" in text for text in endings))
    rows = [
        {"context": f"Story {index}.", "prediction": f"{text}x", "references": [f"y{text}"]}
        for index, text in enumerate(endings)
    ]
    (tmp_path / form).write_bytes(TEXT_FORMS[form](rows).encode(encoding))
    system = read(tmp_path / form, clean=False)
    assert system.predictions == tuple(tidy(f"{text}x") for text in endings)
    assert [story.references for story in system.stories] == [(tidy(f"y{t}"),) for t in endings]


@pytest.mark.slow
@PROPERTY
@given(
    form=st.sampled_from(["lines.json", "array.json", "comma.csv", *BINARY_FORMS]),
    where=st.floats(0, 1),
    lost=st.integers(0, 30),
    junk=st.binary(max_size=6),
)
def test_a_damaged_file_keeps_every_row_or_is_refused(form, where, lost, junk, rows, tmp_path):
    whole = BINARY_FORMS[form](rows) if form in BINARY_FORMS else TEXT_FORMS[form](rows).encode()
    at = int(where * len(whole))
    (tmp_path / form).write_bytes(whole[:at] + junk + whole[at + lost :])
    try:
        outcome = len(read(tmp_path / form).stories) == 12
    except InputError as error:
        outcome = form in str(error) or "test_data.json" in str(error)
    assert outcome


@PROPERTY
@given(text=st.text(st.sampled_from('aB .!?"Mr'), max_size=40))
def test_sentences_join_back_into_their_text(text):
    assert " ".join(split_sentences(tidy(text))) == tidy(text)


def test_invisible_characters_are_dropped():
    assert tidy("\x1b[32mCafe\u0301\x1b[0m\u00a0\u200bnoir.\0\0") == "Caf\u00e9 noir."


def test_a_premise_that_only_some_rows_lack_is_pointed_out(rows, save, judge, cli):
    rows[2]["premise"] = None
    run = cli("eval", save(rows), "--metrics", "entscore", "--judge", judge)
    assert "line 3: no premise, in 1 of 12" in run.err


def test_sentences():
    text = 'Mr. Abara said "Stop!" It was 3.5 miles. J. Lee ran, e.g. home.'
    expected = ['Mr. Abara said "Stop!"', "It was 3.5 miles.", "J. Lee ran, e.g. home."]
    assert split_sentences(text) == expected


@pytest.mark.slow
def test_a_real_csv_with_a_row_per_reference():
    path, test = outside_data("outputs/t5-large_w20.csv"), outside_data("timetravel/test_data.json")
    own, official = read(path), read(outside_data("outputs/t5-large_w20.jsonl"), data=test)
    assert len(own.stories) == 1871
    assert [s.content for s in own.stories[1:]] == [s.content for s in official.stories[1:]]
    bleu = values(entscore.compare({"t5": path}, metrics="bleu"))["bleu"]
    assert bleu == pytest.approx(55.6325, abs=5e-5)


@pytest.mark.slow
def test_a_real_partial_text_file(cli):
    path = outside_data("outputs/gpt2-medium_first1800.txt")
    flags = ["--data", outside_data("timetravel/test_data.json"), "--metrics", "bleu"]
    assert cli("eval", path, *flags).is_refusal("1,800", "1,871")
    run = cli("eval", path, *flags, "--limit", 1800, "--no-clean", "--format", "json")
    assert values(run.json)["bleu"] == pytest.approx(1.0161, abs=5e-5)
    assert "better" not in run.err


@pytest.mark.slow
def test_both_real_copies_of_the_test_set_give_the_models_the_same_text():
    path = outside_data("outputs/t5-large_w20.jsonl")
    names = ("timetravel/test_data.json", "timetravel/test_data.sentences.json")
    systems = [read(path, data=outside_data(name)) for name in names]
    first, second = ([(s.context, s.references) for s in system.stories] for system in systems)
    assert first == second
