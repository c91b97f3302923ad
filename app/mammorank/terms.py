"""The words of breast imaging that every package shares."""

from enum import StrEnum

CATEGORIES = (2, 3, 4, 5)
"""The BI-RADS categories that a model can answer."""

BIOPSY_LINE = 4
"""The lowest category that is positive at a diagnostic exam."""

NOTICE = "For research and quality assurance. Not a cleared medical device."


class LesionType(StrEnum):
    CALCIFICATION = "calcification"
    MASS = "mass"


class Side(StrEnum):
    LEFT = "L"
    RIGHT = "R"

    @classmethod
    def _missing_(cls, value: object) -> "Side | None":
        spellings = {"L": "L", "LT": "L", "LEFT": "L", "R": "R", "RT": "R", "RIGHT": "R"}
        side = spellings.get(str(value).strip().upper())
        return cls(side) if side else None


class Indication(StrEnum):
    SCREENING = "screening"
    DIAGNOSTIC = "diagnostic"
