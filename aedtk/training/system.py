"""Training one system: from data directories and a config to a model file."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch

from aedtk.config.schema import Chain, Config, Finetune, Mfom
from aedtk.console import say
from aedtk.data.datadir import DataDir, check_disjoint
from aedtk.errors import UserError, some
from aedtk.features.build import build_front_end
from aedtk.features.store import FeatureStore
from aedtk.models.model import Model
from aedtk.models.network import Network
from aedtk.storage.files import fingerprint, locked
from aedtk.training.derive import chain_order, class_priors, normalisation, resolve
from aedtk.training.distributed import Group
from aedtk.training.folder import SystemFolder
from aedtk.training.initial import inherit_settings, inherit_weights
from aedtk.training.loop import Trainer
from aedtk.training.sets import LabelledSet, TrainingSets
from aedtk.training.validation import Validation

TYPICAL_EVENT_SECONDS = 2.0  # for a class that has only tags


class Training:
    """The data of one fold, on which systems are trained."""

    def __init__(
        self,
        train: Sequence[DataDir],
        valid: DataDir,
        feats: Sequence[Path],
        config: Config,
        group: Group,
    ) -> None:
        classes = _check_sets(train, valid)
        self.group, self.front_end = group, build_front_end(config.features)
        store = FeatureStore(feats, config.features, self.front_end.digest)
        self.sets = TrainingSets(train, store, classes)
        self.valid_set = LabelledSet().add(valid, store, classes)
        self.valid = Validation(
            self.valid_set.recordings,
            self.valid_set.spans,
            valid.events is not None,
            self.sets.hop,
            self.sets.event_seconds(0.5, TYPICAL_EVENT_SECONDS),
        )

    def train(
        self, path: Path, config: Config, init: Path | None = None, baseline: Path | None = None
    ) -> Path:
        """Bring the system in `path` up to date, and return its model file.

        `baseline` is the folder of the linear system whose F1 gives a chain its order.
        """
        folder, source = SystemFolder(path), Model.load(init) if init else None
        if init and init.resolve() in (path.resolve(), folder.model.resolve()):
            raise UserError(f"--init {init} is the model that would be replaced. Train elsewhere.")
        if source and source.front_end.digest != self.front_end.digest:
            raise UserError(
                f"{init} was trained on other pretrained weights. "
                "Set features.pretrained to the ones it used, or train without --init."
            )
        given = config = _without_idle_sections(config)
        if init and source:
            config = inherit_settings(config, source.network, self.sets.classes, init)
        config = resolve(config, self.sets, self.front_end)
        if config.model.head != "linear":
            f1 = None
            if config.chain.order in ("higher_f1", "lower_f1"):
                f1 = self._baseline_f1(baseline or path / "baseline", path, given)
            config.chain.order = chain_order(config, self.sets, f1)
        wanted = fingerprint(
            config.model_dump(),
            self.sets.classes,
            [kind.digest() for kind in (*self.sets.kinds, self.valid_set)],
            source and source.fingerprint,
        )
        with ExitStack() as stack:
            if self.group.leads:
                stack.enter_context(locked(folder.model))
                stack.enter_context(locked(folder.checkpoint))
            self.group.wait_for_all()
            found = folder.finished_fingerprint()
            self.group.wait_for_all()
            if found != wanted:
                self._fit(folder, config, wanted, found, init, source)
            elif self.group.leads:
                say(f"{folder.model} is up to date")
            if self.group.leads:
                folder.note_settings(given)
                folder.checkpoint.unlink(missing_ok=True)
            self.group.wait_for_all()
        return folder.model

    def _baseline_f1(self, baseline: Path, path: Path, config: Config) -> list[float]:
        if baseline.resolve() == path.resolve():
            raise UserError(f"--baseline {baseline} must be another folder than the system's.")
        linear = config.model_copy(deep=True)
        linear.model.head = "linear"
        return Model.load(self.train(baseline, linear)).valid_f1

    def _fit(
        self,
        folder: SystemFolder,
        config: Config,
        wanted: str,
        found: str | None,
        init: Path | None,
        source: Model | None,
    ) -> None:
        torch.manual_seed(config.train.seed)
        network, notes = Network(config, self.sets.classes), self._notes()
        if config.train.prior_bias:
            network.start_at(class_priors(self.sets))
        if init and source:
            if not inherit_weights(network, source.network, init):
                notes.append(f"{init} has other classes or another head: only its encoder is used.")
        else:
            if config.train.loss == "mfom":  # ψ is the same with ones and zeros swapped
                notes.append("MFoM only sharpens what a model already knows: give one with --init.")
            mean, scale = normalisation(self.sets, self.front_end)
            network.mean.copy_(mean[: len(network.mean)])
            network.scale.copy_(scale[: len(network.mean)])
        trainer = Trainer(network, self.sets, self.valid, self.group)
        if not self.group.leads:
            trainer.run(folder.checkpoint, wanted, lambda _: None)
            return

        if found:
            folder.move_aside(found)
        hours = sum(recording.seconds for recording in self.sets.recordings) / 3600
        folder.log(
            f"Training {config.model.head} for {config.model.task} on {hours:.2f} h of audio: "
            f"{trainer.steps} steps on {self.group.size} × {self.group.device.type}"
        )
        for note in notes:
            folder.log(note)
        state = trainer.run(folder.checkpoint, wanted, folder.log)
        assert state.tuned is not None
        network.load_state_dict(state.kept)
        tuned = state.tuned
        thresholds = np.where(self.sets.counts(), tuned.thresholds, 1).tolist()  # 1: never detected
        filters = tuned.reaches, tuned.extensions
        model = Model(self.front_end, network, thresholds, *filters, tuned.f1, wanted)
        folder.finish(model, state.history)

    def _notes(self) -> list[str]:
        classes, validated = self.sets.classes, set(self.valid_set.all_spans()["label"])
        untrained = [name for name, n in zip(classes, self.sets.counts(), strict=True) if not n]
        untuned = [name for index, name in enumerate(classes) if index not in validated]
        notes = [f"No training examples, so never detected: {some(untrained)}"] * bool(untrained)
        return notes + [f"No validation examples to tune on: {some(untuned)}"] * bool(untuned)


def _without_idle_sections(config: Config) -> Config:
    """Settings that have no effect must not cause retraining."""
    config = config.model_copy(update={"finetune": Finetune()}, deep=True)
    if config.train.loss != "mfom":
        config.mfom = Mfom()
    if config.model.head == "linear":
        config.chain = Chain()
    return config


def _check_sets(train: Sequence[DataDir], valid: DataDir) -> list[str]:
    """The classes of all sets, once the sets are known to be fit for training."""
    for data in train:
        check_disjoint(data, valid)
    for role, sets in (("training", train), ("validation", [valid])):
        if not any(data.classes_in(name) for data in sets for name in data.audio):
            raise UserError(
                f"{sets[0].path} has no events or tags, so it can't serve for {role}. "
                "Give aedtk prep-data labels for its recordings."
            )
    spellings: dict[str, str] = {}
    for data in (*train, valid):
        for name in data.classes:
            if (first := spellings.setdefault(name.casefold(), name)) != name:
                raise UserError(
                    f"{data.path} has the class {name!r}, and another set has {first!r}. "
                    f"Spell them alike, with aedtk prep-data --rename {name}={first}"
                )
    return list(spellings.values())
