"""A pathology result as it is submitted, whatever format carried it."""

import re
from typing import Any, Self

from pydantic import model_validator

from mammorank.fields import Fields, Label, Name, PastDay, Prose
from mammorank.terms import Side, Term


class Status(Term):
    """In the order in which one version of a report outranks another."""

    PRELIMINARY = "preliminary"
    FINAL = "final"
    CORRECTED = "corrected"
    WITHDRAWN = "withdrawn"

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return cls.__members__.get(_STATUS_SPELLINGS.get(word := str(value).strip().upper(), word))


_STATUS_SPELLINGS = {
    **dict.fromkeys(("P", "PARTIAL", "REGISTERED"), "PRELIMINARY"),
    **dict.fromkeys(("F", "SIGNED", "SIGNED OUT", "AUTHORISED", "VERIFIED"), "FINAL"),
    **dict.fromkeys(("C", "AMENDED", "APPENDED"), "CORRECTED"),
    **dict.fromkeys(("X", "D", "W", "CANCELED", "CANCELLED", "ENTERED-IN-ERROR"), "WITHDRAWN"),
}


_EXAMPLE: dict[str, Any] = {
    "patient_id": "SYNTHETIC-0001",
    "laterality": "L",
    "biopsy_date": "2025-03-14",
    "result": "Invasive ductal carcinoma",
    "report_id": "S25-0417",
}


class NewResult(Fields, frozen=True, json_schema_extra={"examples": [_EXAMPLE]}):
    """Name the lesion by `prediction_id`, or by `patient_id` and `laterality`."""

    biopsy_date: PastDay
    result: Prose
    """A diagnosis, B category, or ICD-10 or ICD-O code. Other text is kept for a person to read."""
    report_id: Name = ""
    """A later result with the same report, breast, specimen and date replaces this one."""
    prediction_id: Name = ""
    patient_id: Name = ""
    issuer: Name = ""
    laterality: Side | None = None
    """Without it, the result waits for a person."""
    lesion: Label = ""
    specimen: Label = ""
    """Tells apart specimens of one report and breast that are sent separately."""
    status: Status = Status.FINAL

    @model_validator(mode="before")
    @classmethod
    def _withdrawal_needs_no_text(cls, given: Any) -> Any:
        if isinstance(given, dict) and Status._missing_(given.get("status")) is Status.WITHDRAWN:
            return given | {"result": given.get("result") or "withdrawn"}
        return given

    @model_validator(mode="after")
    def _identified(self) -> Self:
        if not (self.prediction_id or self.patient_id):
            raise ValueError("give prediction_id, or patient_id and laterality")
        if re.fullmatch(r"\d[.,]\d+E\+\d+", self.patient_id):
            raise ValueError("patient_id: a spreadsheet rounded it; format that column as text")
        if self.status in (Status.CORRECTED, Status.WITHDRAWN) and not self.report_id:
            raise ValueError("give the report_id of the result that this corrects or withdraws")
        return self
