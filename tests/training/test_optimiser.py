import os

import pytest

if not os.environ.get("CI"):  # where a missing PyTorch is a failure
    pytest.importorskip("torch")

import torch

from lrface.training.neural.optimiser import Optimiser


@pytest.mark.parametrize("shape", [(16, 48, 1), (64, 16, 1), (32, 16, 3)])
def test_kernels_move_as_under_pytorchs_own_muon(shape):
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(*shape)
    start = layer.weight.detach().flatten(1).clone()
    theirs = start.clone().requires_grad_()
    reference = torch.optim.Muon([theirs], 0.01, 0.05, 0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw")
    optimiser = Optimiser(layer, 0.01)
    for _ in range(3):
        theirs.grad = torch.randn_like(theirs)
        optimiser.step((layer.weight.flatten(1) * theirs.grad).sum(), progress=0.1)
        reference.step()
    assert (layer.weight.flatten(1) - theirs).norm() < 0.05 * (theirs - start).norm()
