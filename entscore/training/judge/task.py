"""A judge, as the loop sees it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import safetensors.torch
import torch
from scipy.special import expit
from torch import Tensor

from entscore.errors import InputError
from entscore.io.labelled import DOUBTFUL
from entscore.judge.classifier import ClassifierJudge
from entscore.judge.folder import (
    MANIFEST,
    Manifest,
    backbone_name,
    keep_backbone,
    read_manifest,
    write_manifest,
    write_weights,
)
from entscore.judge.loading import lone_judge
from entscore.judge.verdict import Judge
from entscore.models.onednn import route_linear_layers
from entscore.models.source import ModelSource
from entscore.settings import Settings
from entscore.stats.classification import auc, fit_calibration, quality
from entscore.stories import Story
from entscore.training.judge.examples import Example, labelled_endings, make_example
from entscore.training.judge.int8 import quantize_frozen
from entscore.training.judge.network import JudgeNetwork
from entscore.training.judge.starting_point import start_from, starting_judge
from entscore.training.judge.teacher import soften
from entscore.training.recipe import Distillation, Recipe, locate
from entscore.training.state import Kept, Record, TrainingState
from entscore.training.stories import Corpus, Endings
from entscore.training.task import Figures, Site, Task


class JudgeTask(Task):
    network: JudgeNetwork

    def __init__(
        self, recipe: Recipe, folder: Path, backbone: ModelSource, corpus: Corpus, site: Site
    ) -> None:
        """`folder` is the recipe's."""
        self.corpus, self._recipe, self._backbone, self._site = corpus, recipe, backbone, site
        names = filter(None, recipe.model.start_from)
        starts = [starting_judge(locate(name, folder), site.output) for name in names]
        self._teacher = _teacher(recipe.teacher, folder, site) if recipe.teacher else None
        labels = [one for story in corpus.train for one in labelled_endings(story)]
        reads_sentences = any(one.sentences for one in labels) or bool(
            self._teacher and self._teacher.reads_sentences
        )
        if len({one.fits for story in corpus.selection for one in labelled_endings(story)}) < 2:
            raise InputError("data.labelled_dev needs endings that fit, and some that do not.")
        torch.manual_seed(recipe.steps.seed)
        self.network = JudgeNetwork(backbone, recipe, reads_sentences, site.notes)
        site.hardware.place(self.network)
        start_from(starts, self.network, backbone, recipe.lora)
        route_linear_layers(self.network)
        if recipe.steps.int8 and site.hardware.allows_int8("steps.int8"):
            quantize_frozen(self.network.model.base_model)
        self.weights = self.network.trainable()
        self.dtype = torch.float16 if recipe.lora else torch.float32
        self.fixed = {
            "backbone": backbone.version,
            "start_from": " ".join(s.manifest.weights for s in starts if s.manifest) or None,
            "lora": recipe.settings()["lora"],
            **({"sentence verdicts": True} if reads_sentences else {}),
        }

    def texts(self, story: Story | Endings) -> object:
        if isinstance(story, Story):
            return [(one.context, one.ending, one.fits) for one in labelled_endings(story)]
        return [one[:4] for one in story]

    def batch(self, draws: Sequence[tuple[Story | Endings, Random]]) -> list[Example]:
        recipe, pool = self._recipe, self.corpus.train
        examples = [make_example(story, pool, recipe.generated, rng) for story, rng in draws]
        if self._teacher and recipe.teacher:
            return soften(examples, self._teacher, recipe.teacher.weight, self._site.notes)
        return examples

    def measure(self, stories: Sequence[Story | Endings]) -> Figures:
        """It also finds the calibration that `keep` stores with these weights."""
        endings = [one for story in stories for one in labelled_endings(story)]
        read = self._site.hardware.share_out(self.network.log_odds, endings)
        odds, fits = np.array([own for own, _ in read]), np.array([e.fits for e in endings])
        calibrates = self._recipe.dev.calibrate
        self._calibrated_on = len(stories) if calibrates else 0
        self._line = fit_calibration(odds, fits) if calibrates else self.network.line.tolist()
        self._sentence_line = (1.0, 0.0) if self.network.sentence_head else None
        figures = quality(expit(self._line[0] * odds + self._line[1]), fits)
        sentences = [
            (own, label > DOUBTFUL)
            for ending, (_, parts) in zip(endings, read, strict=True)
            for own, label in zip(parts, ending.sentences, strict=False)
            if label != DOUBTFUL
        ]
        if len({is_fine for _, is_fine in sentences}) == 2:
            odds, fits = map(np.array, zip(*sentences, strict=True))
            figures["sentence_auc"] = auc(odds, fits)
            if calibrates:
                self._sentence_line = fit_calibration(odds, fits)
        return figures

    def keep(self, weights: dict[str, Tensor], record: Record) -> Record:
        record, output = {**record, "calibration_stories": self._calibrated_on}, self._site.output
        if self._site.hardware.is_writer:
            manifest = Manifest(
                backbone=backbone_name(output, self._backbone),
                revision=self._backbone.revision,
                labels=self.network.labels,
                yes_labels=self.network.yes_labels,
                scale=self._line[0],
                bias=self._line[1],
                lora_scale=self._recipe.lora.scale if self._recipe.lora else None,
                weights=write_weights(output, safetensors.torch.save(weights)),
                training=record,
                sentence_calibration=self._sentence_line,
            )
            write_manifest(output, manifest)
        return record

    def merit(self, figures: Figures) -> float:
        return figures[self._recipe.dev.select_by]

    def show(self, figures: Figures) -> str:
        template = "F1 {f1:.1f}, accuracy {accuracy:.1f}, AUC {auc:.1f}, ECE {ece:.3f}"
        if "sentence_auc" in figures:
            template += ", sentences {sentence_auc:.1f}"
        return template.format(**figures)

    def find_kept(self) -> Kept | None:
        if not (self._site.output / MANIFEST).exists():
            return None
        manifest = read_manifest(self._site.output)
        if "run" not in manifest.training:
            raise InputError(
                f"{self._site.output}: this judge does not record its training, so it cannot be "
                "resumed. Name it as model.start_from, and train into a new folder."
            )
        return Kept(self._site.output / manifest.weights, manifest.training)

    def furnish(self) -> None:
        keep_backbone(self._site.output, self._backbone)

    def finish(self, state: TrainingState, best: Record) -> Record:
        """Calibrate on all of dev."""
        dev, output = self.corpus.dev, self._site.output
        if not self._recipe.dev.calibrate or best["calibration_stories"] == len(dev):
            return best
        accelerator = self._site.hardware.accelerator
        accelerator.wait_for_everyone()
        weights = safetensors.torch.load_file(output / read_manifest(output).weights)
        with state.holding(weights):
            figures = self.measure(dev)
        self._site.tell(f"calibrated on all {len(dev):,} dev stories: {self.show(figures)}")
        return self.keep(weights, {**best, "all_dev": figures})


def _teacher(section: Distillation, folder: Path, site: Site) -> Judge:
    settings = Settings(
        judge=locate(section.judge, folder),
        judge_lm=section.judge_lm,
        api_base=section.api_base,
        rubric=folder / section.rubric if section.rubric else None,
    )
    judge = lone_judge(settings)
    if set(judge.needs) != {"context"}:
        raise InputError("teacher.judge asks for more than contexts, which is all that it gets.")
    if not isinstance(judge, ClassifierJudge):
        return judge
    if judge.spec.folder and judge.spec.folder.samefile(site.output):
        raise InputError(
            f"{site.output} is the teacher, which training would replace. Copy it first."
        )
    precision = "int8" if section.int8 and site.hardware.allows_int8("teacher.int8") else "fp32"
    return lone_judge(replace(settings, device=str(site.hardware.device), precision=precision))
