"""A judge's weights, run as others would who care for speed: in batches sorted by length."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from torch import Tensor, nn

from benchmarks.common import FAST, LARGE, READER, Result, compare, take_turns
from benchmarks.precisions import Scoring, dev_pairs, errors, scoring, timed_rounds
from entscore.judge.logodds import log_odds
from entscore.judge.network import load_network
from entscore.judge.spec import JudgeSpec, find_judge
from entscore.models.int8 import weight_bits
from entscore.models.loading import load_tokenizer
from entscore.stats.arrays import Floats
from entscore.support.text import TextPair

_INPUTS = ["input_ids", "attention_mask"]
_PAIRS_A_BATCH = 16
# Our precision and its rival, and then the fast judge's target against that rival.
_CONTESTS = {
    ("fp32", "transformers"): "",
    ("fp32", "ONNX Runtime"): "3x",
    ("int8", "ONNX Runtime in int8"): "3x",
}


class _Logits(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return self.network(input_ids=input_ids, attention_mask=attention_mask).logits


def in_sorted_batches(spec: JudgeSpec, logits: Callable[[Tensor, Tensor], Tensor]) -> Scoring:
    tokenizer, (scale, bias) = load_tokenizer(spec.model), spec.calibration

    @torch.inference_mode()
    def score(pairs: Sequence[TextPair]) -> Floats:
        ids = tokenizer(*map(list, zip(*pairs, strict=True))).input_ids
        order, scores = np.argsort(list(map(len, ids))), np.zeros(len(pairs))
        for start in range(0, len(pairs), _PAIRS_A_BATCH):
            batch = order[start : start + _PAIRS_A_BATCH]
            inputs = tokenizer.pad({"input_ids": [ids[i] for i in batch]}, return_tensors="pt")
            odds = log_odds(logits(*(inputs[name] for name in _INPUTS)), spec.yes_labels)
            scores[batch] = 100 * (scale * odds + bias).sigmoid().numpy()
        return scores

    return score


def with_transformers(spec: JudgeSpec) -> Scoring:
    return in_sorted_batches(spec, _Logits(load_network(spec)).eval())


def export(spec: JudgeSpec, path: Path) -> Any:
    """Write the judge as ONNX, and return its config."""
    network = load_network(spec)
    # ONNX Runtime's optimiser knows attention in this form.
    network.set_attn_implementation("eager")
    ids = torch.arange(10, 26).view(2, 8)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Logits(network).eval(),
            (ids, (ids < 24).long()),
            path,
            input_names=_INPUTS,
            dynamic_axes={name: {0: "pairs", 1: "tokens"} for name in _INPUTS},
            opset_version=17,
            dynamo=False,
        )
    return network.config


def with_onnx_runtime(spec: JudgeSpec, folder: Path) -> tuple[Scoring, Scoring]:
    """In fp32 and in int8, both after its transformer optimiser."""
    plain, fused, rounded = (folder / f"{name}.onnx" for name in ("plain", "fused", "rounded"))
    config = export(spec, plain)
    shape = (config.num_attention_heads, config.hidden_size)
    # The general optimisations are left to the session.
    optimize_model(str(plain), "bert", *shape, opt_level=0).save_model_to_file(str(fused))
    quantize_dynamic(
        fused,
        rounded,
        op_types_to_quantize=["MatMul", "Attention"],
        per_channel=True,
        reduce_range=weight_bits() < 8,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )
    return _session(spec, fused), _session(spec, rounded)


def _session(spec: JudgeSpec, path: Path) -> Scoring:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, options)
    kinds = [np.int32 if "int32" in given.type else np.int64 for given in session.get_inputs()]

    def logits(*inputs: Tensor) -> Tensor:
        arrays = (rows.numpy().astype(kind) for rows, kind in zip(inputs, kinds, strict=True))
        return torch.tensor(session.run(None, dict(zip(_INPUTS, arrays, strict=True)))[0])

    return in_sorted_batches(spec, logits)


def _against_rivals(judge: str, smaller: Sequence[str], folder: Path) -> Iterator[Result]:
    """The rivals run `judge`, and score the whole ending alone. Ours give their verdicts too."""
    spec, judges = find_judge(judge), [judge, *smaller]
    onnx_fp32, onnx_int8 = with_onnx_runtime(spec, folder)
    plain = {"transformers": with_transformers(spec), "ONNX Runtime": onnx_fp32}
    ours = {f"{n} in {p}": scoring(n, p) for n in judges for p in ("fp32", "int8")}
    rates = take_turns({**plain, "ONNX Runtime in int8": onnx_int8, **ours}, timed_rounds(judge))
    for name in judges:
        for (precision, rival), target in _CONTESTS.items():
            figure, both = compare(rates[f"{name} in {precision}"], rates[rival], "{:.2f}x")
            work = f"{name} in {precision} against {judge} on {rival}"
            yield Result(work, figure, "1x" if name == judge else target, f"{both} pairs/s")
    pairs = dev_pairs(32)
    exact = ours[f"{judge} in fp32"](pairs)
    for name, score in plain.items():
        # A rival that computes something else would be no rival.
        np.testing.assert_allclose(score(pairs[:8]), exact[:8], atol=0.01, err_msg=name)
    for name, score in [("Ours", ours[f"{judge} in int8"]), ("ONNX Runtime", onnx_int8)]:
        yield errors(f"{name}, {judge} in int8, {len(pairs)} pairs", score(pairs) - exact)


def rivals() -> Iterator[Result]:
    for judge, smaller in [(LARGE, [FAST]), (READER, [])]:
        with TemporaryDirectory() as folder:
            yield from _against_rivals(judge, smaller, Path(folder))
