import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import Field
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from llmrec.data import Dataset
from llmrec.data.pictures import folder_stamp, item_pictures
from llmrec.data.vectors import item_vectors
from llmrec.errors import IncompatibleError
from llmrec.llm.images import encode_pictures
from llmrec.llm.model import LanguageModel, ModelSettings
from llmrec.llm.titles import item_titles
from llmrec.models.base import Floats
from llmrec.models.content.features import FeatureModel
from llmrec.registry.declaration import register

#: The values of `features` that read titles.
TITLES = ("auto", "text", "words")


@register("vbpr", family="content", fidelity="reconstructed", paper="he2016vbpr")
class Vbpr(FeatureModel):
    """Matrix factorisation that also reads a feature vector of each item (VBPR).

    An item's vector is a learned one beside a learned projection of its features, and a user has a
    part for each. They are centred and scaled, and an item with none gets the mean. The paper's
    bias terms are left out.

    `features` is `text` for sentence embeddings of titles, or `words` for their hashed words, which
    need no download; `auto` is `words` on the synthetic set and `text` on any other. Your own are
    `columns`, the numeric ones of --items; an .npz file of `items` and `features`; or a folder of
    ITEM.jpg or ITEM.png, which `model` encodes, by default with microsoft/resnet-50.
    """

    offers = FeatureModel.offers | {"text-features"}

    class Config(FeatureModel.Config, ModelSettings):
        use = "embedding"

        features: str = Field(
            "auto", description="auto, text, words, columns, an .npz file or a folder of pictures."
        )

    config: Config

    @classmethod
    def files(cls, config: Config) -> dict[str, str]:
        path = Path(config.features).expanduser()
        if config.features in (*TITLES, "columns") or not path.exists():
            return {}
        if path.is_dir():
            return {"features": folder_stamp(config.features)}
        with path.open("rb") as file:
            return {"features": hashlib.file_digest(file, "sha256").hexdigest()}

    def check(self, data: Dataset) -> None:
        source, name = self.config.features, self.about.name
        if source not in TITLES:
            (item_pictures if self._is_folder() else item_vectors)(data, source)
        elif "item-text" not in data.offers:
            raise IncompatibleError(
                f"{name} needs item titles (--items FILE), which {data.name} lacks; or give your "
                f"own features with {name}:features=FILE.npz."
            )

    def embed(self, texts: Sequence[str]) -> Floats:
        """Features of unit length for these titles."""
        if self._hashed:
            words = HashingVectorizer(n_features=256, token_pattern=r"[^\W\d]{2,}")
            return np.asarray(words.transform(texts).toarray(), np.float32)
        return np.asarray(normalize(LanguageModel(self.config).embed(texts)), np.float32)

    def describe(self, data: Dataset) -> Floats:
        source = self.config.features
        self._hashed = source == "words" or (source == "auto" and data.synthetic)
        if source in TITLES:
            titles = item_titles(data)
            rows, known = (
                titles.is_not_null().arg_true().to_list(),
                self.embed(titles.drop_nulls().to_list()),
            )
        elif self._is_folder():
            files = item_pictures(data, source)
            rows, known = list(files), encode_pictures(self.config.model, list(files.values()))
        else:
            return item_vectors(data, source)
        values = np.full((data.n_items, known.shape[1]), np.nan, np.float32)
        values[np.asarray(rows)] = known
        return values

    def _is_folder(self) -> bool:
        return (
            self.config.features != "columns" and Path(self.config.features).expanduser().is_dir()
        )
