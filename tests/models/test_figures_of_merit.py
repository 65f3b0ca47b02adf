import pytest
import torch
from sklearn.metrics import confusion_matrix, f1_score

from aedtk.models.losses.figures_of_merit import LearntError, eer_objective, f1_objective
from aedtk.models.losses.mfom import soft_labels
from aedtk.models.model import Model


def decisions(seed):
    generator = torch.Generator().manual_seed(seed)
    return (torch.rand(3, 60, 4, generator=generator) < 0.6).float()


@pytest.mark.parametrize("seed", range(4))
def test_on_hard_decisions_the_objectives_are_the_metrics(seed):
    absent, y, counted = decisions(seed)
    rows = counted > 0
    f1 = f1_score(y[rows], 1 - absent[rows])
    assert f1_objective(absent, y, counted).item() == pytest.approx(1 - f1, abs=1e-5)
    errors = []
    for own, truth, said in zip(rows.T, y.T, 1 - absent.T, strict=True):
        (_, false_alarms), (misses, _) = confusion_matrix(truth[own], said[own], normalize="true")
        errors.append(false_alarms + 0.5 * abs(misses - false_alarms))
    assert eer_objective(absent, y, counted, 0.5).item() == pytest.approx(sum(errors) / 4, abs=1e-5)


def test_a_batch_with_no_ones_gives_a_finite_gradient():
    logits, y = torch.randn(5, 3, requires_grad=True), torch.zeros(5, 3)
    absent = LearntError(torch.full((3,), 3.0), 0)(logits.sigmoid(), y)
    (f1_objective(absent, y, 1 - y) + eer_objective(absent, y, 1 - y, 1)).backward()
    assert logits.grad.isfinite().all()


def test_alpha_and_beta_start_as_configured_and_learn():
    error, g, y = LearntError(torch.tensor([1.0, 2, 3, 4]), 0.5), torch.rand(60, 4), decisions(0)[0]
    torch.testing.assert_close(1 - error(g, y), soft_labels(g, y, error.alpha, 0.5))
    f1_objective(error(g, y), y, torch.ones_like(y)).backward()
    assert all(weight.grad.all() for weight in error.parameters())


@pytest.mark.parametrize("loss", ["mfom_f1", "mfom_eer"])
@pytest.mark.parametrize("train", ["train", "train_tagged"])
def test_they_learn_from_scratch_for_frames_and_for_tags(toy, tmp_path, loss, train):
    toy.train(tmp_path, f"train.loss={loss}", "train.epochs=25", "model.window=4", train=train)
    assert min(Model.load(tmp_path).valid_f1) > 0.8
