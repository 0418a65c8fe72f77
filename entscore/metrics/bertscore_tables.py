"""The bert-score package's layers and baselines, read without importing it (and so torch).

bertscore_layers.json is a copy of the package's `model2layers` (MIT), which a test holds to it.
"""

import csv
import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from entscore.errors import InputError
from entscore.models.source import ModelSource
from entscore.support.spelling import option

# A saved folder forgets its model's name, so common ones are known by their shape.
_NAME_BY_SHAPE = {
    ("bert", 12, 768, 30522): "bert-base-uncased",
    ("bert", 24, 1024, 30522): "bert-large-uncased",
    ("bert", 12, 768, 119547): "bert-base-multilingual-cased",
    ("roberta", 6, 768, 50265): "distilroberta-base",
    ("roberta", 12, 768, 50265): "roberta-base",
    ("roberta", 24, 1024, 50265): "roberta-large",
    ("xlm-roberta", 12, 768, 250002): "xlm-roberta-base",
    ("xlm-roberta", 24, 1024, 250002): "xlm-roberta-large",
    ("distilbert", 6, 768, 30522): "distilbert-base-uncased",
}
# The families whose scores are those of revision 0.
_AT_FIRST_REVISION = {
    "albert", "bert", "big_bird", "camembert", "deberta-v2", "distilbert", "electra", "gpt2",
    "longformer", "mpnet", "roberta", "squeezebert", "xlm-roberta",
}  # fmt: skip


def method_revision(model: ModelSource) -> int:
    """Part of the cache's keys, where it is not 0. Raise it when a family's scores change.

    Revision 1 has the final norm, no padding or lost tokens, and no leading space but RoBERTa's.
    """
    family = model.config.get("model_type")
    if family not in _AT_FIRST_REVISION:
        return 1
    return int(family != "roberta" and _has_other_byte_pieces(model))


def _has_other_byte_pieces(model: ModelSource) -> bool:
    """Whether it names a byte-level tokenizer that is neither RoBERTa's nor GPT-2's."""
    try:
        kind = json.loads((model.folder / "tokenizer_config.json").read_bytes())["tokenizer_class"]
        if kind not in ("PreTrainedTokenizerFast", "TokenizersBackend"):
            return kind in ("DebertaTokenizer", "DebertaTokenizerFast")
        splitter = json.loads((model.folder / "tokenizer.json").read_bytes())["pre_tokenizer"]
        return splitter["type"] == "ByteLevel"
    except (OSError, ValueError, KeyError, TypeError):
        return False


def default_layer(model: ModelSource) -> int:
    name = _table_name(model)
    if name is None:
        raise InputError(
            f"{model.name}: bert-score lists no layer for it. Give {option('bertscore_layer')}."
        )
    return _layers()[name]


def baseline(model: ModelSource, layer: int) -> float:
    """The F1 of unrelated English sentences."""
    path = _package() / "rescale_baseline" / "en" / f"{_table_name(model)}.tsv"
    if not path.is_file():
        raise InputError(
            f"{model.name}: bert-score has no baseline for it. Drop {option('rescale')}."
        )
    with path.open(encoding="utf-8") as file:
        return next(float(row["F"]) for row in csv.DictReader(file) if int(row["LAYER"]) == layer)


def depth(model: ModelSource) -> int | None:
    keys = ("num_hidden_layers", "n_layers", "n_layer", "num_layers", "encoder_layers")
    return next((model.config[key] for key in keys if key in model.config), None)


def _table_name(model: ModelSource) -> str | None:
    config = model.config
    given = [model.name] if model.revision else [config.get("_name_or_path", ""), model.name]
    names = [name for path in given for name in (path, Path(path).name)]
    if not model.revision:
        names += [name for name in _layers() if Path(name).name == model.folder.name]
        width = config.get("hidden_size", config.get("dim"))
        shape = (config.get("model_type", ""), depth(model), width, config.get("vocab_size"))
        name = next((name for known, name in _NAME_BY_SHAPE.items() if known == shape), "")
        is_nli = "CONTRADICTION" in config.get("label2id", {})
        names.append(f"{name}-mnli" if is_nli else name)
    return next((name for name in names if name in _layers()), None)


def _package() -> Path:
    spec = find_spec("bert_score")
    if spec is None or spec.origin is None:
        raise InputError("BERTScore needs the bert-score package. Install it.")
    return Path(spec.origin).parent


@cache
def _layers() -> dict[str, int]:
    return json.loads(Path(__file__).with_name("bertscore_layers.json").read_bytes())
