"""A stored ROI, as the model was given it."""

import sqlalchemy as sa

from mammorank.imaging.roi import Roi, Spacing
from mammorank.records import tables as t
from mammorank.records.arrays import unpack
from mammorank.terms import LesionType

_STORED = (
    sa.select(
        *t.roi_pixels.c["pixels", "padding"], *t.rois.c["spacing_y", "spacing_x", "lesion_type"]
    )
    .join(t.rois)
    .where(t.rois.c.id == sa.bindparam("roi"))
)


def stored_roi(connection: sa.Connection, roi_id: str) -> tuple[Roi, LesionType | None]:
    pixels, padding, y, x, kind = connection.execute(_STORED, {"roi": roi_id}).one()
    roi = Roi(unpack(pixels), Spacing(y, x) if y else None, unpack(padding) if padding else None)
    return roi, LesionType(kind) if kind else None
