import pytest
import timm
from tests.cbis_files import balanced_rows, write_cbis
from timm.models.vision_transformer import VisionTransformer


@timm.models.register_model
def vit_for_tests(pretrained, img_size, **_):
    return VisionTransformer(
        img_size, patch_size=8, embed_dim=16, depth=2, num_heads=2, num_classes=0, init_values=0.5
    )


@pytest.fixture(scope="session")
def cbis(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cbis")
    write_cbis(folder, [*balanced_rows(2), ("mass", "train", "P_90001", 0)])
    return folder


@pytest.fixture
def config(tmp_path):
    def written(text):
        (path := tmp_path / "config.toml").write_text(text)
        return path

    return written
