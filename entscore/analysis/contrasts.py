"""How often a judge prefers a good ending of whatif to one with a planted fault."""

import json

import numpy as np

from entscore.analysis.labelled_audit import ALL, Agreement
from entscore.io.data import WHATIF, WHATIF_FILE, read_stories
from entscore.judge.verdict import Judge
from entscore.scoring.comparison import Resampling
from entscore.stats.classification import share_interval
from entscore.stories import Case
from entscore.support.notes import Notes

_ENDINGS = ("reference", "wordy", "leftover", "new_error", "needless_edit")
# Each column's good ending, and the faulty ones that it is set against.
_CONTRASTS = {
    "leftover": ("reference", ["leftover"]),
    "new_error": ("reference", ["new_error"]),
    "needless_edit": ("reference", ["needless_edit"]),
    "wordy": ("wordy", ["leftover", "new_error"]),
}


def score_contrasts(
    judge: Judge, limit: int | None, options: Resampling, notes: Notes
) -> dict[str, Agreement]:
    """By kind of story, in per cent. A tie counts half."""
    stories = read_stories(WHATIF, notes)[:limit]
    rows = list(map(json.loads, WHATIF_FILE.read_bytes().splitlines()))[:limit]
    cases = [
        Case(story, story.references[0] if name == "reference" else row["contrasts"][name])
        for name in _ENDINGS
        for story, row in zip(stories, rows, strict=True)
    ]
    fits = np.array([verdict.fit for verdict in judge.judge(cases, notes)])
    scores = dict(zip(_ENDINGS, fits.reshape(len(_ENDINGS), -1), strict=True))
    wins = {
        name: np.mean([np.sign(scores[good] - scores[bad]) + 1 for bad in faulty], axis=0) / 2
        for name, (good, faulty) in _CONTRASTS.items()
    }
    kinds = np.array([row["kind"] for row in rows])
    parts = {ALL: np.ones(len(rows), bool)} | {k: kinds == k for k in sorted(set(kinds.tolist()))}
    return {
        kind: Agreement(
            int(part.sum()),
            {n: share_interval(w[part], options.resamples, options.seed) for n, w in wins.items()},
        )
        for kind, part in parts.items()
    }
