"""From a config and a data folder to a bundle."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from rich.console import Console
from torch.utils.data import DataLoader

from mammorank.datasets.cbis import Crop, Split, read_cbis
from mammorank.errors import SetupError
from mammorank.imaging.canvas import Canvas, prepare
from mammorank.scoring.bundle import Manifest, SelfCheck, sha256_of, write_bundle
from mammorank.scoring.fitting import Case, category_malignancy, fit_rule
from mammorank.scoring.session import Device, Session, check_input, scores_in
from mammorank.terms import CATEGORIES
from mammorank_training.config import Config
from mammorank_training.evaluation.figures import figures_by_kind
from mammorank_training.evaluation.trial import in_parallel
from mammorank_training.export import Served, check_against_torch, export
from mammorank_training.fit import fit, mean_loss
from mammorank_training.guard import fit_guard
from mammorank_training.network import Network
from mammorank_training.quantise import quantise
from mammorank_training.samples import Samples

_SOURCE = "CBIS-DDSM validation patients (film, enriched for cancer)"
_CALIBRATION_CROPS, _CHECKED_CROPS = 256, 32


def make_bundle(
    config: Config,
    data: Path,
    folder: Path,
    *,
    not_tissue: Sequence[Path],
    device: Device,
    console: Console,
) -> Path:
    """Train, or resume, in `folder`, and give the bundle's path. Test crops are never opened."""
    collection = read_cbis(data)
    held_out = collection.split(Split.VALIDATION)
    training = [
        crop
        for crop in collection.split(Split.TRAIN)
        if crop.assessment in CATEGORIES or config.targets.ungraded
    ]
    for name, crops in (("training", training), ("validation", held_out)):
        if missing := set(CATEGORIES) - {crop.assessment for crop in crops}:
            raise SetupError(f"No {name} patient in {data} has category {min(missing)}. Add more.")
    where = _torch_device(device)
    console.print(f"{len(training)} training and {len(held_out)} validation crops, on {where}.")
    if collection.missing:
        console.print(f"{len(collection.missing)} crops have no image, as {collection.missing[0]}.")

    def report(epoch: int, loss: float, network: Network) -> None:
        progress = f"Epoch {epoch}/{config.fit.epochs}: loss {loss:.3f}"
        if epoch % config.fit.validate_every == 0:
            progress += f", validation loss {mean_loss(network, held_out, where):.3f}"
        console.print(progress)

    folder.mkdir(parents=True, exist_ok=True)
    network = fit(config, training, folder, device=where, console=console, after_epoch=report)
    console.print("Exporting, and fitting the decision rule to the exported network.")
    manifest, onnx = package(network, training, held_out, not_tissue)
    write_bundle(folder / "bundle", manifest, onnx)
    console.print(
        *(f"{k}: {v:.3f}" for k, v in manifest.figures.items() if v is not None), sep="\n"
    )
    return folder / "bundle"


def package(
    network: Network, training: Sequence[Crop], held_out: Sequence[Crop], not_tissue: Sequence[Path]
) -> tuple[Manifest, bytes]:
    config, canvas = network.config, network.config.canvas
    if config.export.int8:
        some = training[:: max(1, len(training) // _CALIBRATION_CROPS)]
        network = quantise(network, DataLoader(Samples(some, canvas, config.augment, [0]), 8))
    served = Served(
        network, fit_guard(network, training, held_out, not_tissue) if config.export.guard else None
    )
    onnx = export(served)
    session = Session(onnx)
    checked = [prepare(crop.roi(), canvas, crop.lesion_type) for crop in held_out[:_CHECKED_CROPS]]
    tolerance = check_against_torch(served, session, [check_input(canvas), *checked])

    cases = _cases(session, canvas, held_out)
    told_less = [
        _cases(session, canvas, held_out, sized=sized, typed=False) for sized in (True, False)
    ]
    rule = fit_rule(cases, _cases(session, canvas, training), told_less)
    recorded = session.run(check_input(canvas))
    manifest = Manifest(
        name=config.name,
        network_sha256=sha256_of(onnx),
        canvas=canvas,
        rule=rule,
        category_malignancy=category_malignancy(rule, cases, _SOURCE),
        self_check=SelfCheck(
            outputs={name: recorded[name].ravel().tolist() for name in served.scores},
            tolerance=tolerance,
        ),
        figures=figures_by_kind(rule, cases),
        provenance={
            "data": "CBIS-DDSM (Lee et al., DOI 10.7937/K9/TCIA.2016.7O02S9CY), CC BY 3.0",
            "training": {"crops": len(training), "patients": len({c.patient for c in training})},
            "validation": {"crops": len(held_out), "patients": len({c.patient for c in held_out})},
            "not_tissue": [each.resolve().name for each in not_tissue],
            "config": config.model_dump(mode="json"),
        },
    )
    return manifest, onnx


def _cases(
    session: Session,
    canvas: Canvas,
    crops: Sequence[Crop],
    *,
    sized: bool = True,
    typed: bool = True,
) -> list[Case]:
    def case(crop: Crop) -> Case:
        roi = crop.roi() if sized else replace(crop.roi(), spacing=None)
        scores = scores_in(session.run(prepare(roi, canvas, crop.lesion_type if typed else None)))
        return Case(scores, crop.lesion, crop.lesion_type, crop.assessment, crop.malignant)

    return in_parallel(case, crops)


def _torch_device(device: Device) -> torch.device:
    if device == "cuda" and not torch.cuda.is_available():
        raise SetupError("MAMMORANK_DEVICE is cuda, but torch finds no GPU. Set it to cpu or auto.")
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")
