from collections import Counter

import numpy as np
import pytest
import torch

from aedtk.data.rolls import SPAN
from aedtk.features.store import Recording
from aedtk.training.batches import Batch, Batches
from aedtk.training.objective import Objective, linear_softmax
from aedtk.training.sets import LabelledSet, TrainingSets

HOP = 0.02


def timed_sets(lengths, events):
    """Strong recordings in which every value of a frame is the frame's time."""
    sets = TrainingSets.__new__(TrainingSets)
    sets.classes, sets.hop = ["a", "b", "c"], HOP
    frames = [np.tile(np.arange(n, dtype=np.float32)[:, None] * HOP, 16) for n in lengths]
    recordings = [Recording(str(n), each, None) for n, each in enumerate(frames)]
    sets.strong = LabelledSet(recordings, [np.array(events, SPAN)] * len(lengths))
    sets.weak, sets.unlabelled = LabelledSet(), LabelledSet()
    return sets


@pytest.mark.parametrize("stretch", [0, 0.3])
@pytest.mark.parametrize("crops", ["random", "fixed"])
def test_targets_stay_with_their_frames(small_network, crops, stretch):
    config = small_network(f"train.crops={crops}", f"augment.stretch={stretch}").config
    batches = Batches(timed_sets([37, 260, 333], [(0.3, 0.6, 1), (2, 4, 1)]), config, 2, 0, 1)
    for step in range(10):
        features, targets, mask = batches[step]
        times = features[:, 1::2, 0][mask]
        clear = (times[:, None] - torch.tensor([0.3, 0.6, 2, 4])).abs().amin(1) > 1.5 * HOP
        active = ((times > 0.3) & (times < 0.6)) | ((times > 2) & (times < 4))
        assert torch.equal(targets[mask][clear, 1], active[clear])
        assert not targets[..., [0, 2]].any()


def test_an_epoch_of_fixed_crops_counts_each_frame_once_over_all_processes(small_network):
    config, lengths = small_network("train.crops=fixed").config, [36, 260, 400, 800]
    seen = Counter()
    for rank in range(2):
        batches = Batches(timed_sets(lengths, []), config, 2, rank, 2)
        for step in range(batches.steps_an_epoch):
            features, _, mask = batches[step]
            for crop, row, real in zip(batches.crops(step)[0], features, mask, strict=True):
                seen.update((crop.recording, round(t / HOP)) for t in row[::2, 0][real].tolist())
    assert seen == Counter((n, at) for n, size in enumerate(lengths) for at in range(0, size, 2))


def test_processes_share_the_batch_that_one_would_have(small_network):
    config, sets = small_network().config, timed_sets([5000], [(1, 90, 0)])
    whole = Batches(sets, config, 2, 0, 1)
    halves = [Batches(sets, config, 2, rank, 2).crops(7)[0] for rank in range(2)]
    assert sorted(halves[0] + halves[1]) == sorted(whole.crops(7)[0]) != sorted(whole.crops(8)[0])
    assert not set(halves[0]) & set(halves[1])


def test_balance_finds_rare_events(small_network):
    def share_with_the_event(balance):
        config = small_network(f"train.balance={balance}").config
        batches = Batches(timed_sets([50000], [(500, 501, 2)]), config, 2, 0, 1)
        return np.mean([batches[step].targets[..., 2].any(1).numpy() for step in range(10)])

    assert share_with_the_event(0) < 0.05 and share_with_the_event(1) > 0.95


@pytest.mark.parametrize("mix", [0, 1])
@pytest.mark.parametrize("loss", ["bce", "mfom"])
def test_padding_counts_in_no_loss(small_network, loss, mix):
    network = small_network(f"train.loss={loss}", f"augment.mix={mix}", "train.crops=fixed")
    batch = Batches(timed_sets([36, 130], [(0.3, 0.6, 1)]), network.plan, 2, 0, 1)[0]
    logits = torch.randn(batch.targets.shape, requires_grad=True)
    value = Objective(lambda *_: logits, network, [8, 0, 0])(batch, torch.ones(()))
    value.backward()
    assert not batch.mask.all()
    assert torch.equal(logits.grad.any(-1), batch.mask)
    if (loss, mix) == ("bce", 0):
        real = logits[batch.mask], batch.targets[batch.mask].float()
        torch.testing.assert_close(value, torch.nn.BCEWithLogitsLoss()(*real))


def test_linear_softmax_is_its_equation_and_stays_finite():
    logits = torch.randn(2, 30, 3, generator=torch.Generator().manual_seed(0))
    z = logits.sigmoid()
    torch.testing.assert_close(linear_softmax(logits).sigmoid(), z.square().sum(1) / z.sum(1))
    assert linear_softmax(torch.tensor([[[-300.0, 300.0]] * 4])).isfinite().all()


def test_the_teacher_labels_frames_but_never_with_a_class_that_is_not_tagged(small_network):
    """With a teacher that hears everything, only an untagged class is pushed down."""
    teacher = small_network("mixed.weak_weight=0")
    teacher.head.bias.data.fill_(20)
    logits = torch.zeros(3, 50, 3, requires_grad=True)
    targets = torch.zeros(3, 50, 3, dtype=torch.bool)
    targets[1, :, 0] = True
    batch = Batch(torch.zeros(3, 100, 16), targets, torch.ones(3, 50, dtype=torch.bool))
    objective = Objective(lambda *_: logits, teacher, [1, 1, 1])
    objective(batch, torch.tensor(1.0)).backward()
    raised = (logits.grad < 0).all(1).tolist()
    assert raised == [[False] * 3, [True, False, False], [True] * 3]  # strong, weak, unlabelled


def test_a_student_that_agrees_with_its_teacher_stays_put(small_network):
    """Logits of zero stand for even odds, which sharpening leaves alone."""
    teacher = small_network()
    teacher.head.weight.data.zero_()
    teacher.head.bias.data.zero_()
    logits = torch.zeros(2, 50, 3, requires_grad=True)
    targets, mask = torch.zeros(2, 50, 3, dtype=torch.bool), torch.ones(2, 50, dtype=torch.bool)
    objective = Objective(lambda *_: logits, teacher, [1, 0, 1])
    objective(Batch(torch.zeros(2, 100, 16), targets, mask), torch.tensor(1.0)).backward()
    assert logits.grad[0].min() > 1e-3 and logits.grad[1].abs().max() < 1e-7
