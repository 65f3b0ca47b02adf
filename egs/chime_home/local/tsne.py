"""Draw a system's clip scores before and after the MFoM map, with t-SNE."""

from collections import Counter
from pathlib import Path

import numpy as np
import torch
from corpus import run
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from aedtk.console import say
from aedtk.data.datadir import read_datadir
from aedtk.data.labels import read_labels
from aedtk.models.losses.mfom import soft_labels
from aedtk.storage.files import atomic

COLOURED = 9  # the commonest sets of tags; all others are grey


def draw(test_dir: Path, system_dir: Path, picture: Path) -> None:
    data = read_datadir(test_dir)
    decoded = read_labels(system_dir / "tag_scores.tsv").tag_scores or {}
    present = {id_: data.classes_in(id_) for id_ in data.audio}
    scores = torch.tensor([[decoded[id_][tag] for tag in data.classes] for id_ in present])
    labels = torch.tensor([[tag in tags for tag in data.classes] for tags in present.values()])
    panels = {
        "Scores g": scores,
        "After the map: s, which uses the true tags": soft_labels(scores, labels.float(), 3.0, 0.0),
    }
    names = np.array([" ".join(sorted(tags)) or "no tag" for tags in present.values()])
    common = [name for name, _ in Counter(names).most_common(COLOURED)]

    figure = Figure(figsize=(11, 5), layout="constrained")
    figure.suptitle(f"t-SNE of {system_dir} on {test_dir}", parse_math=False)
    embedding = TSNE(perplexity=min(30, len(names) / 3), init="random", random_state=0)
    for axes, (title, values) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        points = embedding.fit_transform(values.numpy())
        axes.scatter(*points[~np.isin(names, common)].T, s=12, color="0.8", label="others")
        for name, colour in zip(common, "012345689", strict=False):  # C7 is grey
            axes.scatter(*points[names == name].T, s=12, color=f"C{colour}", label=name)
        axes.set(title=title, xticks=[], yticks=[])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", title="Tags")
    with atomic(picture) as temporary:
        figure.savefig(temporary, dpi=150)
    say(f"Wrote {picture.absolute()}")


if __name__ == "__main__":
    run(draw)
