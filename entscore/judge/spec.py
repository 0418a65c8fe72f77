"""What `--judge` names, worked out without loading a model."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from entscore.errors import InputError
from entscore.judge.folder import MANIFEST, WEIGHTS, Manifest, read_manifest
from entscore.models.hub import Repository
from entscore.models.source import ModelSource, find_model
from entscore.support.hashing import SHORT, digest
from entscore.support.spelling import option
from entscore.support.text import fingerprint, quoted

SHIPPED = Path(__file__).parent / "weights"
DEFAULT_JUDGE = "reader"
_YES_NAMES = {"yes", "entailment", "entailed", "entail", "entails"}
_NLI_NAMES = {"contradiction", "neutral", "notentailment", "nonentailment"}
_AUTHORS_ARCHITECTURE = "RobertaClassifier"
_AUTHORS_YES = 2


@dataclass(frozen=True)
class JudgeSpec:
    name: str
    model: ModelSource
    yes_labels: tuple[int, ...]
    manifest: Manifest | None = None
    folder: Path | None = None
    warning: str = ""

    @property
    def calibration(self) -> tuple[float, float]:
        return (self.manifest.scale, self.manifest.bias) if self.manifest else (1.0, 0.0)

    @property
    def sentence_calibration(self) -> tuple[float, float] | None:
        return self.manifest.sentence_calibration if self.manifest else None

    @cached_property
    def hash(self) -> str:
        """Everything that decides a score, and nothing else: not the name, nor the place."""
        trained: list[object] = []
        if self.manifest:
            trained += [self.manifest.weights, self.manifest.lora_scale]
        if self.sentence_calibration:
            trained.append(self.sentence_calibration)
        return digest([self.model.version, self.yes_labels, self.calibration, trained])[:SHORT]


def shipped_judges() -> dict[str, Path]:
    """Each numbered judge, and the short names, whose meaning never changes."""
    numbered = {path.name: path for path in sorted(SHIPPED.glob("*-v*"))}
    short = {name.removesuffix("-v1"): path for name, path in numbered.items()}
    return dict(sorted({**numbered, **short}.items()))


def find_judge(judge: object, label: str | int | None = None) -> JudgeSpec:
    if not isinstance(judge, str | os.PathLike | None):
        raise InputError(f"A judge is a name, a folder or a function, not {quoted(judge)}.")
    name = DEFAULT_JUDGE if judge is None else os.fspath(judge)
    shipped = shipped_judges() if judge is None or isinstance(judge, str) else {}
    folder = shipped.get(name, Path(os.path.expanduser(name)))
    shown = folder.name if name in shipped else "local"
    if not os.path.isdir(folder):
        if re.fullmatch(r"(large|base|xl|reader(-fast|-roberta)?)(-v\d+)?", name):
            known = ", ".join(shipped_judges())
            raise InputError(f"This release has no judge '{name}'. It ships {known}.")
        repository = Repository(name)
        folder, shown = _hub_folder(repository), repository.name
    if os.path.exists(folder / MANIFEST):
        if label is not None:
            raise InputError(
                f"The judge '{name}' names its own yes label. Drop {option('judge_label')}."
            )
        manifest = read_manifest(folder)
        model = find_model(manifest.backbone, manifest.revision)
        return JudgeSpec(shown, model, tuple(manifest.yes_labels), manifest, folder)
    model = find_model(name)
    labels = _label_names(model)
    warning = ""
    if _NLI_NAMES & set(map(fingerprint, labels)):
        warning = (
            f"{name} is a plain NLI model, and no EntScore judge: it was not trained on story "
            "endings, and its scores say little about them."
        )
    return JudgeSpec(model.label, model, (_yes_label(model, labels, label),), warning=warning)


def _hub_folder(repository: Repository) -> Path:
    """A snapshot that has the manifest and its weights, if `entscore train` wrote this judge."""
    trained = repository.cached(MANIFEST)
    if trained and any(trained.glob(WEIGHTS)):
        return trained
    return repository.cached("config.json") or repository.download([MANIFEST, WEIGHTS])


def has_authors_layout(model: ModelSource) -> bool:
    unnamed = _label_names(model) == ["LABEL_0", "LABEL_1", "LABEL_2"]
    return unnamed and model.config.get("architectures") == [_AUTHORS_ARCHITECTURE]


def _label_names(model: ModelSource) -> list[str]:
    config = model.config
    if named := config.get("id2label"):
        return [str(named[index]) for index in sorted(named, key=int)]
    count = config.get("num_labels") or config.get("_num_labels") or 2
    return [f"LABEL_{index}" for index in range(count)]


def _yes_label(model: ModelSource, labels: list[str], chosen: str | int | None) -> int:
    listed = ", ".join(f"{index} ({name})" for index, name in enumerate(labels))
    if len(labels) < 2:
        raise InputError(f"{model.name}: a judge needs two labels or more, and this has {listed}.")
    wanted = _YES_NAMES if chosen is None else {fingerprint(str(chosen))}
    matches = [index for index, name in enumerate(labels) if fingerprint(name) in wanted]
    if len(matches) == 1:
        return matches[0]
    if chosen is None and has_authors_layout(model):
        return _AUTHORS_YES
    if str(chosen) in map(str, range(len(labels))):
        return int(str(chosen))
    trouble = "cannot tell which label means yes" if chosen is None else f"no label '{chosen}'"
    raise InputError(f"{model.name}: {trouble}. Choose with {option('judge_label')} from {listed}.")
