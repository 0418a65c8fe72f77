"""Inputs that would get a plausible wrong score: each is read rightly, or its owner is told."""

import json

import pandas
import pytest
from helpers import EXAMPLES, ROOT, as_lists, only, outside_data, read_lines, values, without

import entscore
from entscore.checks.reading import Reading, read_systems
from entscore.support.notes import Notes

CASES = ROOT / "tests" / "cases"
DATA = CASES / "data.jsonl"
RIGHT = pytest.approx(65.68, abs=0.005)
CLEAN = read_lines(CASES / "clean.jsonl")
NESTED = {"story_id": "custom_id", "prediction": "response.body.choices.0.message.content"}


def score(source, **options):
    result = entscore.compare({"s": source}, metrics="bleu", resamples=100, **options)
    return values(result)["bleu"], " ".join(result["warnings"])


def read(source, **options):
    notes = Notes(lambda _: None)
    [system] = read_systems([("s", source)], Reading(**options), notes)
    return system, notes.messages


def refused(function, *arguments, **options):
    with pytest.raises(entscore.InputError, match="force=True") as refusal:
        function(*arguments, **options)
    return str(refusal.value)


def compute(**lists):
    result = entscore.load("bleu").compute(**lists)
    return result["bleu"], " ".join(result["warnings"])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("clean.jsonl", {"data": DATA}),
        ("reference_2.jsonl", {}),
        ("reference_b.jsonl", {}),
        ("batch_api.jsonl", {"data": DATA, "columns": NESTED}),
        ("pandas_to_json.json", {"data": DATA}),
        ("id_to_text.json", {"data": DATA}),
        ("float_ids.csv", {"data": CASES / "numbered_data.jsonl"}),
        ("ending_response.jsonl", {"data": DATA, "columns": {"prediction": "response"}}),
    ],
)
def test_files_that_are_read_without_a_word(name, options):
    assert score(CASES / name, **options)[0] == RIGHT
    assert read(CASES / name, **options)[1] == []


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("bart_tokens.jsonl", "special tokens"),
        ("json_in_a_string.jsonl", "JSON"),
        ("numbered_lines.txt", "list marks or quotes"),
        ("prompt_echoed.jsonl", "the echoed story"),
    ],
)
def test_what_is_stripped_is_said(name, kind):
    [warning] = read(CASES / name, data=DATA)[1]
    assert f"{kind} from 4 of 4 predictions" in warning
    assert score(CASES / name, data=DATA)[0] == RIGHT


def test_the_columns_are_reported(cli):
    path = CASES / "reference_2.jsonl"
    run = cli("eval", path, "--metrics", "bleu", "--format", "json")
    assert run.json["columns"][str(path)]["references"] == ["reference", "reference_2"]
    assert f"Columns of {path}: " in run.err
    assert "references=reference+reference_2" in run.err
    result = entscore.compare({"s": CASES / "prompt_echoed.jsonl"}, data=DATA, metrics="bleu")
    assert result["columns"][str(CASES / "prompt_echoed.jsonl")]["prediction"] == "generated_text"
    assert result["columns"][str(DATA)]["premise"] == "premise"


def test_a_vague_name_beside_an_unread_text(cli):
    run = cli("eval", CASES / "ending_response.jsonl", "--data", DATA, "--metrics", "bleu")
    assert run.is_refusal("'ending' or 'response'", "--column prediction=response")


def test_copies_beside_an_unread_text_are_refused(rows):
    table = [{**r, "prediction": r["original_ending"], "reply": r["prediction"]} for r in rows]
    assert "may be in 'reply'" in refused(read, table)
    assert "equal the original" in read(table, columns={"prediction": "prediction"})[1][0]


def test_a_premise_under_another_name_is_refused(rows):
    table = [{"opening" if k == "premise" else k: v for k, v in row.items()} for row in rows]
    assert "unless it is in 'opening'" in refused(read, table)
    assert read(table, columns={"premise": ""})[1] == []


def test_a_prompt_is_no_rival_to_a_vague_name():
    table = [{"output": row["prediction"], "prompt": "Write it again, please."} for row in CLEAN]
    assert read(table, data=DATA)[1] == []


def test_predictions_that_are_the_references(rows):
    leaked = [{**row, "prediction": row["references"][1]} for row in rows]
    assert "12 of 12 predictions equal a reference" in read(leaked)[1][0]


def test_a_reference_column_that_is_left_unread(rows):
    table = [{**row, "second_reference": row["references"][0]} for row in rows]
    assert "'second_reference' would not be read" in refused(read, table)


def test_joined_references():
    assert "joined into one text" in refused(read, CASES / "references_joined.jsonl")
    text = (CASES / "references_joined.jsonl").read_text().replace(" ||| ", " ")
    assert "far longer" in refused(read, list(map(json.loads, text.splitlines())))


def test_a_frame_reads_as_its_file():
    frame = pandas.read_csv(CASES / "lists_in_cells.csv")
    scores = [
        score(CASES / "lists_in_cells.csv")[0],
        score(frame)[0],
        compute(predictions=frame["prediction"], references=frame["references"])[0],
    ]
    assert scores == pytest.approx([91.33] * 3, abs=0.005)


def test_a_frames_empty_cells_and_rows(tmp_path):
    path = tmp_path / "p.csv"
    path.write_text("story_id,prediction\n1,\"['One.', 'Two.']\"\n,\n2,\n")
    options = {"data": CASES / "numbered_data.jsonl", "limit": 2}
    assert read(pandas.read_csv(path), **options)[0] == read(path, **options)[0]
    assert read(path, **options)[0].predictions == ("One. Two.", "")


@pytest.mark.parametrize("orient", ["columns", "index", "table", "records"])
@pytest.mark.parametrize("id_is_index", [False, True])
def test_every_way_that_pandas_writes_json(orient, id_is_index, tmp_path):
    frame, path = pandas.DataFrame(CLEAN[::-1]), tmp_path / "p.json"
    is_kept = id_is_index and orient != "records"
    (frame.set_index("story_id") if is_kept else frame).to_json(path, orient=orient)
    assert read(path, data=DATA) == read(CLEAN[::-1], data=DATA)


def test_an_object_of_lists_and_a_mapping_of_ids(rows, tmp_path):
    (tmp_path / "p.json").write_text(json.dumps(as_lists(rows)))
    assert score(tmp_path / "p.json")[0] == score(EXAMPLES)[0]
    assert score({row["story_id"]: row["prediction"] for row in CLEAN}, data=DATA)[0] == RIGHT


def test_one_row_of_lists_is_no_table(save):
    system, _ = read(save([{"prediction": ["One.", "Two."], "references": ["A b.", "C d."]}]))
    assert (system.predictions, system.stories[0].references) == (("One. Two.",), ("A b.", "C d."))


def test_a_dotted_path_in_python_rows():
    table = [{"story_id": n, "out": {"text": row["prediction"]}} for n, row in enumerate(CLEAN, 1)]
    options = {"data": CASES / "numbered_data.jsonl", "columns": {"prediction": "out.text"}}
    assert score(table, **options)[0] == RIGHT


def test_a_path_that_leads_nowhere(save):
    batch = read_lines(CASES / "batch_api.jsonl")
    with pytest.raises(entscore.InputError, match=r'"prediction": "response\.body\.choices'):
        read(batch, data=DATA, columns={"prediction": "response"})
    batch[2]["response"] = None
    with pytest.raises(entscore.InputError, match=r"line 3: the path .* finds no 'body' in None"):
        read(save(batch), data=DATA, columns=NESTED)


def test_a_story_without_references_gets_those_of_the_data():
    told = [story | row for story, row in zip(read_lines(DATA), CLEAN, strict=True)]
    for table in (without(told, "references"), without(told, "references", "story_id") * 2):
        bleu, warnings = score(table, data=DATA)
        assert bleu == RIGHT
        assert "were not used" not in warnings


def test_references_in_the_wrong_shape_or_order():
    lists = as_lists(read_lines(CASES / "three_stories.jsonl"))
    predictions, references = lists["predictions"], lists["references"]
    assert compute(predictions=predictions, references=references)[1] == ""
    with pytest.raises(entscore.InputError, match="transposed"):
        compute(predictions=predictions, references=list(zip(*references, strict=True))[:2])
    words = [texts[0].split() for texts in references]
    assert "a single word" in refused(compute, predictions=predictions, references=words)


def test_a_slip_is_found_by_id_and_in_python(rows, data, save):
    lists = as_lists(rows)
    moved = [*lists["predictions"][:4], *lists["predictions"][5:], ""]
    table = [{"story_id": r["story_id"], "prediction": t} for r, t in zip(rows, moved, strict=True)]
    refusal = refused(read, save(table), data=data)
    assert "line 5: from here" in refusal
    assert "the story 1 after its own" in refusal
    assert "item 4: from here" in refused(compute, **{**lists, "predictions": moved})
    backwards = {**lists, "references": lists["references"][::-1]}
    assert "references belong to other stories" in refused(compute, **backwards)


def test_rows_of_one_story_are_no_slip(rows):
    assert compute(**as_lists([row for row in rows for _ in range(8)]))[1] == ""


@pytest.mark.parametrize(
    ("predictions", "references"),
    [
        (["the cat sat on the mat"], ["The cat sat on the mat."]),
        (["hello there", "general kenobi"], [["hello there", "hi"], ["general kenobi", "sir"]]),
        (["A b c.", "D e f.", "G h i."], ["A b c.", "D e f.", "G h i."]),
        (["the dog ran to the park and then went home"], ["a dog ran to the park and back"]),
        (["3 days later, he left.", '"Go," she said.'], ["He left.", "She told him to go."]),
    ],
)
def test_ordinary_short_calls_get_no_warning(predictions, references):
    assert compute(predictions=predictions, references=references)[1] == ""


def cleaned(text):
    row = {"story_id": "s-7", "context": "Bo woke. It was late.", "prediction": text}
    system, warnings = read([row], force=True)
    return system.predictions[0], warnings


@pytest.mark.parametrize(
    "wrapped",
    [
        "Adapted Ending: {}",
        "**New ending:** {}",
        "### Edited Ending: {}",
        'Sure! Here is the rewritten ending: "{}"',
        "<think>Hmm.</think> {}",
        "```text {} ```",
        "<pad> {}</s>",
        "<extra_id_0> {} <extra_id_1>",
        "[CLS] {} [SEP] [PAD]",
        "{}<|endoftext|>The next document.",
        "<bos>{}<end_of_turn><eos>",
        "{}<\uff5cend\u2581of\u2581sentence\uff5c>",
        "<s>[INST] Rewrite it. [/INST] {}</s>",
        "<|im_start|>user\nRewrite it.<|im_end|>\n<|im_start|>assistant\n{}<|im_end|>",
        "{}<|eot_id|><|start_header_id|>assistant<|end_header_id|>Anything else?",
        '```json {{"ending": "{}"}} ```',
        "[{{'generated_text': '{}'}}]",
        "['She left.', 'It rained.']",
        "12) {}",
        "<p>{}&nbsp;</p>",
        "1. She left.\n2. It rained.",
        "- She left.\n- It rained.",
        "s-7: {}",
        "s-7\t{}",
        "<s> Bo woke. It was late. Ending: {}",
        '{{"why": "It was so.", "ending": "{}"}}',
    ],
)
def test_wrapping_is_stripped(wrapped):
    text, warnings = cleaned(wrapped.format("She left. It rained."))
    assert text == "She left. It rained."
    assert ["stripped" in warning for warning in warnings] == [True]


@pytest.mark.parametrize(
    "text",
    [
        "Her answer: no.",
        "Here is where she stayed.",
        '"Go away."',
        "3.5 miles was too far.",
        "10:30 came and went.",
        "It was late. She left.",
        "Bo woke. It was late.",
    ],
)
def test_stories_are_left_alone(text):
    assert cleaned(text) == (text, [])


@pytest.mark.parametrize(
    "text",
    [
        '{"error": "She left."}',
        "[Sighs] She left.",
        '{"ending": "She le',
        "Premise: Bo woke. Change: It was late. Rewrite this. She left.",
    ],
)
def test_what_cannot_be_stripped_safely_stays(text):
    kept, [warning] = cleaned(text)
    assert kept == text
    assert "not bare" in warning


def test_endings_that_are_cut_off(rows):
    for row in rows[:9]:
        row["prediction"] = " ".join(row["prediction"].split()[:-3]).rstrip(".") + " the"
    rows[9]["prediction"] = rows[9]["references"][0].rstrip(".")
    [warning] = read(rows)[1]
    assert "9 of 12 predictions stop mid-sentence" in warning


def test_a_file_of_two_encodings(rows, data, tmp_path):
    lines = [f"{row['prediction']} Ol\u00e9!\n" for row in rows]
    (tmp_path / "p.txt").write_bytes("".join(lines[:-1]).encode() + lines[-1].encode("cp1252"))
    assert "garbled characters" in refused(read, tmp_path / "p.txt", data=data)


def test_losses_are_no_log_probabilities(cli, tmp_path):
    run = cli("mbr", CASES / "positive_logprobs.jsonl", "--output", tmp_path / "o.jsonl")
    assert run.is_refusal("line 1", "never above 0", "negate")


def test_candidates_in_a_table(cli, tmp_path):
    path, output = tmp_path / "c.csv", tmp_path / "o.jsonl"
    pandas.DataFrame([{"candidates": ["No.", "Yes."], "logprobs": [-9.5, -1]}]).to_csv(path)
    run = cli("mbr", path, "--utility", "exact", "--output", output)
    assert f"Columns of {path}: candidates=candidates, logprobs=logprobs" in run.err
    assert read_lines(output)[0]["prediction"] == "Yes."


def test_python_callers_are_given_keywords(rows, data):
    with pytest.raises(entscore.InputError, match="allow_partial=True") as refusal:
        read(only(rows[:3], "prediction"), data=data)
    assert "--" not in str(refusal.value).replace(str(data), "")


@pytest.fixture
def test_set():
    return outside_data("timetravel/test_data.json")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("t5-base_w1.jsonl", []),
        ("t5-base_w13.jsonl", []),
        ("t5-large_w1.jsonl", []),
        ("t5-large_w20.jsonl", []),
        ("t5-large_w20.csv", ["rows were merged", "hold stories of their own"]),
        ("delorean_first66.jsonl", []),
        ("gpt2-medium_first1800.txt", ["not bare", "special tokens", "stop mid-sentence"]),
    ],
)
def test_real_outputs_get_only_true_warnings(name, kinds, test_set):
    _, warnings = read(outside_data(f"outputs/{name}"), data=test_set, allow_partial=True)
    for kind, warning in zip(kinds, warnings, strict=True):
        assert kind in warning


@pytest.mark.slow
def test_slips_in_a_real_file(test_set, save, tmp_path):
    real = read_lines(outside_data("outputs/t5-large_w20.jsonl"))
    texts = [row["ending"] for row in real]
    moved = [
        {**r, "ending": t} for r, t in zip(real, [*texts[:899], *texts[900:], ""], strict=True)
    ]
    assert "line 900: from here" in refused(read, save(moved), data=test_set)
    for lost, more in [(1000, 8), (1869, 1)]:
        (tmp_path / "p.txt").write_text("\n".join(texts[:lost] + texts[lost + more :]))
        refusal = refused(read, tmp_path / "p.txt", data=test_set, allow_partial=True)
        assert f"line {lost + 1:,}: from here" in refusal
        assert f"the story {more} after its own" in refusal
    dev = outside_data("timetravel/dev_data.json")
    assert "no better than others" in refused(read, texts, data=dev)


@pytest.mark.parametrize(
    "form",
    [
        "Okay, the user wants an ending. </think> {}",
        "<think>Hm.</think> <answer>{}</answer> Done.",
        "[gMASK]<sop>{}",
        "<0x0A><n>{} [end of text]",
        "{} Note: I changed as few words as possible.",
    ],
)
def test_any_familys_wrapping_is_stripped(form):
    wrapped = [{**row, "prediction": form.format(row["prediction"])} for row in CLEAN]
    assert score(wrapped, data=DATA)[0] == RIGHT


@pytest.mark.parametrize("text", ["None", "42", '{"ending": "She left."}', '["a" b]'])
def test_an_odd_string_in_a_frame_is_a_prediction(text, rows):
    rows[0]["prediction"] = text
    assert score(pandas.DataFrame(rows), force=True)[0] == score(rows, force=True)[0]


def test_columns_that_only_sound_like_fields(rows):
    assert score([{**row, "referenced": True} for row in rows])[0] == score(rows)[0]
    vague = [
        {"story_id": r["story_id"], "output": "An old one.", "sample": r["prediction"]}
        for r in CLEAN
    ]
    assert "or 'sample'" in refused(score, vague, data=DATA)
