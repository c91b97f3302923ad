"""A BI-RADS second opinion on mammography ROIs, audited against pathology."""
