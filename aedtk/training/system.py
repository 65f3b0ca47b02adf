"""Training one system: from data directories and a config to a model file."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path

import torch

from aedtk.config import plugins
from aedtk.config.draft import Draft
from aedtk.config.loading import Config
from aedtk.config.schema import Plan
from aedtk.console import say
from aedtk.detection.stored_scores import ScoreFile
from aedtk.errors import UserError, some
from aedtk.events.decoder import EventDecoder
from aedtk.events.partial import partial_labels_note
from aedtk.events.rivals import learn_rivals
from aedtk.features.build import build_front_end
from aedtk.features.store import FeatureStore
from aedtk.models.model import Model
from aedtk.models.network import Network
from aedtk.storage.files import fingerprint, locked
from aedtk.training import tensorboard
from aedtk.training.batches import Batches
from aedtk.training.distributed import Group
from aedtk.training.folder import CURVES, SystemFolder
from aedtk.training.initial import inherit_settings, inherit_weights
from aedtk.training.loop import Trainer, ignore
from aedtk.training.objective import add_learnt_error
from aedtk.training.planning.front_end import NO_CONTRAST
from aedtk.training.planning.system import chain_order, plan_features, plan_system
from aedtk.training.sets import Sets, digest
from aedtk.training.statistics import class_priors, highest_rate, lowest_rates, set_normalisation
from aedtk.training.validation import Validation


class Training:
    """A system's plan and data. `init` is a model to start from."""

    def __init__(
        self,
        sets: Sets,
        feats: Sequence[Path],
        config: Config,
        group: Group,
        init: Path | None = None,
    ) -> None:
        plugins.import_named(config)
        self.sets, self.feats, self.group, self.init = sets, feats, group, init
        self.source = source = Model.load(init) if init else None
        self.config, store = config, FeatureStore(feats)
        self.draft = draft = Draft(config)
        self.plots = draft.values.pop("train.tensorboard", False)  # it must not cause retraining
        if self.plots:
            tensorboard.check_installed()
        if init and source:
            inherit_settings(draft, source.network, sets.classes, init)
        self.front_end = front_end = build_front_end(plan_features(draft, sets, store))
        front_end.use_device(group.device)
        if source and source.front_end.digest != front_end.digest:
            raise UserError(
                f"{init} was trained on other pretrained weights. "
                "Set features.pretrained to the ones it used, or train without --init."
            )
        self.kinds = [kind.examples(store, front_end) for kind in sets.kinds]
        self.examples = [example for kind in self.kinds for example in kind]
        self.valid = Validation(sets, sets.valid.examples(store, front_end), front_end.hop)
        self.plan = _without_idle_sections(
            plan_system(draft, sets, front_end, highest_rate(self.examples))
        )

    def train(self, path: Path, baseline: Path | None = None) -> Path:
        """Bring the system in `path` up to date, and return its model file.

        `baseline` is the folder of the linear system whose F1 gives a chain its order.
        """
        folder, plan = SystemFolder(path), self.plan
        if self.init and self.init.resolve() in (path.resolve(), folder.model.resolve()):
            raise UserError(
                f"--init {self.init} is the model that would be replaced. Train elsewhere."
            )
        if plan.model.uses_chain_section:
            by_f1 = plan.chain.order in ("higher_f1", "lower_f1")
            f1 = self._baseline_f1(baseline or path / "baseline", path) if by_f1 else []
            chain = plan.chain.model_copy(update={"order": chain_order(plan, self.sets, f1)})
            plan = plan.model_copy(update={"chain": chain})
        wanted = fingerprint(
            plan.model_dump(),
            self.sets.classes,
            list(map(digest, [*self.kinds, self.valid.examples])),
            self.source and self.source.fingerprint,
        )
        with ExitStack() as stack:
            if self.group.leads:
                stack.enter_context(locked(folder.model))
                stack.enter_context(locked(folder.checkpoint))
                folder.keep_other_checkpoint(wanted)
            self.group.wait_for_all()
            found = folder.finished_fingerprint()
            self.group.wait_for_all()
            if found != wanted:
                self._fit(folder, plan, wanted, found)
            elif self.group.leads:
                say(f"{folder.model} is up to date")
            if self.group.leads:
                folder.note_settings(self.config)
                folder.checkpoint.unlink(missing_ok=True)
            self.group.wait_for_all()
        return folder.model

    def _baseline_f1(self, baseline: Path, path: Path) -> list[float]:
        if baseline.resolve() == path.resolve():
            raise UserError(f"--baseline {baseline} must be another folder than the system's.")
        config = {key: value for key, value in self.config.items() if key[:6] != "chain."}
        linear = Training(self.sets, self.feats, config | {"model.head": "linear"}, self.group)
        return Model.load(linear.train(baseline)).valid_f1

    def _fit(self, folder: SystemFolder, plan: Plan, wanted: str, found: str | None) -> None:
        sets, group, hop = self.sets, self.group, self.front_end.hop
        network, known = self._initial_network(plan)
        add_learnt_error(network)
        stride = network.encoder.stride
        batches = Batches(self.kinds, sets.classes, plan, hop, stride, group.rank, group.size)
        trainer = Trainer(network, batches, self.valid, group)
        if not group.leads:
            trainer.run(folder.checkpoint, wanted, ignore)
            return

        if found:
            folder.move_aside(found)
        hours = sum(kind.seconds for kind in sets.kinds) / 3600
        folder.log(
            f"Training {plan.model.head} for {plan.model.task} on {hours:.2f} h of audio: "
            f"up to {trainer.steps} steps on {group.size} × {group.device.type}"
        )
        for note in self._notes(plan, known):
            folder.log(note)
        curves = tensorboard.curves(folder.path / CURVES) if self.plots else nullcontext(ignore)
        with curves as plot:
            history = trainer.run(folder.checkpoint, wanted, folder.log, plot)
        network.learnt_error = None  # decoding has no use for it
        tuned = self.valid.tune(network)
        if not network.tagging and (
            hint := partial_labels_note(tuned.decoder, tuned.scored, sets.valid.excerpts)
        ):
            folder.log(hint)
        final = self._final_decoder(tuned.decoder, known)
        if plan.model.edges and plan.decode.rivals:
            final = replace(final, rivals=learn_rivals(sets.strong.reference))
        decoder = final.to_dict()
        rates = self._lowest_rates(known)
        ScoreFile(folder.model, network).write(self.valid.examples, tuned.scored)
        folder.finish(Model(self.front_end, network, decoder, tuned.f1, rates, wanted), history)

    def _initial_network(self, plan: Plan) -> tuple[Network, list[str]]:
        """The network, and the classes that it already knows."""
        torch.manual_seed(plan.train.seed)
        network = Network(plan, self.sets.classes, self.front_end.tuned_part())
        if plan.train.prior_bias:
            network.start_at(class_priors(self.sets, self.front_end.hop * network.encoder.stride))
        if self.init and self.source:
            known = inherit_weights(network, self.source.network, self.init)
            earlier = EventDecoder.from_dict(self.source.decoder)
            rules = dict(zip(earlier.classes, earlier.rules, strict=True))
            return network, [name for name in known if rules[name].threshold < 1]
        if not plan.features.tuned_layers:  # which expect their input as it was
            set_normalisation(network, self.examples, self.front_end)
        return network, []

    def _final_decoder(self, decoder: EventDecoder, known: list[str]) -> EventDecoder:
        """A class that was never heard is never detected, and an untuned one keeps its old rule."""
        rules, validated = list(decoder.rules), self.sets.valid.reference.totals
        earlier = self.source and EventDecoder.from_dict(self.source.decoder)
        for label, name in enumerate(decoder.classes):
            if name not in known and not self.sets.counts[label]:
                rules[label] = rules[label]._replace(threshold=1.0)
            elif earlier and name in known and not validated[label]:
                rule = earlier.rules[list(earlier.classes).index(name)]
                rules[label] = rule if rule.method == rules[label].method else rules[label]
        return replace(decoder, rules=rules)

    def _lowest_rates(self, known: list[str]) -> list[float]:
        """A known class with no new events keeps its old figure."""
        rates = lowest_rates(self.kinds[0], self.sets.classes, self.front_end)
        for label, name in enumerate(self.sets.classes):
            if self.source and name in known and not self.sets.strong.reference.totals[label]:
                rates[label] = self.source.lowest_rates[self.source.network.classes.index(name)]
        return rates

    def _notes(self, plan: Plan, known: list[str]) -> Iterator[str]:
        sets = self.sets
        pairs = zip(sets.classes, sets.counts, strict=True)
        if untrained := [name for name, count in pairs if not count and name not in known]:
            yield f"No training examples, so never detected: {some(untrained)}"
        pairs = zip(sets.classes, sets.valid.reference.totals, strict=True)
        if untuned := [name for name, count in pairs if not count]:
            yield f"No validation examples to tune on: {some(untuned)}"
        if self.init and not known:
            yield f"{self.init} has other classes or another head: only its encoder is used."
        if plan.train.loss == "mfom" and not self.init:  # ψ is the same with ones and zeros swapped
            yield "MFoM only sharpens what a model already knows: give one with --init."
        if plan.model.task == "detection" and not self.valid.has_times:
            yield "Validation has only tags: its figures are of clips, and say nothing of times."
        if NO_CONTRAST in plan.reasons.get("features.sample_rate", ""):
            yield f"{NO_CONTRAST}. Check that the labels belong to these recordings."


def _without_idle_sections(plan: Plan) -> Plan:
    """Settings that have no effect must not cause retraining."""
    idle = [
        "finetune",
        *["mfom"] * (plan.train.loss == "bce"),
        *["chain"] * (not plan.model.uses_chain_section),
    ]
    return plan.model_copy(update={name: getattr(Plan(), name) for name in idle})
