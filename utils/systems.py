"""What the words of --heads mean, and where each system lives.

A word is a head (`chain`), a chain with its order (`chain-lower_f1`, `chain-random3`) or with no
GRU (`chain-no_gru`), or a head that is trained on from its own finished weights (`linear-mfom`,
`linear-control`). A head may be a plug-in: an entry point's name, or `package.module:Class`.
"""

import re
from itertools import product
from typing import NamedTuple

SECOND_PHASE_LOSSES = {
    "mfom": "mfom",
    "mfom_f1": "mfom_f1",
    "mfom_eer": "mfom_eer",
    "control": "bce",
}
WORD = re.compile(
    r"(\w+|[\w.]+:\w+)(-mfom(_f1|_eer)?|-control)?|chain-((higher|lower)_(f1|freq)|random\d+|no_gru)"
)


class Run(NamedTuple):
    """One system, on one fold, with one seed."""

    root: str  # exp, or exp/seedN
    config: str
    head: str
    variant: str
    fold: str
    seed: int | None

    @property
    def folder(self) -> str:
        variant = f"-{self.variant}" if self.variant else ""
        return f"{self.root}/{self.config}_{self.head.replace(':', '.')}{variant}/{self.fold}"

    @property
    def first_phase(self) -> "Run":
        """The run whose weights this one starts from, or else itself."""
        return self._replace(variant="") if self.variant in SECOND_PHASE_LOSSES else self

    def train_options(self) -> list[str]:
        """The options of `aedtk train` that set this system apart from the others."""
        options = ["--head", self.head]
        if self.seed is not None:
            options += ["--seed", str(self.seed)]
        if self.head == "chain":
            options += ["--baseline", self._replace(head="linear", variant="").folder]
        if self.variant in SECOND_PHASE_LOSSES:
            options += ["--init", f"{self.first_phase.folder}/model.safetensors", "--finetune"]
            options += ["--set", f"train.loss={SECOND_PHASE_LOSSES[self.variant]}"]
        elif self.variant.startswith("random"):
            number = self.variant.removeprefix("random")
            options += ["--set", "chain.order=random", "--set", f"chain.order_seed={number}"]
        elif self.variant == "no_gru":
            options += ["--set", "chain.units=0"]
        elif self.variant:
            options += ["--set", f"chain.order={self.variant}"]
        return options


def list_runs(
    config: str, heads: list[str], folds: list[str], seed: int | None, seeds: int | None
) -> list[Run]:
    """Every head on every fold, under exp/, or under exp/seedN/ for each of several seeds."""
    for word in heads:
        if not WORD.fullmatch(word):
            raise ValueError(
                f"--heads: '{word}' is no system. Write a head (linear, gru, chain), an order "
                "(chain-higher_f1, -lower_f1, -higher_freq, -lower_freq, -random1, -random2, ...), "
                "chain-no_gru, a second phase (linear-mfom, -mfom_f1, -mfom_eer, -control), "
                "or package.module:Class."
            )
    roots = {"exp": seed}
    if seeds:
        roots = {f"exp/seed{n}": n for n in range(seed or 0, (seed or 0) + seeds)}
    # Linear systems go first, since a chain may have to wait for one to learn its order.
    heads = sorted(dict.fromkeys(heads), key=lambda word: word != "linear")
    return [
        Run(root, config, word.partition("-")[0], word.partition("-")[2], fold, roots[root])
        for word, root, fold in product(heads, roots, dict.fromkeys(folds))
    ]
