import numpy as np
import pytest
from tests.cbis_files import write_cbis

from mammorank.datasets.cbis import read_cbis
from mammorank.datasets.examples import Split, training_split
from mammorank.errors import SetupError

ROWS = [("calc", "train", "P_00001", 2), ("mass", "test", "P_00002", 5)]


@pytest.mark.parametrize("layout", ["flat", "tcia", "kaggle"])
def test_each_edition_gives_the_crop_and_not_the_mask(tmp_path, layout):
    written = write_cbis(tmp_path, ROWS, layout)
    calcification, mass = read_cbis(tmp_path).examples
    for crop in (calcification, mass):
        assert np.abs(crop.roi().pixels - written[crop.name].astype(int)).mean() < 1500
    assert (calcification.label, calcification.malignant) == (2, False)
    assert (mass.split, mass.traits["density"], mass.malignant) == (Split.TEST, 2, True)
    assert mass.descriptors == {"mass shape: ROUND", "mass shape: OVAL"}


def test_a_test_patients_training_rows_of_the_other_kind_are_dropped(tmp_path):
    write_cbis(tmp_path, [*ROWS, ("calc", "train", "P_00002", 4)])
    assert [c.split for c in read_cbis(tmp_path).examples if c.patient == "P_00002"] == [Split.TEST]


def test_the_validation_split_never_changes():
    held_out = [n for n in range(1, 40) if training_split(f"P_{n:05}") is Split.VALIDATION]
    assert held_out == [13, 15, 16, 26, 27, 30, 32, 37]


def test_crops_without_an_image_are_reported(tmp_path):
    lost, kept = write_cbis(tmp_path, ROWS)
    (tmp_path / "crops" / f"{lost}.jpg").unlink()
    collection = read_cbis(tmp_path)
    assert (collection.missing, [crop.name for crop in collection.examples]) == ((lost,), [kept])


def test_a_bad_label_is_named_by_file_and_row(tmp_path):
    write_cbis(tmp_path, ROWS)
    table = tmp_path / "calc_case_description_train_set.csv"
    table.write_text(table.read_text().replace("BENIGN", "FINE"))
    with pytest.raises(SetupError, match=r"calc_case_description_train_set.csv, row 2: 'FINE'"):
        read_cbis(tmp_path)


def test_a_folder_without_labels_says_what_it_needs(tmp_path):
    with pytest.raises(SetupError, match="no CBIS-DDSM label file"):
        read_cbis(tmp_path)
