"""From a diagnosis to an outcome, only where every word of it is known.

Nothing is searched for inside a sentence. "No evidence of malignancy" and "ADH bordering on DCIS"
each hold a word that is not listed here, so both go to a person.
"""

import re
from functools import lru_cache
from operator import attrgetter

from mammorank.terms import Outcome

_MAX_LENGTH = 300
_severity = attrgetter("severity")

_DIAGNOSES = {
    Outcome.INVASIVE: r"idc|ilc|nst|invasive"
    r"|(invasive|infiltrating)( (ductal|duct|lobular|mammary|breast|tubular|mucinous|papillary"
    r"|micropapillary|medullary|metaplastic))* (carcinoma|adenocarcinoma|cancer|ca)"
    r"( (of )?(nst|nos|no special type))?"
    r"|(tubular|mucinous|medullary|metaplastic) carcinoma",
    Outcome.DCIS: r"dcis|ductal (carcinoma|ca) in situ|intraductal carcinoma",
    Outcome.MALIGNANT: r"malignant|carcinoma|breast (cancer|carcinoma)|cancer",
    Outcome.OTHER_MALIGNANCY: r"other malignancy|(malignant )?lymphoma|(angio)?sarcoma"
    r"|metastasis to (the )?breast|malignant phyllodes( tumou?r)?",
    Outcome.HIGH_RISK: r"high risk( lesion)?|adh|alh|lcis|fea|lobular (carcinoma|ca) in situ"
    r"|atypical (ductal|lobular) hyperplasia|lobular neoplasia|flat epithelial atypia|radial scar"
    r"|complex sclerosing lesion|(intraductal )?papilloma with atypia|atypical papilloma",
    Outcome.BENIGN: r"benign( breast tissue)?|fibroadenoma|(simple )?cysts?|fibrocystic changes?"
    r"|fat necrosis|(sclerosing )?adenosis|usual ductal hyperplasia|udh|pash|duct ectasia"
    r"|pseudoangiomatous stromal hyperplasia|apocrine metaplasia|(stromal )?fibrosis|hamartoma"
    r"|lipoma|intramammary lymph node|fibroadenomatoid change|mastitis",
    Outcome.UNRESOLVED: r"unresolved|non ?diagnostic|inadequate|insufficient|unsatisfactory"
    r"|suspicious( (for|of) malignancy)?",
}

# B categories, ICD-10 and ICD-O. A code sums up the specimen, so the words must agree with it.
_CODES = {
    Outcome.INVASIVE: r"b5 ?b|c50(\.?\d{1,3})?|m? ?8[0-5]\d\d/3",
    Outcome.DCIS: r"b5 ?a|d05\.?1\d?|m? ?(8500|8501|8201|8230|8503|8507)/2",
    Outcome.MALIGNANT: r"b5( ?c)?",
    Outcome.OTHER_MALIGNANCY: r"c79\.?81|m? ?(9020|9120|9590|9680|9699)/3",
    Outcome.HIGH_RISK: r"b3[ab]?|d05\.?0\d?|m? ?8520/2",
    Outcome.BENIGN: r"b2|d24(\.?\d)?|m? ?9010/0",
    Outcome.UNRESOLVED: r"b1|b4",
}
_FILLER = r"and|with|grade (1|2|3|i{1,3})|g[123]|(low|intermediate|high)( nuclear)? grade"

# Topography: beside a morphology code, C50 says only "in the breast".
_SITE = re.compile(r"\bc50(\.?\d)?\b(?=.*\d{4}/\d)|(?<=\d{4}/\d)\W+c50(\.?\d)?\b")
# A dash with no word after it means "negative", and is left as a word that we do not know.
_PUNCTUATION = re.compile(r"[\s,;:+&()_]+|[–-](?=\s*\w)|\.(?!\d)")
_TERMS = [
    (re.compile(alternatives), outcome, is_code)
    for table, is_code in ((_CODES, True), (_DIAGNOSES, False), ({None: _FILLER}, False))
    for outcome, alternatives in table.items()
]


def classify(diagnosis: str) -> Outcome | None:
    """The most serious of the diagnoses listed, or None if a person must read it."""
    return _classify(diagnosis.lower()) if len(diagnosis) <= _MAX_LENGTH else None


@lru_cache(maxsize=4096)
def _classify(diagnosis: str) -> Outcome | None:
    words = _PUNCTUATION.sub(" ", _SITE.sub(" ", diagnosis)).split()
    coded: set[Outcome] = set()
    named: set[Outcome] = set()
    while words:
        if not (term := _longest_term(words)):
            return None
        length, outcome, is_code = term
        if outcome:
            (coded if is_code else named).add(outcome)
        del words[:length]
    return _agreed(coded, named)


def _longest_term(words: list[str]) -> tuple[int, Outcome | None, bool] | None:
    for length in range(min(len(words), 9), 0, -1):
        phrase = " ".join(words[:length])
        for pattern, outcome, is_code in _TERMS:
            if pattern.fullmatch(phrase):
                return length, outcome, is_code
    return None


def _agreed(coded: set[Outcome], named: set[Outcome]) -> Outcome | None:
    found = coded | named
    if len(found) > 1 and Outcome.UNRESOLVED in found:
        return None  # "suspicious, DCIS"
    if Outcome.MALIGNANT in named and not all(outcome.is_cancer for outcome in found):
        return None  # "carcinoma, radial scar" may be one finding or two
    worst = {max(each, key=_severity) for each in (coded, named) if each}
    if len(worst) > 1 and not all(outcome.is_cancer for outcome in worst):
        return None
    if Outcome.DCIS in found:
        found.discard(Outcome.MALIGNANT)  # "malignant: DCIS" gives the type
    return max(found, key=_severity, default=None)
