"""What the pages' terms mean, in a line each."""

from collections.abc import Collection, Iterable

from entscore.metrics import BUILT_IN, entailment
from entscore.metrics.base import Metric
from entscore.scoring.controls import CONTROLS

_MEANINGS = {
    "hmean": "The harmonic mean of BLEU and EntScore. It is high only if both are.",
    "entscore": "The mean probability, in per cent, that an ending fits the changed story.",
    "bleu": "Overlap in wording with the human rewrites. Copying the original scores high.",
    "bertscore": "Closeness in meaning to the human rewrites, by a model's word vectors.",
    "rouge_l": "The longest sequence of words that an ending shares with a human rewrite.",
    "bartscore": "How likely BART finds the text, as a log-probability. Nearer 0 is better.",
    "delta_m1": "How much closer an ending is to the human rewrites than to the original, by "
    "BARTScore.",
    "delta_m2": "How much more an ending implies the counterfactual than the human rewrites do.",
    "minimal_fit": "EntScore, lowered for each ending that changes or drops too much.",
    "edit_agreement": "Whether the same words are changed as by the humans. Chance gives 0.",
    "edit_f1": "The overlap of the deleted and inserted words with the humans'.",
    "edit_rate": "Word edits for each 100 words of the original. Neither high nor low is better.",
    "copy_rate": "The per cent of endings that are unchanged. Neither high nor low is better.",
    "leftover_rate": "The per cent of endings that keep something of the original which conflicts "
    "with the changed story. Lower is better.",
    "new_error_rate": "The per cent of endings with a conflict that the system brought in. Lower "
    "is better.",
    "needless_edit_rate": "The per cent of endings that change a sentence which would have "
    "fitted. Lower is better.",
}


def explain_metrics(metrics: Iterable[Metric], judge: str) -> dict[str, str]:
    def explain(metric: Metric) -> str:
        if metric not in BUILT_IN:
            return "The mean of a score that the user supplied."
        meaning = _MEANINGS[metric.name]
        return f"{meaning} Judged by {judge}." if entailment.FIT in metric.measures else meaning

    return {metric.title: explain(metric) for metric in metrics}


def explain_controls(names: Collection[str]) -> dict[str, str]:
    """For the rows of these names."""
    tricks = [f"{name} ({trick.description})" for name, trick in CONTROLS.items() if name in names]
    listed = "; ".join(["the copied ending (the original, unchanged)", *tricks])
    return {"Controls": f"Tricks that a real system should beat: {listed}."}
