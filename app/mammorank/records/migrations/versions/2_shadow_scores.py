"""What a candidate model said in shadow."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "shadow_scores",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("roi_id", sa.Text(), nullable=False),
        sa.Column("bundle_sha256", sa.Text(), nullable=False),
        sa.Column("refused", sa.Boolean(), nullable=False),
        sa.Column("projection", sa.Double(), nullable=True),
        sa.Column("log_probabilities", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("malignancy_logit", sa.Double(), nullable=True),
        sa.Column("recorded_at", sa.DateTime(), nullable=False),
        sa.Column("recorded_by", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["roi_id"], ["rois.id"], name="fk_shadow_scores_roi_id"),
        sa.ForeignKeyConstraint(
            ["bundle_sha256"], ["bundles.sha256"], name="fk_shadow_scores_bundle_sha256"
        ),
        sa.PrimaryKeyConstraint("seq", name="pk_shadow_scores"),
        sa.UniqueConstraint(
            "roi_id", "bundle_sha256", name="uq_shadow_scores_roi_id_bundle_sha256"
        ),
    )
