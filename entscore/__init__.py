"""Reproducible evaluation of counterfactual story rewriting.

The names in `__all__` are the public API. Every submodule is private and may change.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from entscore._version import __version__
from entscore.errors import EntScoreWarning, InputError

# The rest is imported inside each function, so that the command starts fast.
if TYPE_CHECKING:
    from entscore.integrations.evaluator import Evaluator
    from entscore.metrics import Choice, Wanted

__all__ = [
    "EntScoreWarning",
    "InputError",
    "__version__",
    "compare",
    "correlate",
    "evaluate_module",
    "load",
    "load_data",
    "mbr",
    "reward",
]


def load(
    metrics: "Choice" = None,
    *,
    clean: bool = True,
    extract: str | None = None,
    force: bool = False,
    numbers_only: bool = False,
    **settings: Any,
) -> "Evaluator":
    """An object with `add_batch` and `compute`, for the default metrics or the given ones.

    A metric is a name or a function. With `numbers_only`, `compute` returns the scores alone.

    `settings` are as on the command line: judge, judge_label, judge_lm, rubric, judge_width,
    api_base, request_fields, retries, timeout, bertscore_model, bertscore_layer,
    bertscore_references, bartscore_model, idf, rescale, device, precision, batch_tokens and cache.
    """
    from entscore.checks.reading import Reading
    from entscore.integrations.evaluator import Evaluator
    from entscore.settings import Settings

    reading = Reading(clean=clean, extract=extract, force=force)
    return Evaluator(metrics, reading, numbers_only, Settings(**settings))


def load_data(name: Any = "test") -> Any:
    """The stories of "train", "dev", "test", "whatif" or a file, as a `datasets.Dataset`."""
    from entscore.io import data

    return data.load_data(name)


def evaluate_module() -> str:
    """The path to give to `evaluate.load`."""
    return str(Path(__file__).parent / "integrations" / "entscore_metric" / "entscore_metric.py")


def compare(
    systems: Mapping[str, Any],
    *,
    data: Any = None,
    metrics: "Choice" = None,
    scores: str | Sequence[str] = (),
    limit: int | None = None,
    allow_partial: bool = False,
    common: bool = False,
    clean: bool = True,
    extract: str | None = None,
    force: bool = False,
    columns: Mapping[str, str] | None = None,
    baselines: bool = False,
    controls: bool = False,
    leave_one_out: bool = False,
    slices: bool = False,
    slice_by: str | None = None,
    test: str = "bootstrap",
    resamples: int = 1000,
    seed: int = 0,
    **settings: Any,
) -> dict[str, Any]:
    """What `entscore eval --format json` prints, with the rows of `--per-story` as `per_story`.

    `systems` maps each name to a path, a list of rows or of endings, a DataFrame or a Dataset,
    or to a list of those, which are runs of one system.
    `data` is "test", "dev", "whatif" or any of those. `settings` are those of `load`.
    """
    from entscore.checks.reading import Reading, read_systems
    from entscore.checks.references import counts_words
    from entscore.scoring.comparison import Resampling
    from entscore.scoring.protocol import Protocol, evaluate
    from entscore.scoring.scorer import Scorer
    from entscore.settings import Settings
    from entscore.support.notes import Notes

    if not isinstance(systems, Mapping) or not systems:
        raise InputError('systems must map names to predictions, as in {"mine": "preds.jsonl"}.')
    own = (scores,) if isinstance(scores, str) else tuple(scores)
    notes, scorer = Notes(), Scorer(metrics, Settings(**settings), columns=own)
    splits = counts_words(scorer.metrics)
    reading = Reading(
        data, limit, allow_partial, clean, columns, common, own, extract, force, slice_by, splits
    )
    resampling = Resampling(resamples, seed, test)
    protocol = Protocol(
        baselines, leave_one_out, slices, reading.signature, resampling, controls, slice_by
    )
    read = read_systems([(str(name), source) for name, source in systems.items()], reading, notes)
    evaluation = evaluate(read, scorer, protocol, notes)
    return {**evaluation.as_json(), "per_story": evaluation.per_story()}


def correlate(
    judgments: Any,
    *,
    aspect: str,
    data: Any = None,
    metrics: "Choice" = None,
    level: str = "item",
    combine: str | None = None,
    raters: str | Sequence[str] = (),
    scores: Sequence[str] | None = None,
    tie_margin: float | None = None,
    columns: Mapping[str, str] | None = None,
    clean: bool = True,
    extract: str | None = None,
    force: bool = False,
    resamples: int = 1000,
    seed: int = 0,
    **settings: Any,
) -> dict[str, Any]:
    """What `entscore correlate --format json` prints, for a path or a table of judgments."""
    from entscore.analysis import correlation
    from entscore.checks.reading import Reading
    from entscore.io.judgments.read import RatedSet
    from entscore.scoring.comparison import Resampling
    from entscore.scoring.scorer import Scorer
    from entscore.settings import Settings
    from entscore.support.notes import Notes

    rated = RatedSet(judgments, aspect, raters, scores)
    reading = Reading(data, clean=clean, columns=columns, extract=extract, force=force)
    study = correlation.Study(level, combine, tie_margin, Resampling(resamples, seed))
    scorer = Scorer(metrics, Settings(**settings))
    return correlation.correlate(rated, reading, scorer, study, Notes()).result


def mbr(
    candidates: Iterable[Iterable[str]],
    *,
    utility: "Wanted" = "bleu",
    logprobs: Iterable[Iterable[float]] | None = None,
    contexts: Iterable[str] | None = None,
    original_endings: Iterable[str] | None = None,
    initials: Iterable[str] | None = None,
    by_sentence: bool = False,
    clean: bool = True,
    extract: str | None = None,
    force: bool = False,
    **settings: Any,
) -> list[str]:
    """For each story's candidates, the one of minimum Bayes risk. Any metric can be the utility."""
    from entscore.checks.reading import Reading, read_pools
    from entscore.settings import Settings
    from entscore.support.notes import Notes
    from entscore.systems.mbr import Selector

    notes = Notes()
    selector = Selector(utility, Settings(**settings), notes)
    given = {
        "candidates": candidates,
        "logprobs": logprobs,
        "context": contexts,
        "original_ending": original_endings,
        "initial": initials,
    }
    table = {name: values for name, values in given.items() if values is not None}
    reading = Reading(clean=clean, extract=extract, force=force)
    rows = read_pools(table, reading, notes, need_context=False)
    return selector.select(rows, by_sentence)


def reward(
    metric: "Wanted" = "minimal_fit",
    *,
    clean: bool = True,
    extract: str | None = None,
    force: bool = False,
    **settings: Any,
) -> Callable[..., list[float]]:
    """A reward function for TRL: (completions, **columns) to a number from 0 to 1 for each.

    A completion with no bare ending earns 0. With `force`, one that has any text is scored.

    `settings` are those of `load`, but the judge defaults to reader-fast and the cache to off.
    """
    from entscore.checks.reading import Reading
    from entscore.integrations.trl import Reward

    return Reward(metric, Reading(clean=clean, extract=extract, force=force), settings)
