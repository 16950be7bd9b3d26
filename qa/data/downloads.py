"""Finding SQuAD and GloVe in a data folder, and fetching them from their publishers if they are not there."""

import logging
import shutil
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import pooch

from qa.core.errors import InputError
from qa.core.files import StrPath, replacing

logger = logging.getLogger(__name__)

SQUAD_ADDRESS = "https://rajpurkar.github.io/SQuAD-explorer/dataset/"
SQUAD_SHA256 = {
    "train-v1.1.json": "3527663986b8295af4f7fcdff1ba1ff3f72d07d61a20f487cb238a6ef92fd955",
    "dev-v1.1.json": "95aa6a52d5d6a735563366753ca50492a658031da74f301ac5238b03966972c9",
    "train-v2.0.json": "68dcfbb971bd3e96d5b46c7177b16c1a4e7d4bdef19fb204502738552dede002",
    "dev-v2.0.json": "80a5225e94905956a6446d296ca1093975c4d3b3260f1d6c8f68bc2ab77182d8",
}
GLOVE_SIZES = (50, 100, 200, 300)
GLOVE_SOURCES = {  # the SHA-256 at each address; the two copies differ
    "https://huggingface.co/stanfordnlp/glove/resolve/main/glove.6B.zip": (
        "6471382cdd837544bf3ac72497a38715e845897d265b2b424b4761832009c837"
    ),
    "https://nlp.stanford.edu/data/glove.6B.zip": "617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb",
}


def squad_path(data_dir: StrPath, split: str, version: str) -> Path:
    """The "train" or "dev" file of SQuAD "1.1" or "2.0". One that is already in `data_dir` is used as it is."""
    path = Path(data_dir) / f"{split}-v{version}.json"
    if not path.exists():
        if path.name not in SQUAD_SHA256:
            raise InputError(f"There is no {path}. SQuAD has the splits train and dev, in versions 1.1 and 2.0.")
        _download({SQUAD_ADDRESS + path.name: SQUAD_SHA256[path.name]}, path)
    return path


def glove_path(data_dir: StrPath, size: int) -> Path:
    """The GloVe 6B file of that size. One that is already in `data_dir`, or the archive there, is used as it is."""
    path = Path(data_dir) / f"glove.6B.{size}d.txt"
    if not path.exists():
        if size not in GLOVE_SIZES:
            raise InputError(
                f"There is no {path}. GloVe 6B comes in the sizes {', '.join(map(str, GLOVE_SIZES))}: "
                "give one as --embedding_size, or other vectors as --glove_path."
            )
        archive = path.with_name("glove.6B.zip")
        if not archive.exists():
            _download(GLOVE_SOURCES, archive, f", or the {path.name} from it at {path}")
        _unpack(archive, path)
    return path


def _download(sources: Mapping[str, str], path: Path, alternative: str = "") -> None:
    """Try each address in turn. pooch gives the file its name only once the checksum is right."""
    downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=2**16)
    failures = []
    for address, sha256 in sources.items():
        try:
            pooch.retrieve(address, f"sha256:{sha256}", path.name, path.parent, downloader=downloader)
            return
        except (OSError, ValueError) as error:  # the network or the disk; the checksum
            failures.append(f"\n  {address}: {error}")
    raise InputError(
        f"Cannot download {path.name}. Fetch it from an address below and put it at {path}{alternative}."
        + "".join(failures)
    )


def _unpack(archive: Path, path: Path) -> None:
    logger.info("Unpacking %s from %s.", path.name, archive)
    try:
        with (
            zipfile.ZipFile(archive) as members,
            members.open(path.name) as source,
            replacing(path) as scratch,
            scratch.open("wb") as target,
        ):
            shutil.copyfileobj(source, target)
    except (OSError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"Cannot unpack {path.name} from {archive}: {error}. "
            f"Delete the archive to download it again, or put the file at {path}."
        ) from error
