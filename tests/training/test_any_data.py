import json
import subprocess
import sys

import imagecodecs
import numpy as np
import pytest
import torch
from tests.commands import complaint, mammorank

from mammorank_training.methods import METHODS

DENSE = """
name = "dense"
dense = { layers = [16, 16], dropout = 0 }
fit = { epochs = 25, batch_size = 32, head_rate = 0.03 }
"""


@pytest.fixture
def features(tmp_path):
    """Six classes. One column gives them away, but for a code where it is missing."""
    rng = np.random.default_rng(0)
    lines = ["signal,noise,patient,label"]
    for number in range(240):
        signal = -2147483648 if number % 40 == 0 else number % 6 + rng.normal(0, 0.05)
        lines.append(f"{signal},{rng.normal()},p{number // 2},{10 * (number % 6)}")
    (path := tmp_path / "features.csv").write_text("\n".join(lines))
    return path


def test_compare_gives_a_line_for_each_method_and_a_plot(features, tmp_path, config):
    quick = DENSE.replace("epochs = 25", "epochs = 12, validate_every = 6")
    methods = "".join(f"[methods.{name}]\n" for name in METHODS)
    options = ("--config", config(quick + methods), "--plot", plot := tmp_path / "new" / "p.png")
    printed = mammorank("compare", "--data", features, "--seeds", 2, "--json", *options)
    lines = [json.loads(line) for line in printed.splitlines()]
    assert [line["method"] for line in lines] == list(METHODS)
    assert all(line["mae"] < 0.6 < line["qwk"] and line["mae_sd"] >= 0 for line in lines), lines
    assert all(line["accuracy"] + line["mze"] == pytest.approx(1, abs=1e-3) for line in lines)
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_compare_takes_images_once_through_a_frozen_backbone_and_leaves_the_test_set(
    cbis, config, tmp_path, monkeypatch
):
    from mammorank.datasets.cbis import Crop

    opened, read = [], Crop.read
    monkeypatch.setattr(Crop, "read", lambda crop: opened.append(crop) or read(crop))
    text = DENSE.replace("32,", "32, workers = 0,") + (
        'canvas.size = 32\nencoder = { backbone = "vit_for_tests", frozen = true }\n'
        "methods = { softmax = {}, ohpl = {} }"
    )
    options = ("--config", config(text), "--plot", tmp_path / "p.png", "--lesion-type", "mass")
    assert "| ohpl " in mammorank("compare", "--data", cbis, "--seeds", 2, *options)
    assert len(opened) == len(set(opened)) == 24
    assert {(crop.split, crop.lesion_type) for crop in opened} == {
        ("train", "mass"),
        ("validation", "mass"),
    }


def test_a_table_of_features_trains_and_is_evaluated_but_not_served(features, config, tmp_path):
    recipe = config(DENSE + "methods = { ohplall = {}, regression = {} }")
    network = mammorank("train", recipe, "--data", features, "--out", tmp_path).strip()
    printed = mammorank("evaluate", "--data", features, "--model", network, "--json")
    assert [json.loads(line)["mae"] < 0.3 for line in printed.splitlines()] == [True, True]
    assert not (tmp_path / "bundle").exists()
    assert "not a trained network" in complaint("evaluate", "--data", features, "--model", recipe)


def test_a_plain_cnn_learns_grades_that_only_colour_shows(config, tmp_path):
    rng, lines = np.random.default_rng(0), ["file,patient,label"]
    for number in range(90):
        grade = number % 3
        pixels = rng.integers(60, 120, (40, 48, 3)) + 40 * np.roll([1, 0, 0], grade)
        (tmp_path / f"{number}.png").write_bytes(imagecodecs.png_encode(pixels.astype(np.uint8)))
        lines.append(f"{number}.png,{number},{grade}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    text = DENSE.replace("epochs = 25", "epochs = 12, workers = 0") + (
        'canvas.size = 32\nencoder = { backbone = "cnn", channels = [8, 8] }\nmethods.softmax = {}'
    )
    network = mammorank("train", config(text), "--data", tmp_path, "--out", tmp_path).strip()
    printed = mammorank("evaluate", "--data", tmp_path, "--model", network, "--json")
    assert json.loads(printed)["accuracy"] > 0.9


def test_two_processes_learn_what_one_does(features, config, tmp_path):
    """Batches of eight, so that each process alone would often lack a class."""
    plan = DENSE.replace("25, batch_size = 32, head_rate = 0.03", "2, batch_size = 8")
    train = ("train", config(plan + "methods = { ohplall = {}, ohpl = {}, poisson = {} }"))
    one = mammorank(*train, "--data", features, "--out", tmp_path / "one").strip()
    torchrun = ("torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1")
    command = (*torchrun, "--nproc-per-node", 2, "-m", "mammorank", *train, "--data", features)
    two = subprocess.check_output(
        [sys.executable, "-m", *map(str, command), "--out", tmp_path / "two"], text=True
    ).strip()
    first, second = (torch.load(path)["weights"] for path in (one, two))
    # A shift of every score changes no hyperplane loss, so Adam takes those biases from rounding.
    free = [name for name in first if "ohpl" in name and not name.endswith("weight")]
    torch.testing.assert_close(
        {name: first[name] for name in first if name not in free},
        {name: second[name] for name in second if name not in free},
        atol=2e-4,
        rtol=0,
    )
