"""The options that decide what is measured and how it is run."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, fields, replace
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
SERVER_OPTIONS = ("api_base", "request_fields", "retries", "timeout")
LLM_JUDGE = "llm"
LLM_JUDGE_OPTIONS = ("judge_lm", "rubric", "judge_width", *SERVER_OPTIONS)
DEFAULT_METRICS = (
    *("bleu", "bertscore", "entscore", "hmean"),
    *("leftover_rate", "new_error_rate", "edit_rate", "copy_rate"),
)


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
    judge_lm: str | None = None
    rubric: str | PathLike[str] | None = None
    judge_width: int = 8
    api_base: str | None = None
    request_fields: str | Mapping[str, Any] | None = None
    retries: int = 5
    timeout: int = 300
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
        check_count(option("judge_width"), self.judge_width)
        check_count(option("retries"), self.retries, 0)
        check_count(option("timeout"), self.timeout)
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

    def with_judge(self, judge: str) -> "Settings":
        """Another judge, without the options that belong to this one."""
        own = ["judge_label"] if judge == LLM_JUDGE else ["judge_label", *LLM_JUDGE_OPTIONS]
        return replace(self, judge=judge, **{name: getattr(Settings, name) for name in own})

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
        harmless = {"cache", "device"} if self.device in ("auto", "cpu") else {"cache"}
        for field in fields(self):
            name = field.name
            if getattr(self, name) == field.default or name in {*used, *harmless}:
                continue
            if name in LLM_JUDGE_OPTIONS:
                raise InputError(
                    f"{option(name)} applies only with {option('judge', LLM_JUDGE)}, in a run that "
                    "uses the judge."
                )
            models = " and ".join(readers(name)) or "models"
            raise InputError(
                f"{option(name)} applies to {models}, and this run loads no such model."
            )
