"""The options that decide what is measured and how it is run."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any

from entscore.errors import InputError
from entscore.support.spelling import option
from entscore.support.text import quoted

DEFAULT_BATCH_TOKENS = 2048
PRECISIONS = ("fp32", "bf16", "fp16")
MODEL_OPTIONS = ("device", "precision", "batch_tokens")


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {quoted(value)}.")


def check_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {quoted(value)}.")


@dataclass(frozen=True, kw_only=True)
class Settings:
    judge: str | PathLike[str] | Callable[..., Any] | None = None
    judge_label: str | int | None = None
    bertscore_model: str | PathLike[str] | None = None
    bertscore_layer: int | None = None
    bertscore_references: str | None = None
    bartscore_model: str | PathLike[str] | None = None
    idf: bool = False
    rescale: bool = False
    device: str | None = None
    precision: str = "fp32"
    batch_tokens: int = DEFAULT_BATCH_TOKENS
    cache: bool = True

    def __post_init__(self) -> None:
        check_choice(option("precision"), self.precision, PRECISIONS)
        check_choice(
            option("bertscore_references"), self.bertscore_references or "mean", ("mean", "max")
        )
        check_count(option("batch_tokens"), self.batch_tokens)
        if self.bertscore_layer is not None:
            check_count(option("bertscore_layer"), self.bertscore_layer, 0)
        if self.device is not None and not re.fullmatch(
            r"auto|(cpu|cuda|mps|xpu)(:\d+)?", str(self.device)
        ):
            raise InputError(
                f"{option('device')} must be auto, cpu, cuda, cuda:N or mps, not {self.device}."
            )

    def refuse_unused(
        self, used: Collection[str], readers: Callable[[str], list[str]] = lambda name: []
    ) -> None:
        """An option is applied or refused, never ignored. `readers` names what would apply it."""
        harmless = {"cache", *["device"] * (self.device in ("auto", "cpu"))}
        for field in fields(self):
            if getattr(self, field.name) != field.default and field.name not in {*used, *harmless}:
                models = " and ".join(readers(field.name)) or "models"
                raise InputError(
                    f"{option(field.name)} applies to {models}, and this run loads no such model."
                )
