import pytest
from tests.site import refusal

MODEL_FIELDS = (
    "birads projection_score centroid_distances nearest_centroid probabilities "
    "malignancy_probability category_malignancy"
)


def is_hidden(answer):
    lesion = answer["lesion"] or {}
    shown = [answer[name] for name in MODEL_FIELDS.split()]
    return not any([*shown, lesion.get("birads"), lesion.get("malignancy_probability")])


def test_a_reader_sees_nothing_of_the_model_until_they_commit(site):
    made = site.predict(5, who="radiologist A")
    path = f"/predictions/{made['id']}"
    assert is_hidden(made)
    assert is_hidden(site.get(path, "radiologist A"))

    read = site.read(made, "4b", "radiologist A")
    assert (read["birads"], read["subcategory"], read["blind"]) == (4, "B", True)
    assert read["lesion"]["birads"] == read["predictions"][0]["birads"] == 5
    assert site.get(path, "radiologist A")["birads"] == 5
    assert is_hidden(site.get(path, "radiologist B"))


def test_moving_or_withdrawing_an_roi_reveals_nothing(site):
    path = f"/predictions/{site.predict(5)['id']}"
    assert is_hidden(site.post(f"{path}/lesion", "radiologist", lesion="A"))
    assert is_hidden(site.post(f"{path}/withdrawal", "radiologist", reason="mistake"))


def test_entering_pathology_tells_a_reader_nothing_about_the_model(site):
    site.predict(2), site.predict(5)
    receipt = site.result("IDC", who="radiologist")
    assert (receipt["state"], receipt["reason"]) == (None, "")


def test_only_a_first_read_before_the_biopsy_is_blind(site):
    made = site.predict(4)
    assert [site.read(made, 3)["blind"], site.read(made, 4)["blind"]] == [True, False]
    assert not site.read(made, 4, "admin")["blind"]
    site.result("Fibroadenoma")
    assert not site.read(made, 3, "radiologist B")["blind"]


def test_a_retried_read_is_kept_once_and_a_kept_category_is_a_second_read(site):
    path = f"/lesions/{site.predict()['lesion']['id']}/reads"
    reads = [site.post(path, "radiologist", birads=3, second=n > 1) for n in range(4)]
    assert [read["blind"] for read in reads] == [True, True, False, False]
    with site.database.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM reads").scalar() == 2


def test_relabelling_does_not_make_a_reader_blind_again(site):
    made = site.predict(4)
    site.read(made, 3)
    moved = site.post(f"/predictions/{made['id']}/lesion", "radiologist", lesion="A")
    assert not site.read(moved, 4)["blind"]


@pytest.mark.parametrize("birads", [7, -1, 3.5, True, "3A", "four", None])
def test_a_read_must_be_a_category(small_site, birads):
    path = f"/lesions/{small_site.predict()['lesion']['id']}/reads"
    response = small_site.request("POST", path, "radiologist", json={"birads": birads})
    assert refusal(response) == "invalid_request"


def test_reported_categories_come_from_a_table_and_the_worst_finding_counts(site):
    site.predict(4, "P1"), site.predict(2, "P2")
    table = (
        "Reports, January\n\nAcc No;Side;BI-RADS;Radiologist;Indication\n"
        "P1-20230110;Lt;BI-RADS 4c;Reader A;Screening\n"
        "P1-20230110;Lt;2;Reader A;Screening\n"
        "P2-20230110;L;1;Reader A;Screening\n"
        "P9;L;2;Reader A;\n"
        "P2-20230110;R;9;Reader A;\n"
    )
    summary = site.upload(table, "/categories/import").json()
    assert (summary["recorded"], summary["without_roi"]) == (3, 1)
    assert [fault["place"] for fault in summary["faults"]] == ["row 8"]
    assert site.upload(table, "/categories/import").json()["recorded"] == 0
    pooled = site.audit().comparisons[0]
    assert (pooled.kind, pooled.indication, pooled.agreement.rate) == ("reported", "screening", 1)

    correction = {"accession": "P1-20230110", "laterality": "L", "birads": 3, "reader": "Reader A"}
    site.post("/categories", "pacs", **correction)
    assert site.audit().comparisons[0].agreement.rate == 0.5
