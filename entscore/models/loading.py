"""Loading transformers models quietly, on the right device, without running their code."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from entscore.errors import InputError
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
    model.to(choose_device(settings.device), _DTYPES[settings.float_format])
    model.eval().requires_grad_(False)
    route_linear_layers(model)
    return model


def load_model(kind: str, source: ModelSource, **overrides: Any) -> tuple[Any, set[str]]:
    """A model of an Auto class, and the names of the weights that its files did not supply."""
    with _loading(source):
        model, report = getattr(transformers, kind).from_pretrained(
            source.folder,
            dtype=torch.float32,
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
    model, missing = load_model(kind, source)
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
