"""The training loop. A run that is stopped and resumed ends with the same weights."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from mammorank.datasets.cbis import Crop
from mammorank.errors import SetupError
from mammorank_training.config import Config
from mammorank_training.network import Network
from mammorank_training.samples import Samples

CHECKPOINT = "checkpoint.pt"
_NO_EFFECT: dict[str, Any] = dict.fromkeys(("name", "notes", "export"), True) | {
    "fit": {"workers", "validate_every"}
}


def fit(
    config: Config,
    crops: Sequence[Crop],
    folder: Path,
    *,
    device: torch.device,
    console: Console,
    after_epoch: Callable[[int, float, Network], None],
) -> Network:
    """Train on `crops`, going on from the checkpoint in `folder` if there is one.

    `after_epoch` gets the epoch's number, its mean loss, and the network as it would be kept.
    """
    checkpoint = folder / CHECKPOINT
    torch.manual_seed(config.seed)
    run = _Run(config, crops, device, fresh=not checkpoint.exists())
    if checkpoint.exists():
        run.load(checkpoint)
        console.print(f"Resuming after epoch {run.epoch} of {config.fit.epochs}.")
    while run.epoch < config.fit.epochs:
        loss = run.train_epoch(console)
        run.save(checkpoint)
        after_epoch(run.epoch, loss, run.kept)
    return run.kept.cpu()


def mean_loss(network: Network, crops: Sequence[Crop], device: torch.device) -> float:
    """Without augmentation. Batches are mixed, since OHPLall compares the classes within one."""
    config, losses = network.config, []
    order = np.random.default_rng(0).permutation(len(crops)).tolist()
    for batch in DataLoader(Samples(crops, config.canvas), config.fit.batch_size, sampler=order):
        batch = batch.to(device)
        with torch.no_grad(), mixed_precision(config, device):
            outputs = network(batch.image, batch.context)
        losses.append(network.loss(outputs, batch).item())
    return float(np.mean(losses))


def mixed_precision(config: Config, device: torch.device) -> torch.autocast:
    """bfloat16 needs no loss scaling. Where the hardware lacks it, float32 is faster."""
    native = (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if device.type == "cuda"
        else torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
    enabled = config.fit.mixed_precision and native
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


class _Run:
    def __init__(
        self, config: Config, crops: Sequence[Crop], device: torch.device, *, fresh: bool
    ) -> None:
        self.config, self.crops, self.device, self.epoch = config, crops, device, 0
        self.batch_size = min(config.fit.batch_size, len(crops))
        self.network = Network(config, pretrained=config.encoder.pretrained and fresh).to(device)
        self.average = AveragedModel(
            self.network, multi_avg_fn=get_ema_multi_avg_fn(config.fit.averaging), use_buffers=True
        )
        groups = _parameter_groups(self.network, config)
        self.optimiser = torch.optim.AdamW(groups, fused=True)
        self.schedule = torch.optim.lr_scheduler.OneCycleLR(
            self.optimiser,
            max_lr=[group["lr"] for group in groups],
            total_steps=config.fit.epochs * (len(crops) // self.batch_size),
            pct_start=0.15,
            cycle_momentum=False,
        )

    @property
    def kept(self) -> Network:
        assert isinstance(self.average.module, Network)
        return self.average.module.eval()

    def train_epoch(self, console: Console) -> float:
        config, self.epoch = self.config, self.epoch + 1
        seed = (config.seed, self.epoch)
        torch.manual_seed(int(np.random.SeedSequence(seed).generate_state(1)[0]))
        batches = DataLoader(
            Samples(self.crops, config.canvas, config.augment, seed),
            batch_size=self.batch_size,
            shuffle=True,
            drop_last=True,
            num_workers=config.fit.workers,
        )
        self.network.train()
        losses: list[Tensor] = []
        title = f"Epoch {self.epoch}/{config.fit.epochs}"
        quiet = not console.is_terminal
        for batch in track(batches, title, console=console, transient=True, disable=quiet):
            batch = batch.to(self.device)
            with mixed_precision(config, self.device):
                outputs = self.network(batch.image, batch.context)
            loss = self.network.loss(outputs, batch)
            if not loss.isfinite():
                raise SetupError("The loss is no longer finite. Lower the rates under [fit].")
            self.optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
            self.optimiser.step()
            self.schedule.step()
            self.average.update_parameters(self.network)
            losses.append(loss.detach())
        return torch.stack(losses).mean().item()

    def save(self, path: Path) -> None:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        unfinished = path.with_suffix(".part")
        torch.save(state | {"epoch": self.epoch, "identity": self._identity()}, unfinished)
        unfinished.replace(path)

    def load(self, path: Path) -> None:
        state = torch.load(path, map_location=self.device, weights_only=True)
        if state["identity"] != self._identity():
            raise SetupError(
                f"{path} was made with another config or other crops. Choose another --out folder."
            )
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.epoch = state["epoch"]

    def _parts(self) -> dict[str, Any]:
        names = ("network", "average", "optimiser", "schedule")
        return {name: getattr(self, name) for name in names}

    def _identity(self) -> dict[str, Any]:
        """All that decides the weights."""
        recipe = self.config.model_dump(exclude=_NO_EFFECT)
        return recipe | {"crops": [crop.name for crop in self.crops]}


def _parameter_groups(network: Network, config: Config) -> list[dict[str, Any]]:
    """A rate for each stage and for the heads, with no weight decay on biases and norms."""
    stages = [
        (stage, config.fit.encoder_rate * config.fit.block_decay**height)
        for height, stage in enumerate(reversed(network.encoder.stages()))
    ]
    heads = [each for name, each in network.named_parameters() if not name.startswith("encoder.")]
    return [
        {"params": chosen, "lr": rate, "weight_decay": config.fit.weight_decay * decays}
        for parameters, rate in [*stages, (heads, config.fit.head_rate)]
        for decays in (True, False)
        if (chosen := [p for p in parameters if p.requires_grad and (p.ndim > 1) == decays])
    ]
