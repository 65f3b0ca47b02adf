import pytest
import torch
from torch.testing import assert_close

from aedtk.training.muon import Muon


@pytest.mark.parametrize("shape", [(24, 60), (60, 24), (24, 4, 3, 3)])
def test_steps_equal_pytorchs_muon_for_matrices_and_its_adamw_for_the_rest(shape):
    torch.manual_seed(0)
    start, start_bias = torch.randn(shape), torch.randn(5)
    weight, bias, their_weight, their_bias = (
        torch.nn.Parameter(value.clone())
        for value in (start, start_bias, start.flatten(1), start_bias)
    )
    optimizers = [
        Muon([weight, bias], [weight], torch.tensor(0.01), decay=0.3),
        torch.optim.Muon([their_weight], 0.01, 0.3, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([their_bias], 0.01, weight_decay=0.3),
    ]
    for _ in range(5):
        weight.grad, bias.grad = torch.randn(shape), torch.randn(5)
        their_weight.grad, their_bias.grad = weight.grad.flatten(1).clone(), bias.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert_close(bias, their_bias)
    # PyTorch orthogonalises in bfloat16. The weights have moved by about 0.02.
    assert_close(weight.flatten(1), their_weight, atol=1e-3, rtol=0)
