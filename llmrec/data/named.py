"""Public data sets by name, downloaded from their publishers on first use."""

import shutil
import sys
import tarfile
import tempfile
import zipfile
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from llmrec.errors import DataError
from llmrec.output import cache_folder


@dataclass(frozen=True)
class Named:
    credit: str
    terms: str
    #: The publisher's page.
    page: str
    #: Empty where the publisher asks for a sign-up or an agreement.
    urls: tuple[str, ...] = ()
    #: One for each URL, recorded only once checked against the publisher's own file.
    sha256: tuple[str, ...] = ()


_RESEARCH = "For non-commercial research, with a citation."


def _movielens(name: str, terms: str = "No redistribution without permission.") -> Named:
    return Named(
        "GroupLens; Harper and Konstan, 2015",
        f"{_RESEARCH} {terms}",
        "https://grouplens.org/datasets/movielens/",
        (f"https://files.grouplens.org/datasets/movielens/{name}.zip",),
    )


def _amazon_2014(category: str) -> Named:
    folder = "https://snap.stanford.edu/data/amazon/productGraph/categoryFiles"
    return Named(
        "McAuley et al., 2015; He and McAuley, 2016",
        "A citation is requested. No licence is stated.",
        "https://cseweb.ucsd.edu/~jmcauley/datasets/amazon/links.html",
        (f"{folder}/reviews_{category}_5.json.gz", f"{folder}/meta_{category}.json.gz"),
    )


NAMED = {
    **{name: _movielens(name) for name in ("ml-100k", "ml-1m", "ml-20m", "ml-25m")},
    "ml-latest-small": _movielens("ml-latest-small", "Redistribution under the same terms."),
    "amazon-beauty-2014": _amazon_2014("Beauty"),
    "amazon-books-2014": _amazon_2014("Books"),
    "lastfm-hetrec2011": Named(
        "Cantador, Brusilovsky and Kuflik, 2011; Last.fm",
        _RESEARCH,
        "https://grouplens.org/datasets/hetrec-2011/",
        ("https://files.grouplens.org/datasets/hetrec2011/hetrec2011-lastfm-2k.zip",),
    ),
    "lastfm-1k": Named(
        "Celma, 2010; Last.fm",
        _RESEARCH,
        "http://ocelma.net/MusicRecommendationDataset/lastfm-1K.html",
        ("https://mtg.upf.edu/static/datasets/last.fm/lastfm-dataset-1K.tar.gz",),
    ),
    "filmtrust": Named(
        "Guo, Zhang and Yorke-Smith, 2013",
        "A citation is requested.",
        "https://guoguibing.github.io/librec/datasets.html",
        ("https://guoguibing.github.io/librec/datasets/filmtrust.zip",),
    ),
    "yelp": Named("Yelp", "Yelp's data set terms.", "https://www.yelp.com/dataset"),
    "netflix": Named(
        "Netflix",
        "The Netflix Prize terms.",
        "https://www.kaggle.com/datasets/netflix-inc/netflix-prize-data",
    ),
    "mind": Named("Microsoft; Wu et al., 2020", _RESEARCH, "https://msnews.github.io/"),
}


def fetch(name: str) -> Path:
    """The folder of a named set. It appears in the cache whole or not at all."""
    import pooch

    named = NAMED[name]
    folder = cache_folder() / "data" / name
    if folder.is_dir():
        return folder
    by_hand = f"Get it from {named.page}, unpack it and give the folder's path."
    if not named.urls:
        raise DataError(f"The publisher of {name} asks you to accept its terms. {by_hand}")
    print(
        f"Downloading {name} to {folder}\nCredit: {named.credit}\n"
        f"Terms: {named.terms} See {named.page}",
        file=sys.stderr,
    )
    pooch.get_logger().setLevel("WARNING")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
            draft = Path(scratch, name)
            for url, digest in zip_longest(named.urls, named.sha256):
                download = pooch.HTTPDownloader(progressbar=True, timeout=30)
                file = url.rpartition("/")[2]
                _unpack(Path(pooch.retrieve(url, digest, file, draft, downloader=download)))
            if not folder.is_dir():  # unless another process got there first
                draft.rename(folder)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, tarfile.TarError) as error:
        raise DataError(
            f"Cannot download {name}: {error}\nTry again later. Or: {by_hand}"
        ) from error
    return folder


def _unpack(file: Path) -> None:
    if file.name.endswith(".zip"):
        shutil.unpack_archive(file, file.parent)
    elif file.name.endswith(".tar.gz"):
        shutil.unpack_archive(file, file.parent, filter="data")
    else:
        return
    file.unlink()
