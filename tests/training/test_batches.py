from collections import Counter

import numpy as np
import pytest
import torch

from aedtk.data.events import Event, Region
from aedtk.data.excerpts import Excerpt
from aedtk.features.part import Recording
from aedtk.inference.excerpts import Example
from aedtk.training.batches import Batch, Batches
from aedtk.training.objective import Objective, linear_softmax

HOP, CLASSES = 0.02, ["a", "b", "c"]


def timed(frames):
    """A recording in which every value of a frame is the frame's time."""
    return Recording("", np.tile(np.arange(frames, dtype=np.float32)[:, None] * HOP, 16), None)


def timed_batches(lengths, events, plan, rank=0, ranks=1):
    labels = [Event(onset, offset, CLASSES[label]) for onset, offset, label in events]
    examples = [
        Example(Excerpt("", 0, n * HOP, labels, [Region(0, n * HOP)], True), timed(n))
        for n in lengths
    ]
    return Batches([examples, [], []], CLASSES, plan, HOP, 2, rank, ranks)


@pytest.mark.parametrize("stretch", [0, 0.3])
@pytest.mark.parametrize("crops", ["random", "fixed"])
def test_targets_stay_with_their_frames(small_network, crops, stretch):
    plan = small_network(f"train.crops={crops}", f"augment.stretch={stretch}").plan
    batches = timed_batches([37, 260, 333], [(0.3, 0.6, 1), (2, 4, 1)], plan)
    for step in range(10):
        features, targets, mask = batches[step]
        mask = mask.all(2)
        times = features[:, 1::2, 0][mask]
        clear = (times[:, None] - torch.tensor([0.3, 0.6, 2, 4])).abs().amin(1) > 1.5 * HOP
        active = ((times > 0.3) & (times < 0.6)) | ((times > 2) & (times < 4))
        assert torch.equal(targets[mask][clear, 1].bool(), active[clear])
        assert not targets[..., [0, 2]].any()


def test_an_epoch_of_fixed_crops_counts_each_frame_once_over_all_processes(small_network):
    plan, lengths = small_network("train.crops=fixed").plan, [36, 260, 400, 800]
    seen = Counter()
    for rank in range(2):
        batches = timed_batches(lengths, [], plan, rank, 2)
        for step in range(batches.steps_per_epoch):
            features, _, mask = batches[step]
            for crop, row, real in zip(batches.crops(step)[0], features, mask.all(2), strict=True):
                seen.update((crop.example, round(t / HOP)) for t in row[::2, 0][real].tolist())
    assert seen == Counter((n, at) for n, size in enumerate(lengths) for at in range(0, size, 2))


def test_processes_share_the_batch_that_one_would_have(small_network):
    given = [5000], [(1, 90, 0)], small_network().plan
    whole = timed_batches(*given)
    halves = [timed_batches(*given, rank, 2).crops(7)[0] for rank in range(2)]
    assert sorted(halves[0] + halves[1]) == sorted(whole.crops(7)[0]) != sorted(whole.crops(8)[0])
    assert not set(halves[0]) & set(halves[1])


def test_balance_finds_rare_events(small_network):
    def share_with_the_event(balance):
        plan = small_network(f"train.balance={balance}").plan
        batches = timed_batches([50000], [(500, 501, 2)], plan)
        return np.mean([batches[step].targets[..., 2].any(1).numpy() for step in range(10)])

    assert share_with_the_event(0) < 0.05 and share_with_the_event(1) > 0.95


@pytest.mark.parametrize("mix", [0, 1])
@pytest.mark.parametrize("loss", ["bce", "mfom"])
def test_padding_counts_in_no_loss(small_network, loss, mix):
    network = small_network(f"train.loss={loss}", f"augment.mix={mix}", "train.crops=fixed")
    batch = timed_batches([36, 130], [(0.3, 0.6, 1)], network.plan)[0]
    logits = torch.randn(batch.targets.shape, requires_grad=True)
    value = Objective(lambda *_: logits, network, [8, 0, 0])(batch, torch.ones(()))
    value.backward()
    assert not batch.mask.all()
    taught, real = logits.grad.any(-1), batch.mask.all(-1)
    assert taught.any() and not taught[~real].any()
    assert mix or torch.equal(taught, real)  # a partner's padding hides frames too
    if (loss, mix) == ("bce", 0):
        pair = logits[batch.mask], batch.targets[batch.mask].float()
        torch.testing.assert_close(value, torch.nn.BCEWithLogitsLoss()(*pair))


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
    targets = torch.zeros(3, 50, 3)
    targets[1, :, 0] = 1
    batch = Batch(torch.zeros(3, 100, 16), targets, torch.ones(3, 50, 3, dtype=torch.bool))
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
    targets, mask = torch.zeros(2, 50, 3), torch.ones(2, 50, 3, dtype=torch.bool)
    objective = Objective(lambda *_: logits, teacher, [1, 0, 1])
    objective(Batch(torch.zeros(2, 100, 16), targets, mask), torch.tensor(1.0)).backward()
    assert logits.grad[0].min() > 1e-3 and logits.grad[1].abs().max() < 1e-7


@pytest.mark.parametrize("frames", [380, 400, 700])
def test_a_bag_covers_its_whole_clip_and_nothing_else(small_network, frames):
    plan = small_network("train.bag=4", "augment.stretch=0.3").plan
    start, stop = 2, 2 + frames * HOP
    clip = Excerpt("", start, stop, [Event(start, stop, "b")], [Region(start, stop)], False)
    batches = Batches([[], [Example(clip, timed(1000))], []], CLASSES, plan, HOP, 2)
    for step in range(5):
        features, targets, mask = batches[step]
        assert mask.all() and (targets == torch.tensor([0, 1, 0])).all()
        for bag in features[..., 0].reshape(-1, 4 * 100):
            heard = np.unique([start, *bag, stop])
            assert heard[-1] - heard[0] == pytest.approx(stop - start)
            assert np.diff(heard).max() < 2.5 * HOP


def test_the_teacher_may_hear_a_class_that_the_tags_leave_unknown(small_network):
    teacher = small_network("mixed.weak_weight=0")
    teacher.head.bias.data.fill_(20)
    logits, mask = torch.zeros(2, 50, 3, requires_grad=True), torch.ones(2, 50, 3, dtype=torch.bool)
    mask[1, :, 2] = False
    batch = Batch(torch.zeros(2, 100, 16), torch.zeros(2, 50, 3), mask)
    Objective(lambda *_: logits, teacher, [1, 1, 0])(batch, torch.tensor(1.0)).backward()
    assert (logits.grad[1] < 0).all(0).tolist() == [False, False, True]
