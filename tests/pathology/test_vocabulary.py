import pytest
from hypothesis import given
from hypothesis import strategies as st

from mammorank.pathology.vocabulary import classify

KNOWN = {
    "invasive": "IDC|ilc|NST|B5b|C50.4|C50911|8500/3|M8520/3|Invasive ductal carcinoma, grade 2"
    "|Invasive carcinoma of no special type|IDC + DCIS|B5b - invasive lobular carcinoma",
    "dcis": "DCIS|D05.10|8500/2|B5a|Ductal carcinoma in-situ, high grade.|B5: DCIS|C50.4 8500/2",
    "malignant": "Malignant|B5|b5c|MALIGNANT (B5)",
    "high-risk": "ADH|ALH|LCIS|D05.01|8520/2|Lobular carcinoma in situ|Flat epithelial atypia"
    "|radial scar|Papilloma with atypia|B3|C50.9 8520/2|8520/2, C50.9|Fibroadenoma and ADH",
    "other-malignancy": "Lymphoma|malignant lymphoma|Angiosarcoma|Metastasis to the breast",
    "benign": "Benign|Fibroadenoma|cyst|Fibrocystic changes|B2|D24.1|B2 (fibroadenoma)",
    "unresolved": "Non-diagnostic|B1|B4|Suspicious for malignancy",
}
DIAGNOSES = [(text, outcome) for outcome, texts in KNOWN.items() for text in texts.split("|")]


@pytest.mark.parametrize(("text", "outcome"), DIAGNOSES)
def test_known_diagnoses(text, outcome):
    assert classify(text) == outcome


@pytest.mark.parametrize(
    "text",
    [
        "No evidence of malignancy",
        "Negative for carcinoma",
        "non-invasive carcinoma",
        "?DCIS",
        "ADH/DCIS",
        "ADH bordering on DCIS",
        "Suspicious, DCIS",
        "carcinoma in situ",
        "carcinoma, lobular, in situ",
        "pleomorphic LCIS",
        "B2 IDC",
        "B5a LCIS",
        "C50.9 fibroadenoma",
        "D05.9",
        "malignant, radial scar",
        "DCIS: -",
        "Cancer -",
        "Malignant: 0",
        "Papilloma",
        "BENIGN_WITHOUT_CALLBACK",
        "with",
    ],
)
def test_anything_else_goes_to_a_person(text):
    assert classify(text) is None


@given(
    st.sampled_from(DIAGNOSES),
    st.sampled_from(
        ["no {}", "{} not seen", "history of {}", "{}?", "r/o {}", "{} (-)", "free of {}"]
    ),
)
def test_no_negation_or_doubt_is_ever_read_as_a_diagnosis(diagnosis, sentence):
    assert classify(sentence.format(diagnosis[0])) is None
