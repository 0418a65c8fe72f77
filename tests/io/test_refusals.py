"""Bad input is refused before any model loads: the file, the line, the cause and the mend."""

import gzip
import io
import json
import zipfile

import pandas
import pytest
from helpers import EXAMPLES, only, python, without

import entscore
from entscore.io.formats import limits
from entscore.models.hub import Repository
from entscore.support.text import quoted

GOOD = '{"story_id": "lighthouse", "prediction": "She slept."}\n'
HEADER = "story_id,prediction\n"


@pytest.fixture(autouse=True)
def no_models(monkeypatch):
    def fail(*_):
        pytest.fail("a model was looked for")

    monkeypatch.setattr(Repository, "cached", fail)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("p.jsonl", "", ["no rows"]),
        ("p.jsonl", GOOD + '{"story_id": "marrow", "predi', ["line 2", "broken JSON", "Mend"]),
        ("p.jsonl", GOOD + "Done!\n", ["line 2", "broken JSON"]),
        ("p.txt", "{'prediction': 'x'}\n", ["line 1", "broken JSON"]),
        ("p.json", f"[\n{GOOD}{GOOD}]", ["line 3", "Expecting ','"]),
        ("p.json", f"[{GOOD},", ["broken JSON"]),
        ("p.jsonl", '{"prediction": "a", "prediction": "b"}', ["line 1", "twice"]),
        ("p.jsonl", GOOD + '{"story_id": "marrow", "prediction": null}', ["line 2", "null", '""']),
        ("p.jsonl", GOOD + '\n{"story_id": "marrow", "prediction": 7}', ["line 3", "int 7"]),
        ("p.jsonl", '{"story_id": "marrow", "prediction": NaN}', ["line 1", "null"]),
        ("p.jsonl", '{"story_id": "marrow", "prediction": ["a", 1]}', ["line 1", "int 1"]),
        ("p.jsonl", '{"story_id": "marrow", "prediction": "\\ud83d"}', ["line 1", "Unicode"]),
        ("p.jsonl", '{"story_id": "marrow", "text": "a"}', ["'text'", "--column prediction="]),
        (
            "p.jsonl",
            GOOD + '{"story_id": "moth", "prediction": ""}',
            ["line 2", "'moth'", "--data"],
        ),
        ("p.jsonl", GOOD + '{"prediction": "a"}', ["line 2", "story_id"]),
        ("p.json", '{"predictions": ["a", "b"], "premise": "Bo ran."}', ["a row for each"]),
        ("p.json", '{"story_id": ["marrow"], "prediction": ["a", "b"]}', ["differ in length"]),
        ("p.csv", HEADER + "marrow,0.5\n", ["line 2", "float 0.5"]),
        ("p.csv", HEADER + "marrow,NULL\n", ["line 2", "null", '""']),
        ("p.csv", HEADER + "marrow,nan\n", ["line 2", "null"]),
        ("p.csv", HEADER + "marrow,[{'generated_text': 'He wept.'}]\n", ["line 2", "dict"]),
        ("p.tsv", 'id\tending\nmarrow\t"No\ncello\tShe said no."\n', ["line 2", "line 3", "quot"]),
        ("p.txt", "lighthouse\tShe slept.\nmarrow\tHe wept.\n", ["line 1", "header"]),
        ("p.jsonl", '{"premise": "Bo ran.", "prediction": "a"}', ["line 1", "its premise"]),
        ("p.csv", "id,premise,ending\nmarrow,Bo ran.,a\n", ["line 2", "its premise"]),
        ("p.csv", HEADER + "marrow,He wept, then left.\n", ["line 2", "3 cells", "quotes"]),
        ("p.csv", HEADER + "marrow,He wept.\nThen he left.\n", ["line 3", "1 cells"]),
        ("p.csv", HEADER + 'marrow,"He wept.\ncello,She left.\n', ["line 2", "quoting"]),
        ("p.csv", "prediction,prediction\na,b\n", ["line 1", "two columns"]),
        ("p.csv", HEADER + "marrow,\"['a', oops 'b']\"\n", ["line 2", "looks like a list"]),
        ("p.txt", "line\n" * 13, ["13 predictions", "12 stories"]),
        ("p.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + b"x" * 50, ["not text"]),
        ("p.jsonl.gz", gzip.compress(GOOD.encode())[:-9], ["damaged gzip"]),
        ("p.xlsx", b"PK\x03\x04 and no more", ["xlsx"]),
        ("p.parquet", b"PAR1 and no more", ["Parquet"]),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("p.") else "",
)
def test_bad_files(name, content, words, data, tmp_path, cli):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    assert cli("eval", path, "--data", data).is_refusal(name, *words)


def test_a_mistyped_path_is_not_a_sentence(cli, tmp_path):
    assert cli("eval", "pred.jsonl").is_refusal("pred.jsonl: no such file")
    assert cli("eval", tmp_path).is_refusal("directory")
    assert cli("eval", EXAMPLES, "--data", "tset").is_refusal("tset: no such file")
    with pytest.raises(entscore.InputError, match="must be a list"):
        entscore.load("bleu").compute(predictions="preds.txt", references=["a"])


@pytest.mark.slow
def test_a_refusal_has_no_traceback_and_imports_no_torch(tmp_path):
    (tmp_path / "p.jsonl").write_text("{oops")
    run = python("-X", "importtime", "-m", "entscore", "eval", tmp_path / "p.jsonl")
    assert run.returncode == 2
    assert "broken JSON" in run.stderr
    assert "Traceback" not in run.stderr
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "entscore.io.formats.reader" in imported
    assert "torch" not in imported


@pytest.mark.parametrize("references", [[], [""], [" ", None], None, "..."])
def test_a_story_with_no_usable_reference(references, rows, save, cli):
    rows[4]["references"] = references
    assert cli("eval", save(rows)).is_refusal("preds.jsonl, line 5", "no usable reference")


def test_one_id_for_two_stories(rows, save, cli):
    rows[1]["story_id"] = rows[0]["story_id"]
    assert cli("eval", save(rows)).is_refusal("line 2", "another story", "line 1")


def test_lists_of_unequal_length():
    with pytest.raises(ValueError, match="5 predictions, 30 references"):
        entscore.load().compute(predictions=["a"] * 5, references=["a"] * 30)


@pytest.mark.parametrize("fields", [("story_id", "prediction"), ("prediction",), None])
def test_partial_predictions(fields, rows, data, save, cli):
    command = ["eval", save(only(rows[:9], *fields) if fields else rows[:9]), "--data", data]
    assert cli(*command).is_refusal("9 of the 12", "--allow-partial")
    assert cli(*command, "--limit", 10).is_refusal("9 of the first 10")
    for option in (["--allow-partial"], ["--limit", 9]):
        run = cli(*command, *option, "--metrics", "bleu")
        assert "Partial result: 9 of 12 stories" in run.out
    assert "9 of 12" in cli(*command, "--limit", 9, "--metrics", "bleu", "--format", "csv").out


@pytest.mark.parametrize(
    ("slip", "side"),
    [(lambda e: e[:2] + e[3:], "after"), (lambda e: [*e[:2], "x", *e[2:-1]], "before")],
)
def test_slipped_lines_are_refused(slip, side, rows, data, tmp_path, cli):
    endings, path = [row["prediction"] for row in rows], tmp_path / "p.txt"
    command = ["eval", path, "--data", data, "--metrics", "bleu", "--allow-partial"]
    path.write_text("\n".join(endings))
    assert cli(*command).code == 0
    path.write_text("\n".join(slip(endings)))
    assert cli(*command).is_refusal(f"fits the story 1 {side} its own")


def test_lines_of_other_stories_are_refused(rows, data, save, cli):
    command = ["--data", data, "--metrics", "bleu"]
    numbered = [{"example": row["story_id"], "prediction": row["prediction"]} for row in rows]
    path = save(numbered[6:] + numbered[:6])
    assert cli("eval", path, *command).is_refusal("belong to other stories")
    assert cli("eval", path, *command, "--column", "story_id=example").code == 0


LONG = "x" * (limits.MAX_ROW_BYTES + 1)


@pytest.mark.parametrize(
    ("name", "make", "words"),
    [
        ("p.txt", lambda: "a\n" + LONG, ["line 2", "1 MB"]),
        ("p.txt", lambda: "\u00e9" * 600_000, ["line 1", "1 MB"]),
        ("p.jsonl", lambda: GOOD + json.dumps({"prediction": LONG}), ["line 2", "1 MB"]),
        ("p.json", lambda: json.dumps([{"prediction": LONG * 5}]), ["1 MB"]),
        ("p.json", lambda: json.dumps([{"ids": [0] * 2_000_000}]), ["1 MB"]),
        ("p.csv", lambda: HEADER + 'marrow,"' + "word\n" * 300_000, ["line 2", "1 MB"]),
        ("p.csv", lambda: HEADER + "," * 5000, ["line 2", "columns"]),
        ("p.jsonl", lambda: '{"a": ' + "[" * 20 + "]" * 20 + "}", ["nested", "20"]),
        ("p.jsonl", lambda: '{"a": ' + "[" * 100_000, ["nested", "20"]),
        ("p.json", lambda: json.dumps([{}] * (limits.MAX_ROWS + 1)), ["rows"]),
        ("p.txt", lambda: "a\n" * (limits.MAX_ROWS + 1), ["rows"]),
    ],
)
def test_limits(name, make, words, data, tmp_path, cli):
    (tmp_path / name).write_text(make())
    assert cli("eval", tmp_path / name, "--data", data).is_refusal(name, *words)


@pytest.mark.slow
def test_a_long_array_on_one_line_is_within_the_limits(rows):
    many = [{**row, "story_id": f"{n}{row['story_id']}"} for n in range(500) for row in rows]
    text = json.dumps(many)
    assert len(text) > 3 * limits.MAX_ROW_BYTES
    run = python("-m", "entscore", "eval", "-", "--metrics", "copy_rate", input=text)
    assert "6,000 stories" in run.stdout


def test_the_unpacked_size_is_bounded(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2_000_000)
    monkeypatch.setattr(limits, "MAX_BINARY_BYTES", 2_000_000)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 3_000_000)
    repeated = pandas.DataFrame({"prediction": ["x" * 1000] * 5000}).to_parquet()
    bombs = {
        "p.gz": gzip.compress(b" " * 3_000_000),
        "p.xlsx": packed.getvalue(),
        "p.parquet": repeated,
    }
    for name, content in bombs.items():
        (tmp_path / name).write_bytes(content)
        assert cli("eval", tmp_path / name).is_refusal(name, "2 MB, unpacked")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--metrics", "bleu,rouge"], ["'rouge'", "hmean"]),
        (["--metrics", "bleu", "--judge", "large"], ["--judge applies to entscore"]),
        (["--metrics", "entscore", "--idf"], ["--idf applies to bertscore"]),
        (["--metrics", "bleu", "--bertscore-layer", 0], ["--bertscore-layer"]),
        (["--metrics", "bleu", "--precision", "bf16"], ["--precision"]),
        (["--metrics", "bleu", "--device", "cuda"], ["--device applies"]),
        (["--metrics", "bleu", "--batch-tokens", 7], ["--batch-tokens applies"]),
        (["--metrics", "bleu", "--test", "randomisation"], ["second file"]),
        (["--precision", "int4"], ["fp32"]),
        (["--device", "gpu"], ["cuda"]),
        (["--limit", 0], ["--limit"]),
        (["--column", "ending"], ["FIELD=NAME"]),
        (["--column", "premise=intro"], ["no column has that name"]),
    ],
)
def test_an_option_is_applied_or_refused(flags, words, cli):
    assert cli("eval", EXAMPLES, *flags).is_refusal(*words)


def test_a_named_metric_that_lacks_its_input(rows, save, cli):
    path = save(without(rows, "references"))
    assert cli("eval", path, "--metrics", "bleu").is_refusal("no usable reference")


@pytest.mark.parametrize("option", ["--per-story", "--report"])
def test_an_unwritable_output_is_refused_before_the_work(option, rows, save, tmp_path, cli):
    path = save(rows)
    before = path.read_text()
    for output in (tmp_path / "absent" / "out", tmp_path, path / "out", path):
        assert cli("eval", path, option, output).is_refusal("cannot write here")
    assert path.read_text() == before


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("short", "'short'"),
        ("a long ending", "'a lon...'"),
        ("An owl's long ending", '"An ow..."'),
        ([10, 20, 30, 40], "[10, 2...]"),
        (10**12, "1000000..."),
    ],
)
def test_a_shortened_value_keeps_its_closing_mark(value, shown):
    assert quoted(value, 10) == shown
