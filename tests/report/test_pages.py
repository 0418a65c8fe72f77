"""The report and the leaderboard's page, in headless Chromium."""

import os
import shutil
from itertools import combinations, product

import pytest
from helpers import ROOT, overlap, read_lines
from playwright.sync_api import Error, sync_playwright

from entscore.judge.classifier import ClassifierJudge
from entscore.judge.verdict import Verdict
from entscore.metrics import BUILT_IN
from entscore.report.glossary import explain_metrics
from entscore.support.text import split_sentences

pytestmark = pytest.mark.slow
BOARD = ROOT / "leaderboard" / "index.html"
SCRIPT = "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'><!--"
BOXES = """(all) => all.map((e) => e.getBoundingClientRect())
    .map((b) => [b.left, b.top, b.right, b.bottom])"""


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        try:
            chromium = playwright.chromium.launch(
                executable_path=next(filter(None, map(shutil.which, names)), None)
            )
        except Error as error:
            give_up = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
            give_up(f"no Chromium (run `make browser`): {str(error).splitlines()[0]}")
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """Opens a file, and checks afterwards that it was quiet, offline and ran no user's text."""
    page, trouble = browser.new_page(offline=True), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on(
        "request", lambda request: request.is_navigation_request() or trouble.append(request.url)
    )
    yield lambda path: page.goto(path.as_uri()) and page
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert (trouble, page.evaluate("window.ran")) == ([], None)
    page.close()


def ids(page):
    return [
        text.split()[-1] for text in page.locator("article > .note:first-child").all_inner_texts()
    ]


def choose(page, **choices):
    for name, label in choices.items():
        page.select_option(f"[name={name}]", label=label)


def search(page, text):
    page.fill("[name=search]", text)


def names(page, kind=""):
    rows = page.locator(f"section:visible tbody tr{kind}:visible .name")
    return rows.evaluate_all("(all) => all.map((e) => e.dataset.value)")


def title(page):
    return page.locator("section:visible h2").first.inner_text()


def test_every_metric_is_explained():
    meanings = explain_metrics(BUILT_IN, "reader")
    assert len(set(meanings.values())) == len(BUILT_IN)
    assert ["reader" in meanings[name] for name in ("EntScore", "BLEU")] == [True, False]


def test_the_report_filters_sorts_and_compares(open_page, rows, save, model_flags, cli, tmp_path):
    rows[0]["premise"] += SCRIPT
    rows[1]["prediction"], rows[3]["prediction"] = "", "On and on. " * 100
    other = [{**row, "system": SCRIPT, "prediction": row["references"][0]} for row in rows[::-1]]
    outputs = ["--report", tmp_path / "r.html", "--per-story", tmp_path / "each.jsonl"]
    files = [save(rows), save(other, "b.jsonl")]
    assert cli("eval", *files, *model_flags, "--baselines", "--slices", *outputs).code == 0
    page, scores = open_page(tmp_path / "r.html"), read_lines(tmp_path / "each.jsonl")
    assert ids(page) == [row["story_id"] for row in rows]
    assert SCRIPT in page.locator("article").first.inner_text()
    assert SCRIPT in page.locator("table").first.inner_text()
    assert "judged by local" in page.locator(".lead").inner_text()
    assert page.locator("figure .mark").count() == 4
    canoe = page.locator("article").nth(8).locator(".ending")
    assert canoe.locator("ins").all_text_contents() == [rows[8]["counterfactual"]]
    assert canoe.locator("del").count() == 0

    for flag, expected in [("empty", ["marrow"]), ("copied", ["cello"]), ("cut", ["ferry"])]:
        choose(page, filter=flag)
        assert ids(page) == expected
    choose(page, filter="all endings")
    for query, expected in [("DOORSTOP", "sourdough"), ("#4", "ferry"), ("4", "ferry")]:
        search(page, query)
        assert ids(page) == [expected]
    search(page, "")

    ours, theirs = (
        {row["story_id"]: round(row["hmean"], 3) for row in scores[at : at + 12]} for at in (0, 12)
    )
    choose(page, metric="HMean", order="lowest first", other=SCRIPT)
    assert ids(page) == sorted(ours, key=ours.get)
    assert page.locator("article").first.locator(".ending").count() == 2
    choose(page, order=f"where preds loses most to {SCRIPT}")
    losses = sorted(ours, key=lambda key: ours[key] - theirs[key])
    assert ids(page) == losses
    page.goto(BOARD.as_uri())
    page.go_back()
    assert (ids(page), page.input_value("[name=order]")) == (losses, "loses")
    page.go_back()
    assert (ids(page), page.input_value("[name=order]")) == (sorted(ours, key=ours.get), "lowest")

    page.locator("table").first.get_by_role("button", name="Copy rate").click()
    assert page.locator("tbody th").first.inner_text().split("\n") == ["copied ending", "control"]


def test_the_report_marks_faults(open_page, rows, save, reader, cli, tmp_path, monkeypatch):
    kept = [split_sentences(row["original_ending"]) for row in rows]
    for row in rows:
        row["prediction"] = row["original_ending"]
    brought = "Zebras 🦓 juggled quinces."
    rows[2]["prediction"] = f"{kept[2][1]} {brought} {kept[2][2]}"

    def read(self, cases, notes):
        for case in cases:
            fits = [float(s not in (kept[5][1], brought)) for s in split_sentences(case.prediction)]
            yield Verdict(min(fits), tuple(fits), reason=SCRIPT)

    monkeypatch.setattr(ClassifierJudge, "_read", read)
    flags = ["--judge", reader, "--metrics", "entscore,leftover_rate", "--force"]
    assert cli("eval", save(rows), *flags, "--report", tmp_path / "r.html").code == 0
    page = open_page(tmp_path / "r.html")
    assert page.locator(".reason").first.inner_text().endswith(SCRIPT)
    choose(page, filter="any fault")
    assert ids(page) == [rows[2]["story_id"], rows[5]["story_id"]]
    choose(page, filter="leftover")
    assert page.locator("mark.leftover").all_inner_texts() == [kept[5][1]]
    choose(page, filter="new error", view="both")
    assert page.locator("mark.new_error").all_inner_texts() == [brought, brought]
    assert page.locator(".ending .plain").inner_text() == rows[2]["prediction"]


def test_a_report_of_many_stories_shows_them_a_page_at_a_time(open_page, rows, save, cli, tmp_path):
    many = [{**row, "story_id": f"{n}{row['story_id']}"} for n in range(3) for row in rows]
    cli("eval", save(many), "--metrics", "bleu", "--report", tmp_path / "r.html")
    page = open_page(tmp_path / "r.html")
    assert len(ids(page)) == 25
    page.click("#more")
    assert (len(ids(page)), page.locator("#more").is_visible()) == (36, False)


def test_the_board_sorts_switches_judges_and_goes_back(
    open_page, board, rows, tmp_path, monkeypatch
):
    source = "def kind(predictions): return [0.9] * len(predictions)\nkind.version = '1'"
    (tmp_path / "lenient.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    board.folder.mkdir()
    (board.folder / "settings.toml").write_text("judges = ['lenient:kind']")
    board.add(rows, SCRIPT, "--command", f'"{SCRIPT}', "--link", "https://example.org/?a=1&b=2")
    page = open_page(board.folder / "index.html")
    assert title(page) == "All 12 stories, judged by kind"
    assert set(names(page)) == {SCRIPT, "copied ending", "human endings"}
    page.get_by_role("button", name="Edit rate").click()
    assert names(page)[-1] == "copied ending"
    page.get_by_role("button", name="Edit rate").click()
    choose(page, judge="local")
    page.get_by_label("The first 5 stories").check()
    page.goto(BOARD.as_uri())
    for track, judge in [("The first 5", "local"), ("All 12", "local"), ("All 12", "kind")]:
        page.go_back()
        assert title(page) == f"{track} stories, judged by {judge}"
        assert page.input_value("[name=judge]") == judge
        assert page.get_by_label(f"{track} stories").is_checked()
        assert names(page)[0] == "copied ending"


def test_the_boards_filters_look_in_every_track_and_keep_the_controls(open_page):
    page = open_page(BOARD)
    baselines = names(page, ":not(.system)")
    assert (page.locator("table:visible").count(), len(baselines)) == (1, 7)
    choose(page, supervision="unsupervised")
    assert "Recon+CF" in names(page, ".system")
    assert "GPT-2 + SUP" not in names(page)
    assert "Only under “The first 200 stories”" in page.inner_text("#status")
    search(page, "educat")
    assert title(page).startswith("The first 200 stories")
    assert [name[:6] for name in names(page, ".system")] == ["EDUCAT"] * 3
    assert set(names(page, ":not(.system)")) == set(baselines)
    counts = page.locator(".tracks small").all_inner_texts()
    assert [count.split(" of ")[0] for count in counts] == ["0", "3"]
    assert page.locator("svg .label:visible").count() == 10
    assert set(page.locator("tr.system:visible .beats").all_inner_texts()) <= {"yes", "no"}


def test_no_label_of_the_committed_boards_plots_covers_another_or_a_point(open_page):
    page = open_page(BOARD)
    page.locator("section").evaluate_all("(all) => all.forEach((e) => (e.hidden = false))")
    for section in page.locator("section").all():
        assert section.locator(".scrolls").count() == 0
        labels, marks = (
            section.locator(f"svg .{k}").evaluate_all(BOXES) for k in ("label", "mark")
        )
        assert len(labels) == len(marks) == section.locator("tbody tr").count()
        assert not [pair for pair in combinations(labels, 2) if overlap(*pair)]
        assert not [pair for pair in product(labels, marks) if overlap(*pair)]


def test_a_phone_shows_every_figure_and_heading_of_the_board(open_page):
    page = open_page(BOARD)
    page.set_viewport_size({"width": 375, "height": 700})
    section = page.locator("section:visible")
    boxes = section.locator("td b, thead button").evaluate_all(BOXES)
    assert all(0 <= left < right <= 375 for left, _, right, _ in boxes)
    assert not [pair for pair in combinations(boxes, 2) if overlap(*pair)]
    scale = section.locator("svg").evaluate("(svg) => svg.getScreenCTM().a")
    size = section.locator(".label text").first.evaluate("(e) => getComputedStyle(e).fontSize")
    assert scale * float(size.removesuffix("px")) >= 12
    section.locator("figure .scrolls").wait_for()


def test_the_page_and_its_plot_follow_dark_mode(open_page):
    page = open_page(BOARD)
    colours = """() => [getComputedStyle(document.body).backgroundColor,
        getComputedStyle(document.querySelector("svg path")).fill]"""
    assert page.evaluate(colours) == ["rgb(255, 255, 255)"] * 2
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(colours) == ["rgb(20, 24, 29)"] * 2
