"""8-bit weights and activations for the encoder's linear layers.

Scales are fixed here, so one ROI's score cannot depend on another's. The exported operators are
the standard QuantizeLinear and DequantizeLinear, which a CPU fuses into integer products and CUDA
runs as they stand.
"""

from collections.abc import Iterable
from copy import deepcopy

import torch
from torch import Tensor, nn

from mammorank.errors import SetupError
from mammorank_training.network import Network
from mammorank_training.samples import Sample

_WEIGHT_LEVELS = 64
"""Each side of zero. Any more, and a processor without VNNI overflows and gives other scores."""

_MIGRATION = 0.8
"""How much of the inputs' unevenness moves into the weights (SmoothQuant: Xiao et al., 2023)."""


class _Inputs:
    """What a layer has been given: each channel's range, and the sums of their products."""

    def __init__(self, width: int) -> None:
        self.low, self.high = torch.full([width], torch.inf), torch.full([width], -torch.inf)
        self.products = torch.zeros(width + 1, width + 1, dtype=torch.float64)

    def watch(self, _: nn.Module, inputs: tuple[Tensor]) -> None:
        rows = inputs[0].flatten(0, -2)
        self.low, self.high = self.low.minimum(rows.amin(0)), self.high.maximum(rows.amax(0))
        rows = nn.functional.pad(rows, (0, 1), value=1)
        self.products += rows.T @ rows

    def moments(self) -> tuple[Tensor, Tensor]:
        products = self.products / self.products[-1, -1]
        mean = products[-1, :-1]
        return mean.float(), products[:-1, :-1] - mean.outer(mean)


class Int8Linear(nn.Module):
    gain: Tensor
    shift: Tensor
    one: Tensor
    zero: Tensor
    weight: Tensor
    weight_zero: Tensor
    weight_step: Tensor
    bias: Tensor

    def __init__(self, layer: nn.Linear, seen: _Inputs) -> None:
        super().__init__()
        weight, (mean, covariance) = layer.weight.detach(), seen.moments()
        centre, reach = (seen.high + seen.low) / 2, ((seen.high - seen.low) / 2).clamp(min=1e-4)
        gain = weight.abs().amax(0).clamp(min=1e-6) ** (1 - _MIGRATION) / reach**_MIGRATION
        gain *= 127 / (gain * reach).max()
        step = (weight / gain).abs().amax(1).clamp(min=1e-12) / _WEIGHT_LEVELS
        levels = _round_together(weight / gain / step[:, None], covariance * gain.outer(gain))
        # The bias makes the mean input give exactly the output that it gave before.
        bias = layer(mean).detach() - step * (levels @ ((mean - centre) * gain))
        buffers = {
            "gain": gain,
            "shift": -centre * gain,
            "one": torch.tensor(1.0),
            "zero": torch.tensor(128, dtype=torch.uint8),
            "weight": levels.T.to(torch.int8).contiguous(),
            "weight_zero": torch.tensor(0, dtype=torch.int8),
            "weight_step": step,
            "bias": bias,
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer)

    def forward(self, features: Tensor) -> Tensor:
        features = features * self.gain + self.shift
        if torch.onnx.is_in_onnx_export():
            levels = _op("QuantizeLinear", torch.uint8, features, self.one, self.zero)
            features = _op("DequantizeLinear", torch.float32, levels, self.one, self.zero)
            weight = _op("DequantizeLinear", torch.float32, self.weight, self.one, self.weight_zero)
        else:
            features, weight = features.round().clamp(-128, 127), self.weight.float()
        # Scaling between product and bias also keeps ONNX Runtime from fusing the two as floats.
        return features @ weight * self.weight_step + self.bias


@torch.no_grad()
def quantise(network: Network, batches: Iterable[Sample]) -> Network:
    """A copy that is fitted to the inputs that `batches` produce."""
    network = deepcopy(network).eval()
    layers = {n: m for n, m in network.encoder.named_modules() if isinstance(m, nn.Linear)}
    if not layers:
        raise SetupError("export.int8 needs a transformer: this backbone has no linear layers.")
    seen = {name: _Inputs(layer.in_features) for name, layer in layers.items()}
    hooks = [layers[name].register_forward_pre_hook(each.watch) for name, each in seen.items()]
    for batch in batches:
        network(batch.image, batch.context)
    for hook in hooks:
        hook.remove()
    for name, layer in layers.items():
        network.encoder.set_submodule(name, Int8Linear(layer, seen[name]))
    return network


def _round_together(weight: Tensor, covariance: Tensor) -> Tensor:
    """Round one input's weights at a time, and let the later ones make up the error.

    This is GPTQ (Frantar et al., 2023). `weight` is (outputs, inputs), in levels.
    """
    damping = (0.01 * covariance.diag().mean() + 1e-9) * torch.eye(len(covariance))
    carry = torch.linalg.cholesky(torch.linalg.inv(covariance + damping), upper=True).float()
    rows = weight.T.contiguous()
    for at, row in enumerate(rows):
        rounded = row.round().clamp(-_WEIGHT_LEVELS, _WEIGHT_LEVELS)
        rows[at + 1 :].addr_(carry[at, at + 1 :], (rounded - row) / carry[at, at])
        row.copy_(rounded)
    return rows.T


def _op(name: str, dtype: torch.dtype, *inputs: Tensor) -> Tensor:
    return torch.onnx.ops.symbolic(name, inputs, dtype=dtype, shape=inputs[0].shape)
