"""A human study's returned sheets to its results: systems, agreement, and the metrics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb
from pathlib import Path
from typing import Any

import numpy as np

from entscore.analysis.correlation import Study, item_scores, without_nan
from entscore.analysis.rating_table import RatingTable
from entscore.checks.ratings import with_references
from entscore.checks.references import counts_words, is_unspaced
from entscore.io.judgments.rated_items import Judgment
from entscore.io.judgments.sheets import Returned, read_sheets
from entscore.io.judgments.study_key import KEY_FILE, SheetItem, StudyKey, read_key
from entscore.scoring.comparison import Resampling
from entscore.scoring.scorer import Scorer
from entscore.stats.arrays import Floats
from entscore.stats.intervals import Scale
from entscore.stats.means import mean_over_stories, sign_flip_p
from entscore.stats.resampling import holm, resamples_needed
from entscore.stories import Story
from entscore.support.notes import Notes

SCHEMA = 1
OUTCOMES = {"win": 1, "tie": 0, "loss": -1}
# Each rater's answer to each item. A pair's systems are in the key's order, and 1 is the first.
Answers = dict[SheetItem, dict[str, float]]


@dataclass(frozen=True)
class StudyResults:
    """The JSON result, and the metrics' titles."""

    result: dict[str, Any]
    titles: dict[str, str]


def analyse_study(folder: Path, scorer: Scorer, study: Study, notes: Notes) -> StudyResults:
    key = read_key(folder)
    is_paired = key.design == "pairs"
    study.refuse_unused(is_paired)
    returned = read_sheets(folder, key, notes)
    items = _items(key, folder / KEY_FILE, notes)
    scored = {item: judgment for item, judgment in items.items() if judgment.is_scored}
    stories = tuple(judgment.story for judgment in scored.values())
    metrics = _metrics(stories, scorer, notes)
    # With fewer, no difference could be significant after Holm's correction.
    needed = resamples_needed(comb(len(key.systems), 2))
    options = replace(study.resampling, resamples=max(study.resampling.resamples, needed))
    study = replace(study, resampling=options)
    described = study.describe(is_paired, design=key.design)
    described["test"] = {"paired": "sign-flip", "correction": "holm"}
    signature = scorer.signature(stories, metrics, described)
    # All items are scored at once, whichever aspects they were rated on.
    scores = item_scores(list(scored.values()), scorer, metrics, notes) if metrics else {}
    aspects = {}
    for aspect, question in key.aspects.items():
        answers = _answers(key, returned, aspect)
        rated = {i: replace(j, ratings=answers[i]) for i, j in items.items() if i in answers}
        if not rated:
            notes.add(f"Left out the aspect {aspect}, on which nobody answered.")
            continue
        table = RatingTable(list(rated.values()), study.combination(is_paired))
        aspects[aspect] = {
            "question": question,
            "items": len(rated),
            "stories": table.story_count,
            "answers": sum(map(len, answers.values())),
            **_system_figures(key, rated, table, options),
            "agreement": table.agreement(options),
            "metrics": {},
        }
        if scores and (both := [rated[item] for item in scored if item in rated]):
            own = {name: each[[item in rated for item in scored]] for name, each in scores.items()}
            aspects[aspect] |= study.figures(
                own, RatingTable(both, study.combination(is_paired)), scorer
            )
    result = {
        "schema": SCHEMA,
        "signature": str(signature),
        "kind": "preferences" if is_paired else "ratings",
        "scale": key.scale,
        "level": study.level,
        "combine": study.combination(is_paired),
        "systems": key.systems,
        "raters": {r: {"answers": len(s.answers), "files": s.files} for r, s in returned.items()},
        "tests_hold_for": "these raters only",
        "aspects": aspects,
        "warnings": notes.messages,
    }
    return StudyResults(without_nan(result), {name: scorer.titles[name] for name in metrics})


def _metrics(stories: Sequence[Story], scorer: Scorer, notes: Notes) -> list[str]:
    """Those that can be right. The raters' results never wait on a metric."""
    metrics = scorer.computable(stories, notes, insist=False)
    by_word = [name for name in metrics if counts_words([name])]
    if by_word and is_unspaced([story.context for story in stories]):
        notes.add(f"Left out {', '.join(by_word)}: this script has no spaces between its words.")
        return [name for name in metrics if name not in by_word]
    return metrics


def _in_order(item: SheetItem, key: StudyKey) -> SheetItem:
    return SheetItem(story=item.story, systems=tuple(sorted(item.systems, key=key.systems.index)))


def _items(key: StudyKey, path: Path, notes: Notes) -> dict[SheetItem, Judgment]:
    """Every item that was sent out, not yet with its ratings."""
    stories = [story.as_story(f"{path}, stories[{n}]") for n, story in enumerate(key.stories)]
    sent = {_in_order(item, key) for sheet in key.sheets.values() for item in sheet.values()}
    items = sorted(sent, key=lambda item: (item.story, item.systems))
    judgments = [
        Judgment(stories[item.story], " against ".join(item.systems), key.endings(item), {}, {})
        for item in items
    ]
    return dict(zip(items, with_references(judgments, notes), strict=True))


def _answers(key: StudyKey, returned: dict[str, Returned], aspect: str) -> Answers:
    answers: Answers = {}
    for rater, sheet in key.sheets.items():
        for code, shown in sheet.items():
            if (answer := returned[rater].answers.get((aspect, code))) is not None:
                item = _in_order(shown, key)
                answers.setdefault(item, {})[rater] = answer if item == shown else -answer
    return answers


def _system_figures(
    key: StudyKey,
    rated: dict[SheetItem, Judgment],
    table: RatingTable,
    options: Resampling,
) -> dict[str, Any]:
    combined = dict(zip(rated, table.combined, strict=True))
    by_rater = {
        rater: {item: own.ratings[rater] for item, own in rated.items() if rater in own.ratings}
        for rater in key.sheets
    }
    rows, unit = [], 100 if table.is_paired else 1
    for first, second in combinations(key.systems, 2):
        if len(gaps := _gaps(combined, first, second)):
            own = {rater: _gaps(answers, first, second) for rater, answers in by_rater.items()}
            rows.append(
                {
                    "first": first,
                    "second": second,
                    "stories": len(gaps),
                    **_gap_figures(gaps, key, options),
                    "by_rater": {r: unit * float(g.mean()) for r, g in own.items() if len(g)},
                    "p_uncorrected": sign_flip_p(gaps, options.resamples, options.seed),
                }
            )
    for row, p in zip(rows, holm([row["p_uncorrected"] for row in rows]), strict=True):
        row["p"] = p
    if table.is_paired:
        return {"preferences": rows}
    means = table.system_means(options, key.scale)
    return {"mean_ratings": {n: means[n] for n in key.systems if n in means}, "differences": rows}


def _gaps(answers: dict[SheetItem, float], first: str, second: str) -> Floats:
    """For each story: the first system's rating minus the second's, or the vote on the pair."""
    ours, theirs, votes = (
        {item.story: answer for item, answer in answers.items() if item.systems == systems}
        for systems in ((first,), (second,), (first, second))
    )
    return np.array([*votes.values(), *(ours[s] - theirs[s] for s in ours if s in theirs)])


def _gap_figures(gaps: Floats, key: StudyKey, options: Resampling) -> dict[str, Any]:
    def mean(values: Floats, scale: Scale) -> dict[str, float]:
        draws = (options.resamples, options.seed)
        return mean_over_stories(values, np.arange(len(values)), scale, *draws)._asdict()

    if key.scale:
        span = key.scale[1] - key.scale[0]
        return mean(gaps, Scale(-span, span))
    rate = Scale(0, 100, is_rate=True)
    return {name: mean(100.0 * (gaps == vote), rate) for name, vote in OUTCOMES.items()}
