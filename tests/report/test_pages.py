"""The report and the leaderboard's page, in headless Chromium."""

import os
import shutil
from itertools import combinations

import pytest
from helpers import ROOT, overlap, read_lines
from playwright.sync_api import Error, sync_playwright

SCRIPT = "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'><!--"
LINES_OF_EACH_WORD = """(span) => [...span.firstChild.data.matchAll(/\\w+/g)].map((word) => {
    const range = document.createRange();
    range.setStart(span.firstChild, word.index);
    range.setEnd(span.firstChild, word.index + word[0].length);
    return range.getClientRects().length;
})"""
BOXES = "(all) => all.map((e) => e.getBBox()).map((b) => [b.x, b.y, b.x + b.width, b.y + b.height])"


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
    return [text.split()[-1] for text in page.locator("article > .note").all_text_contents()]


def test_report(open_page, rows, save, model_flags, cli, tmp_path):
    rows[0]["premise"] += SCRIPT
    rows[1]["prediction"], rows[3]["prediction"] = "", "On and on. " * 100
    other = [{**row, "system": SCRIPT, "prediction": row["references"][0]} for row in rows[::-1]]
    outputs = ["--report", tmp_path / "r.html", "--per-story", tmp_path / "each.jsonl"]
    cli(
        "eval",
        save(rows),
        save(other, "b.jsonl"),
        *model_flags,
        "--baselines",
        "--slices",
        *outputs,
    )
    page, scores = open_page(tmp_path / "r.html"), read_lines(tmp_path / "each.jsonl")
    assert ids(page) == [row["story_id"] for row in rows]
    assert SCRIPT in page.locator("article").first.inner_text()
    assert SCRIPT in page.locator("table").first.inner_text()
    assert page.locator("figure circle").count() == 4
    canoe = page.locator("article").nth(8).locator(".ending")
    assert canoe.locator("ins").all_text_contents() == [rows[8]["counterfactual"]]
    assert canoe.locator("del").count() == 0

    for flag, expected in [("empty", ["marrow"]), ("copied", ["cello"]), ("cut", ["ferry"])]:
        page.select_option("#filter", flag)
        assert ids(page) == expected
    page.select_option("#filter", "")
    page.fill("#search", "DOORSTOP")
    assert ids(page) == ["sourdough"]
    page.fill("#search", "")

    ours, theirs = (
        {row["story_id"]: row["hmean"] for row in scores[at : at + 12]} for at in (0, 12)
    )
    page.select_option("#metric", label="HMean")
    assert ids(page) == sorted(ours, key=lambda key: -round(ours[key], 2))
    page.select_option("#other", "1")
    assert ids(page) == sorted(ours, key=lambda key: -abs(ours[key] - theirs[key]))
    assert page.locator("article").first.locator(".ending").count() == 2

    page.locator("table").first.get_by_role("button", name="Copy rate").click()
    assert page.locator("tbody th").first.inner_text() == "copied ending"


def test_a_report_of_many_stories_shows_them_a_page_at_a_time(open_page, rows, save, cli, tmp_path):
    many = [{**row, "story_id": f"{n}{row['story_id']}"} for n in range(3) for row in rows]
    cli("eval", save(many), "--metrics", "bleu", "--report", tmp_path / "r.html")
    page = open_page(tmp_path / "r.html")
    assert len(ids(page)) == 25
    page.click("#more")
    assert (len(ids(page)), page.locator("#more").is_visible()) == (36, False)


def test_leaderboard(open_page, board, rows):
    board.add(
        rows,
        SCRIPT,
        "--supervision",
        "supervised",
        "--command",
        f'"{SCRIPT}',
        "--link",
        "https://example.org/?a=1&b=2",
    )
    page = open_page(board.folder / "index.html")
    table = page.locator("table").first

    def names():
        return [text.split("\n")[0] for text in table.locator("tbody th:visible").all_inner_texts()]

    assert set(names()) == {SCRIPT, "copied ending", "human endings"}
    table.get_by_role("button", name="Edit rate").click()
    assert names()[-1] == "copied ending"
    table.get_by_role("button", name="Edit rate").click()
    assert names()[0] == "copied ending"
    page.select_option("#filter", "supervised")
    assert names() == [SCRIPT]
    page.select_option("#filter", "")
    page.fill("#search", "HUMAN")
    assert names() == ["human endings"]
    assert "Reported under another judge" in page.locator("h2").all_inner_texts()


def test_the_board_opens_on_its_first_judge_and_breaks_no_word(
    open_page, board, rows, tmp_path, monkeypatch
):
    (tmp_path / "lenient.py").write_text("def kind(predictions): return [0.9] * len(predictions)")
    monkeypatch.chdir(tmp_path)
    board.folder.mkdir()
    (board.folder / "settings.toml").write_text("judges = ['lenient:kind']")
    board.add(rows, "Counterfactual reconstruction with backpropagation")
    page = open_page(board.folder / "index.html")

    def judges():
        return {title.split()[-1] for title in page.locator("section h2:visible").all_inner_texts()}

    assert judges() == {"kind"}
    page.select_option("#judge", label="local")
    assert judges() == {"local"}
    page.set_viewport_size({"width": 375, "height": 700})
    name = page.locator("section:visible th.name span", has_text="Counterfactual").first
    assert name.evaluate(LINES_OF_EACH_WORD) == [1, 1, 1, 1]


@pytest.mark.parametrize("judge", ["xl-v1", "large-v1"])
def test_the_committed_board_is_legible(open_page, judge):
    page = open_page(ROOT / "leaderboard" / "index.html")
    assert page.locator("section h2:visible").first.inner_text().endswith("xl-v1")
    assert page.get_by_text('bridging sentence ("But then things changed."').is_visible()
    page.select_option("#judge", label=judge)
    page.set_viewport_size({"width": 1440, "height": 900})
    sections = page.locator("section:visible").all()
    assert len(sections) == 2
    for section in sections:
        assert section.locator(".scroll").evaluate("(e) => e.scrollWidth - e.clientWidth") == 0
        labels = section.locator("svg g text").evaluate_all(BOXES)
        assert len(labels) == section.locator("tbody tr").count()
        assert not [pair for pair in combinations(labels, 2) if overlap(*pair)]
