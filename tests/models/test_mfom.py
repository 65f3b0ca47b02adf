import math

import pytest
import torch
from torch.testing import assert_close

from aedtk.models.losses.mfom import mfom_loss, misclassification, soft_labels

G, Y = torch.tensor([0.9, 0.2, 0.4, 0.7]).double(), torch.tensor([1, 0, 0, 1]).double()
ROWS = torch.tensor([[1, 0, 0, 1], [0, 0, 0, 0], [1, 1, 1, 1], [0, 1, 0, 0]]).double()


def plain_soft_labels(g, y, alpha, beta):
    soft = []
    for k in range(len(g)):
        rivals = [g[j] for j in range(len(g)) if y[j] != y[k]] or [1 - y[k]]
        psi = -g[k] + math.log(sum(map(math.exp, rivals)) / len(rivals))
        soft.append(1 - 1 / (1 + math.exp(-(alpha[k] * psi + beta))))
    return soft


def random_logits(*shape):
    return torch.randn(*shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


def test_the_worked_example():
    psi, soft = [-0.59501, 0.60499, 0.40499, -0.39501], [0.85632, 0.14004, 0.22882, 0.76585]
    assert misclassification(G, Y).tolist() == pytest.approx(psi, abs=1e-5)
    assert soft_labels(G, Y, 3.0, 0.0, 1).tolist() == pytest.approx(soft, abs=1e-5)
    assert mfom_loss(G.logit(), Y, 3.0, 0.0, 1).item() == pytest.approx(1.997018, abs=1e-6)


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("labels", ROWS)
def test_soft_labels_follow_the_equations_with_an_alpha_a_class(labels, repeats):
    alpha, expected = [1.0, 2.0, 3.0, 5.0], G.tolist()
    for _ in range(repeats):
        expected = plain_soft_labels(expected, labels.tolist(), alpha, 0.3)
    soft = soft_labels(G, labels, torch.tensor(alpha), 0.3, repeats)
    assert soft.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("repeats", [1, 3])
def test_the_gradient_is_the_numerical_one(repeats):
    logits = random_logits(4, 4).requires_grad_()
    assert torch.autograd.gradcheck(lambda z: mfom_loss(z, ROWS, 3.0, 0.1, repeats), logits)


def test_without_a_gradient_through_the_labels_it_is_cross_entropy_on_them():
    logits = random_logits(4, 4).requires_grad_()
    mfom_loss(logits, ROWS, through_labels=False).sum().backward()
    assert_close(logits.grad, logits.sigmoid() - soft_labels(logits.sigmoid(), ROWS))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("size", [1, 200])
def test_rows_without_rivals_and_saturated_scores_stay_finite(dtype, size):
    logits = (size * random_logits(4, 4)).to(dtype).requires_grad_()
    with torch.autocast("cpu", torch.bfloat16, enabled=dtype == torch.bfloat16):
        loss = mfom_loss(logits, ROWS.to(dtype), repeats=3)
    loss.sum().backward()
    assert logits.grad.isfinite().all()
    assert_close(loss, mfom_loss(logits.double(), ROWS, repeats=3).float(), atol=1e-4, rtol=1e-4)


def test_in_detection_each_frame_is_a_row():
    logits, labels = random_logits(2, 4, 4), torch.stack([ROWS, ROWS.flip(0)])
    rows = map(mfom_loss, logits.flatten(0, 1), labels.flatten(0, 1))
    assert_close(mfom_loss(logits, labels), torch.stack(list(rows)).view(2, 4))
