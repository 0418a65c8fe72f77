"""Loading transformers models quietly, on the right device, without running their code."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from entscore.errors import InputError
from entscore.models.attention import misreads_views
from entscore.models.host import isolated_loading
from entscore.models.onednn import route_linear_layers
from entscore.models.source import ModelSource
from entscore.settings import Settings
from entscore.support.spelling import option

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def choose_device(name: str | None) -> torch.device:
    if name in (None, "auto"):
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        device = torch.device(str(name))
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise InputError(
            f"Device '{name}' cannot be used: {cause}. Try {option('device', 'cpu')}."
        ) from error
    return device


def place(model: Any, settings: Settings) -> Any:
    """Make a model ready for inference."""
    if model.dtype != _DTYPES[settings.float_format]:
        _round_weights(model, _DTYPES[settings.float_format])
    device = choose_device(settings.device)
    model.to(device).eval().requires_grad_(False)
    if misreads_views(device):
        model.set_attn_implementation("eager")
    route_linear_layers(model)
    return model


def _round_weights(model: Any, dtype: torch.dtype) -> None:
    """For a judge, whose LoRA is merged in fp32. What transformers would load in fp32 stays so."""
    kept = set(model._keep_in_fp32_modules_strict or ())
    if dtype == torch.float16:
        kept.update(model._keep_in_fp32_modules or ())
    for name, weight in model.named_parameters():
        if not any(f".{part}." in f".{name}." for part in kept):
            weight.data = weight.data.to(dtype)


def load_model(
    kind: str, source: ModelSource, float_format: str = "fp32", **overrides: Any
) -> tuple[Any, set[str]]:
    """A model of an Auto class, and the names of the weights that its files did not supply."""
    with _loading(source):
        model, report = getattr(transformers, kind).from_pretrained(
            source.folder,
            # A cast after loading would also round T5's `wo` and the rotary frequencies.
            dtype=_DTYPES[float_format],
            trust_remote_code=False,
            weights_only=True,
            # Kernels are code, which transformers would fetch from the hub.
            use_kernels=False,
            # Its own error for these points to a report that is silenced here.
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            **overrides,
        )
    return model, {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}


def load_whole_model(kind: str, source: ModelSource, settings: Settings) -> Any:
    model, missing = load_model(kind, source, settings.float_format)
    require_weights(source, missing)
    return place(model, settings)


def require_weights(source: ModelSource, missing: set[str]) -> None:
    if missing:
        names = ", ".join(sorted(missing)[:4])
        raise InputError(
            f"{source.name}: the checkpoint lacks weights ({names}) of the sizes that its "
            "config.json states, so they would be random. Use a checkpoint that was trained and "
            "saved with them."
        )


def load_tokenizer(source: ModelSource, **overrides: Any) -> Any:
    with _loading(source):
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            source.folder, trust_remote_code=False, **overrides
        )
    # Without vocabulary files, transformers builds a tokenizer of special tokens alone.
    if len(tokenizer) <= len(tokenizer.all_special_ids) or not tokenizer.is_fast:
        raise InputError(f"{source.name}: no usable tokenizer. Put its files beside the weights.")
    return tokenizer


@contextmanager
def _loading(source: ModelSource) -> Iterator[None]:
    logging: Any = transformers.utils.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(logging.CRITICAL)
    logging.disable_progress_bar()
    try:
        with isolated_loading(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except Exception as error:  # Each file format's library has errors of its own.
        cause = (str(error).strip() or repr(error)).splitlines()[0]
        raise InputError(f"{source.name}: cannot load the model: {cause}") from error
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
