import json

import numpy as np
import pytest
import timm
import torch
from click.testing import CliRunner
from rich.console import Console
from tests.cbis_files import balanced_rows, write_cbis
from tests.images import dicom, roi_of
from tests.site import Site
from timm.models.vision_transformer import VisionTransformer

from mammorank.cli import main
from mammorank.datasets.cbis import SPACING, Split, read_cbis
from mammorank.errors import SetupError
from mammorank.imaging.canvas import prepare
from mammorank.scoring.session import Session, check_input
from mammorank.settings import Settings
from mammorank_training.config import read_config
from mammorank_training.export import Served, check_against_torch, export
from mammorank_training.fit import fit
from mammorank_training.network import Network
from mammorank_training.samples import Samples

CONFIG = """
name = "small"
canvas = { size = 32, speck_gain = 2 }
encoder = { backbone = "vit_for_tests", pretrained = false, frozen_blocks = 1, merge_after = 1 }
augment = { enabled = false, hide_size = 0.1 }
fit = { epochs = 14, batch_size = 8, head_rate = 0.03, averaging = 0.5, validate_every = 7 }
"""
BOTH = """
methods = { ohplall = {}, stick-breaking = { options = { eta = 0.15 } } }
targets = { malignancy = 1, descriptors = 0.1, ungraded = true }
export = { int8 = true, guard = true }
"""


@timm.models.register_model
def vit_for_tests(pretrained, img_size, **_):
    return VisionTransformer(
        img_size, patch_size=8, embed_dim=16, depth=2, num_heads=2, num_classes=0
    )


@pytest.fixture(scope="module")
def cbis(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cbis")
    write_cbis(folder, [*balanced_rows(2), ("mass", "train", "P_90001", 0)])
    return folder


def config_in(folder, text):
    (path := folder / "config.toml").write_text(text)
    return path


def mammorank(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_training_and_serving_give_the_network_the_same_tensor(tmp_path):
    ((_, pixels),) = write_cbis(tmp_path, [("calc", "train", "P_00001", 5)], "tcia").items()
    (crop,) = read_cbis(tmp_path).crops
    canvas = read_config(config_in(tmp_path, CONFIG + BOTH)).canvas
    trained_on = Samples([crop], canvas)[0]
    served = prepare(roi_of(dicom(pixels, PixelSpacing=list(SPACING))), canvas, crop.lesion_type)
    np.testing.assert_array_equal(trained_on.image, served.image)
    np.testing.assert_array_equal(trained_on.context, served.context)


def test_a_resumed_run_ends_with_the_same_weights(cbis, tmp_path):
    text = CONFIG.replace("epochs = 14", "epochs = 2").replace("enabled = false", "enabled = true")
    config = read_config(config_in(tmp_path, text + BOTH))
    crops = read_cbis(cbis).split(Split.TRAIN)

    def train(name, after_epoch=lambda *_: None, config=config):
        (folder := tmp_path / name).mkdir(exist_ok=True)
        options = {"device": torch.device("cpu"), "console": Console(), "after_epoch": after_epoch}
        return fit(config, crops, folder, **options).state_dict()

    with pytest.raises(ZeroDivisionError):
        train("stopped", lambda *_: 1 / 0)
    torch.testing.assert_close(train("stopped"), train("straight"), rtol=0, atol=0)
    with pytest.raises(SetupError, match="another config"):
        train("stopped", config=config.model_copy(update={"seed": 1}))


def test_train_writes_a_bundle_that_evaluate_describes(cbis, tmp_path, monkeypatch):
    monkeypatch.setattr("mammorank_training.evaluation.figures.RESAMPLES", 20)
    monkeypatch.setattr("mammorank_training.evaluation.stress._UNSEEN_SEEDS", range(900, 903))
    config = config_in(tmp_path, CONFIG + BOTH)
    bundle = mammorank("train", config, "--data", cbis, "--out", tmp_path).strip()
    manifest = json.loads((tmp_path / "bundle" / "manifest.json").read_text())
    assert b"site-packages" not in (tmp_path / "bundle" / "model.onnx").read_bytes()

    options = ("evaluate", "--data", cbis, "--model", bundle, "--json")
    figures = json.loads(mammorank(*options, "--card", tmp_path))
    assert figures["calcification_mae"] < 0.75  # always answering 4 gives 1
    assert figures["refused"] == 0
    assert manifest["figures"].items() <= figures.items()
    assert "| Mirrored |" in (tmp_path / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("method", "has", "lacks"),
    [
        ("ohplall", "projection_score", "probabilities"),
        ("stick-breaking", "probabilities", "centroid_distances"),
    ],
)
def test_a_method_trains_and_is_served_alone(cbis, tmp_path, method, has, lacks):
    config = config_in(tmp_path, f"{CONFIG}[methods.{method}]")
    mammorank("train", config, "--data", cbis, "--out", tmp_path)
    with Site(Settings(model=tmp_path / "bundle")) as site:
        answer = site.predict()
        assert site.counts("lesions") == {answer["birads"]: (1,)}
    assert answer[has] is not None
    assert answer[lacks] is answer["malignancy_probability"] is None


def test_a_convolutional_network_exports_and_a_wrong_export_is_caught(tmp_path):
    text = CONFIG.replace("vit_for_tests", "test_resnet").replace(
        ", frozen_blocks = 1, merge_after = 1", ""
    )
    config = read_config(config_in(tmp_path, f"{text}[methods.ohplall]"))
    served, other = (Served(Network(config), None) for _ in range(2))
    session, inputs = Session(export(served)), [check_input(config.canvas)]
    assert check_against_torch(served, session, inputs) == 0.001
    with pytest.raises(SetupError, match="differ from torch"):
        check_against_torch(other, session, inputs)


def test_a_misspelt_option_is_refused(tmp_path):
    with pytest.raises(SetupError, match=r"fit\.epoch: Extra inputs"):
        read_config(config_in(tmp_path, CONFIG.replace("epochs", "epoch") + BOTH))
