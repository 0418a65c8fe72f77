"""A human study, from predictions to sheets and from returned sheets to the report."""

import csv
import io
import json
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import openpyxl
import pytest
from flags import overriding
from helpers import without
from sacrebleu import sentence_bleu
from scipy import stats
from statsmodels.stats import inter_rater

import entscore
from entscore.analysis.study_plan import StudyPlan, plan_study
from entscore.checks.reading import Reading, read_systems
from entscore.errors import InputError
from entscore.report import study_sheets
from entscore.stats.means import sign_flip_p
from entscore.support.notes import Notes

# Nearly every test writes and reads several workbooks.
pytestmark = pytest.mark.slow

SYSTEMS = {"zeta": "prediction", "paster": "premise", "echoer": "initial"}
COHERENCE = "coherence (0 to 3)"


def table_of(path):
    header, *rows = openpyxl.load_workbook(path)["Items"].values
    return [dict(zip(header, row, strict=True)) for row in rows]


def save_csv(path, table, delimiter=",", encoding="utf-8"):
    with path.open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, list(table[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(table)


@pytest.fixture
def study(cli, rows, save, tmp_path):
    """Three systems on twelve stories. Raters are simulated, and know an ending by its text."""
    folder = tmp_path / "study"
    origin = {row[f]: (name, n) for n, row in enumerate(rows) for name, f in SYSTEMS.items()}
    assert len(origin) == 36
    files = [
        f"{name}={save([{**row, 'prediction': row[field]} for row in rows], f'{field}.jsonl')}"
        for name, field in SYSTEMS.items()
    ]
    # By system, story and rater.
    noise = np.random.default_rng(0).integers(0, 2, (3, 12, 3))
    truth = dict(zip(SYSTEMS, noise + np.array([2, 0, 0])[:, None, None], strict=True))

    def sheets(*flags, output=folder, stories=12):
        sizes = ["--stories", stories, "--raters", 3]
        return cli("study", "sheets", *files, "--output", output, *overriding(sizes, flags))

    def rating(text, rater):
        system, story = origin[text]
        return int(truth[system][story, rater])

    def answer(row, rater):
        if "New ending" in row:
            return rating(row["New ending"], rater)
        gap = rating(row["Ending A"], rater) - rating(row["Ending B"], rater)
        return "A" if gap > 0 else "B" if gap < 0 else "both"

    def fill():
        for rater in range(3):
            path = folder / f"rater-{rater + 1}.xlsx"
            book = openpyxl.load_workbook(path)
            for number, row in enumerate(table_of(path), 2):
                for column, name in enumerate(row, 1):
                    if name.startswith("coherence"):
                        book["Items"].cell(number, column, answer(row, rater))
            book.save(path)

    def report(*flags, form="json"):
        usual = ["--metrics", "bleu", "--resamples", 200, "--format", form]
        return cli("study", "report", folder, *overriding(usual, flags))

    return SimpleNamespace(
        folder=folder, origin=origin, truth=truth, sheets=sheets, fill=fill, report=report
    )


@pytest.fixture
def filled(study):
    assert study.sheets("--aspect", "coherence").code == 0
    study.fill()
    return study


def test_sheets_are_blind_shuffled_and_explained(study):
    assert study.sheets(stories=8).code == 0
    paths = sorted(study.folder.glob("*.xlsx"))
    orders = [[study.origin[row["New ending"]] for row in table_of(path)] for path in paths]
    assert len({tuple(order) for order in orders}) == 3
    assert len({frozenset(order) for order in orders}) == 1
    assert Counter(system for system, _ in orders[0]) == dict.fromkeys(SYSTEMS, 8)
    assert len({row["Item"] for path in paths for row in table_of(path)}) == 72
    text = str([list(sheet.values) for sheet in openpyxl.load_workbook(paths[0])])
    assert not any(name in text for name in SYSTEMS)
    assert "minimal edits (0 to 3): How closely" in text
    assert json.loads((study.folder / "key.json").read_text())["format"] == 1


def test_the_seed_decides_the_sample(study, tmp_path):
    keys = []
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        study.sheets("--seed", seed, output=tmp_path / name, stories=4)
        keys.append(json.loads((tmp_path / name / "key.json").read_text()))
    assert keys[0] == keys[1]
    assert keys[0]["stories"] != keys[2]["stories"]


def test_stories_stay_text(cli, rows, save, tmp_path):
    texts = ["=1+1", "#N/A", "+1 for her.", "0012", "A bell\x07 rang.", "..."]
    table = [{**row, "prediction": text} for row, text in zip(rows, texts, strict=False)]
    flags = ["--stories", 6, "--raters", 1, "--no-clean", "--output", tmp_path / "s"]
    cli("study", "sheets", save(table), *flags)
    sheet = openpyxl.load_workbook(tmp_path / "s" / "rater-1.xlsx")["Items"]
    expected = [*texts[:4], r"A bell\x07 rang.", "(no ending)"]
    assert {(c.value, c.data_type) for c in sheet["F"][1:]} == {(text, "s") for text in expected}


def test_no_sheet_or_key_is_ever_replaced(filled):
    before = {path: path.read_bytes() for path in filled.folder.iterdir()}
    assert filled.sheets("--seed", 1).is_refusal("already holds a study")
    assert {path: path.read_bytes() for path in filled.folder.iterdir()} == before
    (filled.folder / "key.json").unlink()
    assert filled.sheets().is_refusal("rater-1.xlsx")


def test_a_failed_write_leaves_no_half_of_a_study(study, monkeypatch):
    def write(path, content):
        if path.name == "rater-2.xlsx":
            raise InputError("the disk is full")
        path.write_bytes(content)

    monkeypatch.setattr(study_sheets, "write_bytes", write)
    assert study.sheets().is_refusal("the disk is full")
    assert list(study.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--stories", 13], "share only 12 stories"),
        (["--raters", 0], "--raters must be"),
        (["--aspect", "fluency"], "fluency=QUESTION"),
        (["--aspect", "item=Which?"], "'item' is taken"),
        (["--scale", "5-1"], "lower number to the higher"),
        (["--scale", "1-5", "--design", "pairs"], "--scale is for ratings"),
    ],
)
def test_a_plan_that_cannot_work_is_refused(flags, words, study):
    assert study.sheets(*flags).is_refusal(words)
    assert not study.folder.exists()


def test_own_aspects_and_scale(study):
    study.sheets("--aspect", "fluency=Is it good English?", "--scale", "1-5", stories=2)
    path = study.folder / "rater-1.xlsx"
    assert "Is it good English?" in str(list(openpyxl.load_workbook(path)["Instructions"].values))
    save_csv(study.folder / "back.csv", [row | {"fluency (1 to 5)": 5} for row in table_of(path)])
    assert study.report().json["aspects"]["fluency"]["mean_ratings"]["zeta"]["value"] == 5


def test_raters_see_the_first_run_on_the_stories_that_all_systems_have(rows):
    notes = Notes()
    first, other = read_systems(
        [("a", rows), ("b", without(rows[:5], "references"))], Reading(), notes
    )
    again = replace(first, predictions=first.predictions[::-1])
    key = plan_study([first, again, other], StudyPlan(5, 1), notes)
    assert {s.endings["a"] for s in key.stories} == {row["prediction"] for row in rows[:5]}
    assert notes.messages[-2:] == [
        "a has several runs. Raters see only the first.",
        "Only 5 of 12 stories have every system's ending.",
    ]


def test_the_report_on_ratings(filled, rows):
    figures, truth = filled.report("--resamples", 1000).json["aspects"]["coherence"], filled.truth
    for system, cell in figures["mean_ratings"].items():
        assert cell["low"] < cell["value"] == pytest.approx(truth[system].mean())
        assert cell["value"] < cell["high"]
    assert [(pair["first"], pair["second"]) for pair in figures["differences"]] == [
        ("zeta", "paster"),
        ("zeta", "echoer"),
        ("paster", "echoer"),
    ]
    for pair in figures["differences"]:
        gaps = (truth[pair["first"]] - truth[pair["second"]]).mean(1)
        exact = stats.permutation_test([gaps], np.mean, permutation_type="samples").pvalue
        assert pair["value"] == pytest.approx(gaps.mean())
        assert pair["p_uncorrected"] == pytest.approx(exact, abs=0.04)
    best = min(figures["differences"], key=lambda pair: pair["p_uncorrected"])
    assert best["p"] == pytest.approx(3 * best["p_uncorrected"])
    kappa, counts = figures["agreement"]["fleiss_kappa"], np.vstack(list(truth.values()))
    expected = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(counts)[0])
    assert kappa["low"] < kappa["value"] == pytest.approx(expected)
    assert kappa["value"] < kappa["high"]
    items = [
        row | {"prediction": row[field], "ratings": {"coherence": truth[system][n].tolist()}}
        for n, row in enumerate(rows)
        for system, field in SYSTEMS.items()
    ]
    direct = entscore.correlate(items, aspect="coherence", metrics="bleu", resamples=100)
    for kind, cell in direct["metrics"]["bleu"].items():
        assert figures["metrics"]["bleu"][kind]["value"] == pytest.approx(cell["value"])


@pytest.mark.parametrize(("design", "count"), [("pairs", 2), ("all-pairs", 3)])
def test_the_report_on_pairs(design, count, study):
    study.sheets("--design", design)
    sides = [study.origin[row["Ending A"]][0] for row in table_of(study.folder / "rater-1.xlsx")]
    assert (len(sides), sides.count("zeta")) == (12 * count, 12)
    study.fill()
    result = study.report().json
    assert "Left out the aspect minimal_edits, on which nobody answered." in result["warnings"]
    figures = result["aspects"]["coherence"]
    assert len(figures["preferences"]) == count
    decided = 0
    for pair in figures["preferences"]:
        gaps = study.truth[pair["first"]] - study.truth[pair["second"]]
        wins, losses = ((gaps > 0).sum(1) >= 2).sum(), ((gaps < 0).sum(1) >= 2).sum()
        rates = [pair[outcome]["value"] for outcome in ("win", "tie", "loss")]
        assert rates == pytest.approx(np.array([wins, 12 - wins - losses, losses]) * 100 / 12)
        assert (pair["p"] < 0.05) == (pair["first"] == "zeta")
        votes = 100 * np.sign(gaps).mean(0)
        assert list(pair["by_rater"].values()) == pytest.approx(votes)
        decided += wins + losses
    assert figures["metrics"]["bleu"]["accuracy"]["pairs"] == decided
    assert "100.0 [7" in study.report(form="table").out
    assert "coherence,win,zeta,paster,100.0," in study.report(form="csv").out


@pytest.mark.parametrize(
    ("delimiter", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")]
)
def test_sheets_sorted_renamed_and_saved_as_csv(delimiter, encoding, study):
    study.sheets("--aspect", "coherence")
    blank = (study.folder / "rater-1.xlsx").read_bytes()
    study.fill()
    expected = study.report().json["aspects"]
    (study.folder / "back").mkdir()
    for rater, name in ((1, "Ann's.csv"), (2, "Bo.csv")):
        table = sorted(table_of(study.folder / f"rater-{rater}.xlsx"), key=lambda r: r["Premise"])
        save_csv(study.folder / "back" / name, table, delimiter, encoding)
    (study.folder / "rater-1.xlsx").write_bytes(blank)
    (study.folder / "~$rater-3.xlsx").write_bytes(b"lock")
    (study.folder / "report.csv").touch()
    assert study.report().json["aspects"] == expected


def test_blank_cells_and_an_absent_rater_are_left_out(filled):
    table = table_of(filled.folder / "rater-1.xlsx")
    for row in table:
        if filled.origin[row["New ending"]] == ("zeta", 0):
            row[COHERENCE] = " "
    for path in filled.folder.glob("*.xlsx"):
        path.unlink()
    save_csv(filled.folder / "rater-1.csv", table)
    result = filled.report().json
    figures = result["aspects"]["coherence"]
    assert figures["mean_ratings"]["zeta"]["value"] == filled.truth["zeta"][1:, 0].mean()
    assert [pair["stories"] for pair in figures["differences"]] == [11, 11, 12]
    assert figures["agreement"]["fleiss_kappa"]["value"] is None
    assert "rater-1: 1 of 36 answers are missing" in result["warnings"][0]
    assert "rater-2: 36 of 36 answers are missing" in result["warnings"][1]
    assert "undefined" in filled.report(form="table").out


@pytest.mark.parametrize("value", [4, -1, 2.5, "good", True])
def test_a_value_off_the_scale_is_refused_with_its_cell(value, filled):
    path = filled.folder / "rater-2.xlsx"
    book = openpyxl.load_workbook(path)
    book["Items"]["G7"] = value
    book.save(path)
    assert filled.report().is_refusal("rater-2.xlsx, row 7", "G7", repr(value), "from 0 to 3")


def test_sheets_that_cannot_be_trusted_are_refused(filled):
    path, table = filled.folder / "back.csv", table_of(filled.folder / "rater-1.xlsx")
    first, second = table[:2]
    faults = [
        (first | {COHERENCE: 3 - first[COHERENCE]}, "differs from that at"),
        (first | {COHERENCE: 9}, f"line 2, column '{COHERENCE}'"),
        (first | {"Item": "bbbbbbb"}, "not in this study's key"),
        (first | {"New ending": second["New ending"]}, "another item's ending"),
        (without([first], COHERENCE)[0], f"no column '{COHERENCE}'"),
    ]
    for row, words in faults:
        save_csv(path, [row])
        assert filled.report().is_refusal("back.csv", words)
    save_csv(path, [first | {"New ending": "A rater's own words."}])
    assert "not the one sent out" in filled.report().json["warnings"][0]
    path.rename(path.with_suffix(".ods"))
    assert filled.report().is_refusal("save it as xlsx or CSV")


def test_a_report_needs_answers_and_a_key_that_it_knows(study):
    assert study.report().is_refusal("key.json")
    study.sheets()
    assert study.report().is_refusal("no sheet here has an answer")
    path = study.folder / "key.json"
    key = json.loads(path.read_text())
    path.write_text(json.dumps(key | {"format": 2}))
    assert study.report().is_refusal("Upgrade entscore")
    path.write_text(json.dumps(key | {"stories": key["stories"][:3]}))
    assert study.report().is_refusal("not there")


def test_every_format_gives_the_means(filled):
    mean = filled.truth["zeta"].mean()
    for form, start in (("table", " "), ("markdown", "| zeta | "), ("latex", "zeta & ")):
        assert f"{start}{mean:.2f} " in filled.report(form=form).out
    record = next(csv.DictReader(io.StringIO(filled.report(form="csv").out)))
    assert (record["figure"], record["of"]) == ("mean_rating", "zeta")
    assert float(record["value"]) == pytest.approx(mean)


@pytest.fixture
def sent_out(cli, rows, save, tmp_path):
    """One rater's sheet for systems that are given as their endings, and a way to return it."""

    def send(systems, *flags, stories=rows):
        files = []
        for name, endings in systems.items():
            table = [row | {"prediction": text} for row, text in zip(stories, endings, strict=True)]
            files.append(f"{name}={save(table, f'{name}.jsonl')}")
        sizes = ["--stories", len(stories), "--raters", 1, "--aspect", "coherence"]
        run = cli("study", "sheets", *files, *sizes, "--output", tmp_path / "s", *flags)
        assert run.code == 0, run.err
        return table_of(tmp_path / "s" / "rater-1.xlsx")

    def report(table):
        save_csv(tmp_path / "s" / "back.csv", table)
        flags = ["--metrics", "bleu", "--resamples", 100, "--format", "json"]
        return cli("study", "report", tmp_path / "s", *flags)

    return send, report


def test_resamples_are_raised_to_what_the_pairs_of_systems_need(sent_out, rows):
    send, report = sent_out
    sheet = send({name: [row["prediction"] for row in rows] for name in "abcd"})
    assert "resamples=120" in report([row | {COHERENCE: 1} for row in sheet]).json["signature"]


def test_raters_see_a_chat_models_endings_without_its_chat(sent_out, rows):
    endings = [row["prediction"] for row in rows]
    sheet = sent_out[0]({"chat": [f"Here is the new ending:\n\n{text}" for text in endings]})
    assert {row["New ending"] for row in sheet} == set(endings)


@pytest.mark.parametrize("name", ["Humans", "crowd"])
def test_a_human_system_of_any_name_is_not_scored_against_itself(name, sent_out, rows):
    send, report = sent_out
    humans, copies = [r["references"][0] for r in rows], [r["original_ending"] for r in rows]
    sheet = send({name: humans, "copy": copies})
    result = report([row | {COHERENCE: 3 * (row["New ending"] in humans)} for row in sheet]).json
    references = [r["references"][1:] for r in rows] + [r["references"] for r in rows]
    bleu = [sentence_bleu(*pair).score for pair in zip(humans + copies, references, strict=True)]
    expected = stats.pearsonr(bleu, np.repeat([3, 0], 12))[0]
    cell = result["aspects"]["coherence"]["metrics"]["bleu"]["pearson"]
    assert cell["value"] == pytest.approx(expected)


@pytest.mark.parametrize("kept", [2, 1])
def test_in_a_pair_neither_ending_is_scored_against_the_human_one(kept, sent_out, rows):
    send, report = sent_out
    humans, copies = [r["references"][0] for r in rows], [r["original_ending"] for r in rows]
    stories = [row | {"references": row["references"][:kept]} for row in rows]
    sheet = send({"human": humans, "copy": copies}, "--design", "pairs", stories=stories)
    votes = [{"coherence (A, B or both)": "A" if r["Ending A"] in humans else "B"} for r in sheet]
    result = report([row | vote for row, vote in zip(sheet, votes, strict=True)]).json
    figures = result["aspects"]["coherence"]
    assert figures["preferences"][0]["win"]["value"] == 100
    if kept == 1:
        assert figures["metrics"] == {}
        return
    ours, theirs = (
        [sentence_bleu(text, r["references"][1:]).score for text, r in zip(own, rows, strict=True)]
        for own in (humans, copies)
    )
    expected = 100 * np.greater(ours, theirs).mean()
    assert figures["metrics"]["bleu"]["accuracy"]["value"] == pytest.approx(expected)
    assert expected < 100


@pytest.mark.parametrize("column", ["New ending", "Premise"])
def test_one_sorted_column_is_noticed_in_any_script(column, sent_out):
    send, report = sent_out
    parts = {"premise": "小明住在{}附近很多年了。", "counterfactual": "那天{}没有下一点儿雨。"}
    stories = [{k: text.format(place) for k, text in parts.items()} for place in "山河湖海"]
    stories = [story | {"references": ["他在外面玩了一整天。"]} for story in stories]
    sheet = send(
        {"mine": [f"他高高兴兴地去看{place}了。" for place in "山河湖海"]}, stories=stories
    )
    sheet = [row | {COHERENCE: n} for n, row in enumerate(sheet)]
    result = report(sheet).json
    assert result["aspects"]["coherence"]["metrics"] == {}
    assert result["warnings"] == ["Left out bleu: this script has no spaces between its words."]
    moved = [row | {column: other[column]} for row, other in zip(sheet, sheet[::-1], strict=True)]
    assert report(moved).is_refusal("only some columns are sorted")


def test_the_report_shows_each_raters_difference_and_speaks_for_them_only(filled):
    gaps = (filled.truth["zeta"] - filled.truth["paster"]).mean(0)
    by_rater = filled.report().json["aspects"]["coherence"]["differences"][0]["by_rater"]
    assert by_rater == pytest.approx({f"rater-{n}": gap for n, gap in enumerate(gaps, 1)})
    text = filled.report(form="markdown").out
    assert f"| zeta | paster | rater-3 | {gaps[2]:+.2f} |" in text
    assert "hold for these raters only" in text


def test_the_judge_is_the_one_named(filled, judge):
    result = filled.report("--metrics", "entscore", "--judge", judge).json
    assert result["aspects"]["coherence"]["metrics"]["entscore"]["pearson"]["value"] is not None


@pytest.mark.parametrize("stories", [1, 2, 3, 5, 6, 10, 30, 100])
def test_the_paired_test_keeps_a_true_null(stories):
    rng, trials = np.random.default_rng(stories), 1000
    ratings = rng.choice(4, (trials, 2, stories, 3), p=[0.1, 0.1, 0.2, 0.6]).mean(-1)
    p_values = [sign_flip_p(a - b, 199, seed) for seed, (a, b) in enumerate(ratings)]
    rejected = np.mean(np.array(p_values) <= 0.05)
    print(f"{stories} stories: rejected {rejected:.1%}")
    assert (0.02 if stories >= 30 else 0) <= rejected <= 0.07
