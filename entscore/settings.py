"""The options that decide what is measured and how it is run."""

import re
from dataclasses import dataclass, fields
from os import PathLike

from entscore.errors import InputError
from entscore.support.text import quoted

DEFAULT_BATCH_TOKENS = 2048
PRECISIONS = ("fp32", "bf16", "fp16")
_OPTIONS_OF = {
    "entscore": ("judge", "judge_label"),
    "bertscore": ("bertscore_model", "bertscore_layer", "bertscore_references", "idf", "rescale"),
}


def check_choice(option: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{option} must be one of {', '.join(choices)}, not {quoted(value)}.")


def check_count(option: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise InputError(
            f"{option} must be a whole number of at least {least}, not {quoted(value)}."
        )


@dataclass(frozen=True, kw_only=True)
class Settings:
    judge: str | PathLike[str] | None = None
    judge_label: str | int | None = None
    bertscore_model: str | PathLike[str] | None = None
    bertscore_layer: int | None = None
    bertscore_references: str | None = None
    idf: bool = False
    rescale: bool = False
    device: str | None = None
    precision: str = "fp32"
    batch_tokens: int = DEFAULT_BATCH_TOKENS
    cache: bool = True

    def __post_init__(self) -> None:
        check_choice("--precision", self.precision, PRECISIONS)
        check_choice("--bertscore-references", self.bertscore_references or "mean", ("mean", "max"))
        check_count("--batch-tokens", self.batch_tokens)
        if self.bertscore_layer is not None:
            check_count("--bertscore-layer", self.bertscore_layer, 0)
        if self.device is not None and not re.fullmatch(
            r"auto|(cpu|cuda|mps|xpu)(:\d+)?", str(self.device)
        ):
            raise InputError(f"--device must be auto, cpu, cuda, cuda:N or mps, not {self.device}.")

    def refuse_unused(self, measures: set[str]) -> None:
        """An option is applied or refused, never ignored."""
        owners = {option: {owner} for owner, options in _OPTIONS_OF.items() for option in options}
        owners["precision"] = owners["batch_tokens"] = set(_OPTIONS_OF)
        if self.device not in ("auto", "cpu"):
            owners["device"] = set(_OPTIONS_OF)
        for field in fields(self):
            is_set = getattr(self, field.name) != field.default
            if is_set and field.name in owners and not owners[field.name] & measures:
                raise InputError(
                    f"--{field.name.replace('_', '-')} applies to "
                    f"{' and '.join(sorted(owners[field.name]))}, which this run does not compute."
                )
