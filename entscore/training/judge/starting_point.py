"""The trained judges whose weights a new run begins with."""

from collections.abc import Sequence
from pathlib import Path

import safetensors.torch
import torch

from entscore.errors import InputError
from entscore.judge.folder import MANIFEST
from entscore.judge.spec import JudgeSpec, find_judge
from entscore.models.source import ModelSource
from entscore.training.judge.network import JudgeNetwork
from entscore.training.recipe import Lora


def starting_judge(name: str, output: Path) -> JudgeSpec:
    judge = find_judge(name)
    if judge.folder is None:
        raise InputError(
            f"model.start_from: {name} has no {MANIFEST}, so `entscore train` did not write it. "
            "Give a plain model as model.backbone."
        )
    if judge.folder.samefile(output):
        raise InputError(
            f"{output} is model.start_from, which training would replace. Choose another output."
        )
    return judge


@torch.no_grad()
def start_from(
    judges: Sequence[JudgeSpec], network: JudgeNetwork, backbone: ModelSource, lora: Lora | None
) -> None:
    """Each weight becomes its mean over the judges that have it."""
    stored = [_weights_for(judge, network, backbone, lora) for judge in judges]
    for name, weight in network.trainable().items():
        if values := [weights[name].float() for weights in stored if name in weights]:
            weight.copy_(torch.stack(values).mean(0))


def _weights_for(
    judge: JudgeSpec, network: JudgeNetwork, backbone: ModelSource, lora: Lora | None
) -> dict[str, torch.Tensor]:
    assert judge.folder is not None
    assert judge.manifest is not None
    if judge.model.version != backbone.version:
        raise InputError(
            f"model.start_from: that judge was trained on {_named(judge.model)}, and the recipe's "
            f"backbone is {_named(backbone)}. Give the same model.backbone and model.revision."
        )
    trained = safetensors.torch.load_file(judge.folder / judge.manifest.weights)
    own = network.trainable()
    # A sentence head can be added or dropped.
    for name in own.keys() ^ trained.keys():
        if name.startswith("sentence_head."):
            del (own if name in own else trained)[name]
    fits = {n: v.shape for n, v in trained.items()} == {n: v.shape for n, v in own.items()}
    if not fits or judge.manifest.lora_scale != (lora.scale if lora else None):
        raise InputError(
            f"model.start_from: that judge was trained with "
            f"{_shape(trained, judge.manifest.lora_scale)}, and the recipe has "
            f"{_shape(dict(own), lora.scale if lora else None)}. Give the same [lora]."
        )
    return trained


def _named(model: ModelSource) -> str:
    return f"{model.name} ({model.version})"


def _shape(weights: dict[str, torch.Tensor], scale: float | None) -> str:
    adapters = {name: value for name, value in weights.items() if ".lora_A." in name}
    if not adapters:
        return "no LoRA"
    blocks = {name.partition(".layer.")[2].partition(".")[0] for name in adapters}
    rank = len(next(iter(adapters.values())))
    return f"LoRA of rank {rank} and scale {scale} on {len(blocks)} blocks"
