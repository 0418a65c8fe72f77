"""The options that several systems take, and how a run's description names a model."""

from entscore.models.source import find_model
from entscore.systems.record import SystemOption

LM = SystemOption("lm", str, "openai-community/gpt2", "The language model.", "DIR|ID")
CANDIDATES = SystemOption(
    "candidates", int, 0, "Also write N candidates a story, for `mbr`.", "N", least=1
)
WIDTH = SystemOption("width", int, 64, "Texts at once.", "N", least=1)


def describe_model(name: str) -> str:
    model = find_model(name)
    return f"{model.label}@{model.version}"
