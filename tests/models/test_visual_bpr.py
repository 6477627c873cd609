from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from llmrec.errors import DataError, IncompatibleError
from llmrec.models.content.vbpr import Vbpr
from llmrec.models.content.visual_bpr import VisualBpr


@pytest.fixture
def folder(shop, tmp_path):
    for item, colour in zip(shop.item_ids, ["red", "red", "blue"], strict=False):
        Image.new("RGB", (40, 30), colour).save(tmp_path / f"{item}.PNG", "png")
    return tmp_path


def test_the_extractor_learns_the_classes(built):
    model = built("visual-bpr:dim=4,lessons=8")
    guesses = model.extractor.classify(model.features).argmax(1)
    assert (guesses == model._classes).float().mean() > 0.9


def test_a_folder_is_read_and_its_absence_or_a_bad_file_is_named(shop, folder):
    (model := VisualBpr(pictures=str(folder), lessons=1)).build(shop)
    assert model.pictures[:4, :, 0, 0].tolist() == [[1, 0, 0], [1, 0, 0], [0, 0, 1], [0.5] * 3]
    with pytest.raises(IncompatibleError, match="pictures=FOLDER"):
        VisualBpr().check(replace(shop, synthetic=False))
    before = model.files(model.config)
    (folder / f"{shop.item_ids[5]}.jpg").write_text("no picture")
    assert model.files(model.config) != before
    with pytest.raises(DataError, match=shop.item_ids[5]):
        model.build(shop)


def test_vbpr_encodes_a_folder_with_a_pretrained_model(shop, folder, hub):
    found = Vbpr(features=str(folder), model=str(hub("facebook/dinov2-small"))).describe(shop)
    np.testing.assert_allclose(found[0], found[1], atol=1e-4)
    assert abs(found[0] - found[2]).max() > 0.1
    assert np.isnan(found[3:]).all()
