"""The options that decide what is measured and how it is run."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any

from entscore.errors import InputError
from entscore.support.spelling import option
from entscore.support.text import quoted

CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 2048, 8192
# int8 waits on memory more than on arithmetic, so smaller batches are faster.
INT8_BATCH_TOKENS = 1024
PRECISIONS = ("fp32", "bf16", "fp16", "int8")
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
    batch_tokens: int | None = None
    cache: bool = True

    def __post_init__(self) -> None:
        check_choice(option("precision"), self.precision, PRECISIONS)
        check_choice(
            option("bertscore_references"), self.bertscore_references or "mean", ("mean", "max")
        )
        if self.batch_tokens is not None:
            check_count(option("batch_tokens"), self.batch_tokens)
        if self.bertscore_layer is not None:
            check_count(option("bertscore_layer"), self.bertscore_layer, 0)
        if self.device is not None and not re.fullmatch(
            r"auto|(cpu|cuda|mps|xpu)(:\d+)?", str(self.device)
        ):
            raise InputError(
                f"{option('device')} must be auto, cpu, cuda, cuda:N or mps, not {self.device}."
            )

    @property
    def float_format(self) -> str:
        """int8 is for the judge alone. Every other model then stays in fp32."""
        return "fp32" if self.precision == "int8" else self.precision

    def batch_budget(self, device_type: str) -> int:
        return self.batch_tokens or (CPU_BATCH_TOKENS if device_type == "cpu" else GPU_BATCH_TOKENS)

    def judge_budget(self, device_type: str) -> int:
        if self.precision == "int8":
            return self.batch_tokens or INT8_BATCH_TOKENS
        return self.batch_budget(device_type)

    def refuse_int8(self) -> None:
        """For a run that loads no judge."""
        if self.precision == "int8":
            raise InputError(
                f"{option('precision', 'int8')} applies to the judge's model, and this run loads "
                "none. Other models take fp32, bf16 or fp16."
            )

    def refuse_unused(
        self, used: Collection[str], readers: Callable[[str], list[str]] = lambda name: []
    ) -> None:
        """An option is applied or refused, never ignored. `readers` names what would apply it."""
        harmless = {"cache", *["device"] * (self.device in ("auto", "cpu"))}
        # Release 0.1.0 took this size, its default, in any run.
        harmless.update(["batch_tokens"] * (self.batch_tokens == CPU_BATCH_TOKENS))
        for field in fields(self):
            if getattr(self, field.name) != field.default and field.name not in {*used, *harmless}:
                models = " and ".join(readers(field.name)) or "models"
                raise InputError(
                    f"{option(field.name)} applies to {models}, and this run loads no such model."
                )
