"""Input is corrected where its meaning is certain, and refused where its score would be wrong."""

import json
import pickle

import pandas
import pytest
from helpers import ROOT, as_lists, only, outside_data, read_lines, values, without

import entscore
from entscore.checks.reading import Reading, read_systems
from entscore.support.notes import Notes

CASES = ROOT / "tests" / "cases"
DATA = CASES / "data.jsonl"
CLEAN, STORIES = read_lines(CASES / "clean.jsonl"), read_lines(DATA)
ENDINGS = [row["prediction"] for row in CLEAN]
REFERENCES = [story["references"] for story in STORIES]
LABELS = {"prediction": "predict", "references": "label"}


def compare(source, **options):
    return entscore.compare({"s": source}, metrics="bleu", resamples=100, **options)


def bleu(source, **options):
    return round(values(compare(source, **options))["bleu"], 2)


def read(*sources, **options):
    return read_systems([("s", s) for s in sources], Reading(**options), Notes(lambda _: None))


def refusal(words):
    return pytest.raises(entscore.InputError, match=words)


@pytest.mark.parametrize(
    "name",
    [
        "thought_then_solution",
        "think_in_brackets",
        "channels_run_together",
        "bold_edits",
        "heading",
        "markdown_fence",
        "prompt_fields",
        "role_word",
        "chat_messages",
    ],
)
def test_a_reply_whose_ending_is_certain_needs_no_option(name):
    assert bleu(CASES / f"{name}.jsonl", data=DATA) == 65.68


@pytest.mark.parametrize("name", ["next_turn", "closing_chat"])
def test_text_beside_the_ending_is_refused_with_a_way_out(name, cli):
    command = ["eval", CASES / f"{name}.jsonl", "--data", DATA, "--metrics", "bleu"]
    assert cli(*command).is_refusal("4 of 4", "line 1", "The loaf", "--extract", "--force")
    result = cli(*command, "--extract", r"^([^\n]+)", "--format", "json").json
    assert round(values(result)["bleu"], 2) == 65.68
    assert "extract=" in result["signature"]
    forced = cli(*command, "--force", "--format", "json").json
    assert values(forced)["bleu"] < 35
    assert "force=yes" in forced["signature"]


def test_an_error_message_is_no_ending():
    with refusal("1 of 4 .* timed out"):
        compare(CASES / "error_as_ending.jsonl", data=DATA)


@pytest.mark.parametrize(
    ("pattern", "words"), [("(", "missing"), ("a", "no group"), ("Z(.)", "no match")]
)
def test_a_pattern_that_cannot_give_endings_is_refused(pattern, words):
    with refusal(words):
        compare(CLEAN, data=DATA, extract=pattern)


def test_a_few_endings_that_are_not_bare_are_counted(rows):
    many = [{**row, "story_id": f"{n}{row['story_id']}"} for n in range(5) for row in rows]
    for row in many[:2]:
        row["prediction"] += "\n\nThat is all from me."
    assert read(many)[0].failures == {"not_bare": 2}
    many[2]["prediction"] += "\n\nThat is all from me."
    with refusal("3 of 60"):
        read(many)


def test_without_cleaning_replies_are_scored_as_written_and_counted():
    result = compare(CASES / "bold_edits.jsonl", data=DATA, clean=False)
    assert round(values(result)["bleu"], 2) == 23.87
    assert result["systems"][0]["failures"]["not_bare"] == 4
    assert "clean=no" in result["signature"]


def test_typographic_quotes_equal_plain_ones():
    assert bleu(CASES / "curly_apostrophes.jsonl") == 100
    curly = {"references": ["She didn\u2019t go."], "original_endings": ["She didn\u2019t go."]}
    scores = entscore.load("bleu,copy_rate").compute(predictions=["She didn't go."], **curly)
    assert (scores["bleu"], scores["copy_rate"]) == pytest.approx((100, 100))


def test_references_are_cleaned():
    assert bleu(CASES / "token_in_references.jsonl", columns=LABELS) == 56.93


@pytest.mark.parametrize("separator", ["||", " ||| ", " </s> ", " [SEP] "])
def test_joined_references_are_refused(separator):
    with refusal("joined"):
        compare({"prediction": ENDINGS, "references": list(map(separator.join, REFERENCES))})


def test_padding_rows_count_once(rows):
    result = compare(CASES / "padded_last_batch.jsonl", columns=LABELS)
    assert (round(values(result)["bleu"], 2), result["systems"][0]["stories"]) == (56.93, 4)
    assert (
        bleu([*ENDINGS, *ENDINGS[:2]], data=DATA) == bleu([*CLEAN, CLEAN[-1]], data=DATA) == 65.68
    )
    assert read([*rows, *rows[:3]]) == read(rows)


def test_a_log_is_read_by_a_dotted_path_that_the_refusal_gives():
    with refusal(r"output\.completion"):
        compare(CASES / "inspect_log.json", data=DATA)
    path = {"prediction": "output.completion"}
    assert bleu(CASES / "inspect_log.json", data=DATA, columns=path) == 65.68
    with refusal(r"response\.body\.choices\.0\.message\.content"):
        compare(CASES / "batch_api.jsonl", data=DATA)


def test_a_failed_request_is_named_and_can_be_left_out():
    columns = {"story_id": "custom_id", "prediction": "result.message.content.0.text"}
    options = {"data": DATA, "columns": columns}
    with refusal("line 3.*overloaded_error.*failed.*allow_partial"):
        compare(CASES / "batch_one_failed.jsonl", **options)
    assert bleu(CASES / "batch_one_failed.jsonl", allow_partial=True, **options) == 63.17


@pytest.mark.parametrize("missing", [2, 10])
def test_a_missing_line_is_refused_even_near_the_end(missing, rows, data):
    endings = [row["prediction"] for row in rows]
    del endings[missing]
    with refusal(rf"s\[{missing}\]: from here.* 1 after"):
        compare(endings, data=data, common=True)


def test_a_header_line_is_refused(rows, data, tmp_path):
    (tmp_path / "p.txt").write_text("\n".join(["My results", *(r["prediction"] for r in rows[:8])]))
    with refusal("1 before"):
        compare(tmp_path / "p.txt", data=data, limit=8)


def test_a_system_that_always_says_the_same_is_scored(rows, data):
    assert bleu(["She went home and had a good long sleep."] * len(rows), data=data) < 5


def test_series_are_matched_by_label():
    series = {"predictions": pandas.Series(ENDINGS), "references": pandas.Series(REFERENCES)[::-1]}
    assert round(entscore.load("bleu").compute(**series)["bleu"], 2) == bleu(series) == 65.68
    by_id = pandas.DataFrame(CLEAN).set_index("story_id")["prediction"][::-1]
    assert bleu(by_id, data=DATA) == 65.68
    with refusal("beside plain lists"):
        entscore.load("bleu").compute(**series, contexts=["It rained."] * 4)


def test_transposed_references_are_refused():
    lists = as_lists(read_lines(CASES / "three_stories.jsonl"))
    lists["references"] = list(zip(*lists["references"], strict=True))
    with refusal("transposed"):
        entscore.load("bleu").compute(**lists)


@pytest.mark.parametrize("form", ["<pad> {} </s>", "<think> What changes? </think> {}"])
def test_wrapping_in_rows_marked_ok_is_stripped(form):
    rows = [{**row, "prediction": form.format(row["prediction"]), "status": "ok"} for row in CLEAN]
    assert bleu(rows, data=DATA) == 65.68


def test_refused_and_cut_off_rows_are_counted_beside_the_scores(save, cli):
    rows = [{**row, "status": "ok"} for row in CLEAN]
    rows[1].update(prediction="I'm sorry, but I can't help with that.", status="refused")
    result = compare(rows, data=DATA)
    assert round(values(result)["bleu"], 2) == 50.07
    rows[2].update(prediction="She lagged from the", status="cut_off")
    [system] = read(rows, data=DATA)
    assert system.failures == {"refused": 1, "cut_off": 1}
    assert system.predictions[1:3] == ("", "She lagged from the")
    assert "refused" in cli("eval", save(rows), "--data", DATA, "--metrics", "bleu").out


def test_a_script_without_spaces_is_refused_where_words_are_counted():
    said = "\u5979\u56de\u5230\u5bb6\u91cc\u770b\u4e86\u4e00\u672c\u4e66\u3002"
    with refusal("this script has none"):
        entscore.load("bleu").compute(predictions=[said[1:]], references=[said])
    spaced = [" ".join(said)]
    assert entscore.load("bleu").compute(predictions=spaced, references=spaced)["bleu"] > 99
    assert read([{"prediction": said, "references": said}], counts_words=False)


def seeds_with_samples(rows, seeds=3, samples=5):
    return [
        {**row, "prediction": f"{row['prediction']} Day {seed}{n}.", "seed": seed, "sample": n}
        for seed in range(seeds)
        for n in range(samples)
        for row in rows
    ]


@pytest.mark.parametrize("fields", [("story_id", "prediction"), ("prediction",), None])
def test_samples_are_averaged_within_their_seed(fields, rows, data):
    table = seeds_with_samples(only(rows, *fields) if fields else rows)
    runs = read(table, data=data)
    assert [(run.run, len(run.samples[0])) for run in runs] == [("0", 5), ("1", 5), ("2", 5)]
    assert runs[1].samples[0][4] == f"{rows[0]['prediction']} Day 14."
    assert runs[1].stories == read(rows)[0].stories
    files = [without([row for row in table if row["seed"] == n], "seed") for n in range(3)]
    assert [run.samples for run in read(*files, data=data)] == [run.samples for run in runs]


@pytest.mark.parametrize("lost", [1, 12])
def test_an_incomplete_seed_is_refused(lost, rows):
    with refusal("the run 2 has"):
        read(seeds_with_samples(rows)[:-lost])


def test_seeds_that_each_lack_other_stories_are_refused(rows):
    table = seeds_with_samples(rows, samples=1)
    with refusal("not on the same stories"):
        compare([row for n, row in enumerate(table) if n % 3 != row["seed"]])


def test_one_run_given_twice_is_refused(rows):
    with refusal("the runs 1 and 2 have the same endings"):
        compare([rows, rows[::-1]])


def test_runs_that_give_the_same_endings_to_other_stories_are_two():
    endings = ["She left.", "He left."]
    assert len(read(endings * 2, endings[::-1] * 2, data=DATA)) == 2


def test_the_reward_pays_nothing_for_no_answer_and_never_raises():
    reward, good = entscore.reward("rouge_l"), ENDINGS[0]
    odd = [
        f"<think>Maybe: {good} But wait",
        [{"role": "assistant", "content": None, "reasoning": good}],
        f"{good}\n\nThis version keeps most of it.",
        None,
        7,
        [],
        [None],
        "\ud83d",
        '{"ending": "\\ud83d"}',
        "[" * 5000,
        f"&#{'9' * 5000};",
        f"{{0x{'f' * 5000}: 1}}",
        f"[{'9' * 400}+1j]",
    ]
    assert reward(odd, references=REFERENCES[:1] * len(odd)) == [0] * len(odd)


@pytest.mark.parametrize("mark", [{"type": "reasoning"}, {"thought": True}])
def test_a_part_of_a_message_that_is_reasoning_is_not_scored(mark):
    def messages(ending):
        parts = [{**mark, "text": "It stayed cold."}, {"type": "text", "text": ending}]
        return [{"role": "assistant", "content": parts}]

    rows = [{**row, "prediction": messages(row["prediction"])} for row in CLEAN]
    assert bleu(rows, data=DATA) == 65.68


def test_the_reward_cleans_each_completion_alone():
    reward, story = entscore.reward("bleu"), STORIES[0]
    context = f"{story['premise']} {story['counterfactual']}"
    completions = [
        f"<think>Hm.</think>**{ENDINGS[0]}**",
        f"{context} {ENDINGS[0]}",
        *ENDINGS[:1] * 40,
    ]
    paid = reward(completions, references=REFERENCES[:1] * 42, context=[context] * 42)
    assert paid == pytest.approx([0.783] * 42, abs=5e-4)


def test_the_reward_and_the_metric_pickle_before_and_after_use():
    pickle.dumps([entscore.reward(), entscore.load()])
    reward, metric = entscore.reward("bleu"), entscore.load("bleu")
    paid = reward(ENDINGS, references=REFERENCES)
    assert paid == pytest.approx([0.783, 0.613, 0.724, 0.476], abs=5e-4)
    assert pickle.loads(pickle.dumps(reward))(ENDINGS, references=REFERENCES) == paid
    metric.add_batch(predictions=ENDINGS, references=REFERENCES)
    assert round(pickle.loads(pickle.dumps(metric)).compute()["bleu"], 2) == 65.68


def test_candidates_are_cleaned_before_one_is_chosen():
    candidates = [["<think>No.</think>She left.", "Ending: She left.", "He stayed."]]
    assert entscore.mbr(candidates, utility="exact") == ["She left."]


def test_slices_by_a_column_of_the_rows_or_of_the_data(rows):
    marked = [{**row, "Genre": "ab"[n % 2]} for n, row in enumerate(rows)]
    ids = only(rows, "story_id", "prediction")
    for table, data in [
        (marked, None),
        (ids, marked),
        (rows, marked),
        (only(marked, "prediction", "Genre"), rows),
    ]:
        slices = compare(table, data=data, slice_by="genre")["systems"][0]["slices"]
        assert round(slices["b"]["scores"]["bleu"]["value"], 2) == bleu(rows[1::2])
    with refusal("neither the rows nor"):
        compare(rows, data=rows, slice_by="genre")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("codex.json", 66.54),
        ("t5-base_w1.jsonl", 86.22),
        ("t5-large_w20.csv", 55.63),
        ("gpt2-medium_first1800.txt", 1.02),
        ("delorean_first66.jsonl", 18.79),
    ],
)
def test_published_outputs_need_no_option(name, expected):
    data = outside_data("timetravel/test_data.json")
    assert bleu(outside_data(f"outputs/{name}"), data=data, allow_partial=True) == expected


@pytest.mark.slow
def test_cleaning_leaves_the_test_set_and_the_boards_entries_scorable():
    data = outside_data("timetravel/test_data.json")
    entries = (ROOT / "leaderboard" / "entries").glob("*.json")
    for path in (path for path in entries if json.loads(path.read_text()).get("patches")):
        assert read(path, data=data)[0].stories == read(path, data=data, clean=False)[0].stories
