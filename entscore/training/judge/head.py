"""Fitting a backbone's classification head to the judge's question."""

from typing import Any

import torch
from torch import nn

from entscore.judge.spec import has_authors_layout
from entscore.models.source import ModelSource
from entscore.support.notes import Notes


def fit_head(model: Any, source: ModelSource, notes: Notes) -> list[str]:
    """Returns the labels. An NLI head keeps its own, and any other becomes ["no", "yes"]."""
    names = [str(name).lower() for _, name in sorted(model.config.id2label.items())]
    if "contradiction" in names:
        return names
    place, last = [pair for pair in model.named_modules() if isinstance(pair[1], nn.Linear)][-1]
    yes = [index for index, name in enumerate(names) if name == "yes" or name.startswith("entail")]
    if has_authors_layout(source):
        _keep_rows(last, no=[0], yes=2)
    elif len(yes) == 1 and len(names) > 1:
        _keep_rows(last, no=[index for index in range(len(names)) if index != yes[0]], yes=yes[0])
    elif len(names) != 2:
        notes.add(
            f"{source.name}: none of its labels ({', '.join(names)}) is named entailment or yes, "
            "so its output layer is replaced by a new one. To keep the layer, name the labels in "
            "id2label in its config.json."
        )
        model.set_submodule(place, nn.Linear(last.in_features, 2, bias=last.bias is not None))
    return ["no", "yes"]


@torch.no_grad()
def _keep_rows(layer: nn.Linear, no: list[int], yes: int) -> None:
    for name, rows in list(layer.named_parameters()):
        setattr(layer, name, nn.Parameter(torch.stack([rows[no].mean(0), rows[yes]])))
    layer.out_features = 2
