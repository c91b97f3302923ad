"""Synthetic HL7 and FHIR reports."""


def oru(*specimens, status="F", patient="007", report="S23-1"):
    """Each specimen is (site, diagnosis)."""
    segments = [
        "MSH|^~\\&|LIS|LAB|MAMMORANK|RAD|20230125120000||ORU^R01^ORU_R01|MSG1|P|2.5.1",
        f"PID|1||999^^^STATE^SS~{patient}^^^HOSP^MR||PHANTOM^SYNTHETIC",
        f"OBR|1||{report}^LAB|11529-5^Surgical pathology^LN|||202301201030{'|' * 18}{status}",
    ]
    for n, (site, diagnosis) in enumerate(specimens, 1):
        segments += [
            f"OBX|{2 * n - 1}|TX|22633-2^Site^LN|{n}|{site}||||||{status}",
            f"OBX|{2 * n}|TX|22637-3^Final diagnosis^LN|{n}|{diagnosis}||||||{status}",
        ]
    return "\r".join(segments) + "\r"


def diagnostic_report(**changes):
    side = {"coding": [{"system": "http://snomed.info/sct", "code": "80248007"}]}
    coded = {"code": "82711006", "display": "Infiltrating duct carcinoma"}
    return {
        "resourceType": "DiagnosticReport",
        "identifier": [{"value": "S23-1"}],
        "status": "final",
        "contained": [{"resourceType": "Specimen", "id": "s", "collection": {"bodySite": side}}],
        "subject": {"identifier": {"value": "007"}},
        "specimen": [{"reference": "#s"}],
        "effectiveDateTime": "2023-01-20T10:30:00+01:00",
        "conclusionCode": [{"coding": [coded]}],
    } | changes
