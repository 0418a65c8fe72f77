"""A chat model's files: those of any model, and its chat template and stop tokens."""

from entscore.models.hub import Repository
from entscore.models.source import ModelSource, find_model
from entscore.support.hashing import SHORT, digest_files

_TEMPLATE, _STOP_TOKENS = "chat_template.jinja", "generation_config.json"


def find_chat_model(name: str) -> ModelSource:
    source = find_model(name)
    if source.revision and not ((source.folder / _STOP_TOKENS).exists() and _has_template(source)):
        Repository(source.name, source.revision).download([_TEMPLATE, _STOP_TOKENS])
    return source


def describe_chat_model(source: ModelSource) -> str:
    if source.revision:
        return f"{source.label}@{source.version}"
    extra = [path for name in (_TEMPLATE, _STOP_TOKENS) if (path := source.folder / name).exists()]
    return f"{source.label}@{digest_files([*source.files, *extra])[:SHORT]}"


def _has_template(source: ModelSource) -> bool:
    """Older models keep it in the tokenizer's settings, and an encoder-decoder needs none."""
    if source.config.get("is_encoder_decoder") or (source.folder / _TEMPLATE).exists():
        return True
    settings = source.folder / "tokenizer_config.json"
    return settings.exists() and b'"chat_template"' in settings.read_bytes()
