"""Ten times the stories: BLEU for real, and the neural metrics on tiny random models."""

from collections.abc import Iterator
from pathlib import Path

import transformers

from benchmarks.common import Result, copies_of, empty_cache, run_measured, stories, write_system
from entscore.models.loading import load_tokenizer
from entscore.models.source import find_model


def _tiny_model(folder: Path) -> Path:
    tokenizer = load_tokenizer(find_model("bert-base-uncased"))
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.BertConfig(**shape, intermediate_size=16, id2label={0: "no", 1: "yes"})
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def scaling() -> Iterator[Result]:
    runs = []
    for copies in (1, 10):
        some = copies_of(stories(), copies)
        with empty_cache() as folder:
            model, path = _tiny_model(folder / "model"), write_system(folder / "preds.jsonl", some)
            models = ["--judge", model, "--bertscore-model", model, "--bertscore-layer", 1]
            runs.append(run_measured("eval", path, *models))
    (short, small), (long, large) = runs
    yield Result(
        "Time, for ten times the stories",
        f"{long / short:.1f}x",
        "10x",
        f"{long:.0f} and {short:.0f} s",
    )
    yield Result(
        "Memory, for ten times the stories",
        f"{large / small - 1:+.0%}",
        "+25%",
        f"{large / 1e6:.0f} and {small / 1e6:.0f} MB",
    )
