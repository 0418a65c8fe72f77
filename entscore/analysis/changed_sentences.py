"""A check of sentence verdicts that needs no model's labels: what people chose to change."""

from collections.abc import Sequence

import numpy as np

from entscore.judge.verdict import Verdict
from entscore.scoring.comparison import Resampling
from entscore.stats.arrays import Estimate
from entscore.stats.classification import auc_interval
from entscore.stories import Story
from entscore.support.text import fingerprint, split_sentences


def changed_auc(
    stories: Sequence[Story], copied: Sequence[Verdict], options: Resampling
) -> Estimate | None:
    """How often an original sentence that every reference keeps scores above one that none does.

    `copied` are the verdicts on the original endings. It needs sentences of both kinds.
    """
    rows = []
    for index, (story, verdict) in enumerate(zip(stories, copied, strict=True)):
        references = [set(map(fingerprint, split_sentences(text))) for text in story.references]
        for text, fit in zip(
            split_sentences(story.original_ending), verdict.sentences, strict=False
        ):
            choices = {fingerprint(text) in reference for reference in references}
            if len(choices) == 1:
                rows.append((index, fit, *choices))
    owners, fits, kept = np.array(rows).reshape(-1, 3).T
    if kept.all() or not kept.any():
        return None
    return auc_interval(fits, kept > 0, owners, options.resamples, options.seed)
