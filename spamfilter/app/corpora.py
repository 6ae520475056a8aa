"""The catalog of public corpora, and verified downloads of them."""

import hashlib
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from http.client import HTTPException
from importlib.resources import files
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from spamfilter.app.files import scratch_folder
from spamfilter.app.progress import Progress, silent
from spamfilter.errors import SpamFilterError

MAX_DOWNLOAD_BYTES = 100 * 1024 * 1024
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class PublicCorpus:
    """A corpus in the catalog."""

    name: str
    title: str
    contents: str
    page: str
    credit: str
    terms: str
    files: dict[str, str]  # address: SHA-256

    def folder(self, home: Path) -> Path:
        """Return where the corpus is kept within the data folder."""
        return home / "corpora" / self.name

    def is_downloaded(self, home: Path) -> bool:
        """Return whether all of its files are there and match their checksums."""
        return all(
            _matches(self.folder(home) / _file_name(address), sha256)
            for address, sha256 in self.files.items()
        )


def catalog() -> dict[str, PublicCorpus]:
    """Return the public corpora, by name."""
    text = files("spamfilter.corpora").joinpath("catalog.toml").read_text(encoding="utf-8")
    return {name: PublicCorpus(name, **fields) for name, fields in tomllib.loads(text).items()}


def find(name: str) -> PublicCorpus:
    """Return the corpus of that name, in any letter case."""
    corpora = catalog()
    if name.lower() not in corpora:
        raise SpamFilterError(f"There is no corpus {name!r}. Choose from: {', '.join(corpora)}.")
    return corpora[name.lower()]


def download(corpus: PublicCorpus, home: Path, progress: Progress = silent) -> Path:
    """Fetch the files that are missing or damaged, and return their folder, which is a CORPUS."""
    folder = corpus.folder(home)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
        for address, sha256 in corpus.files.items():
            target = folder / _file_name(address)
            if not _matches(target, sha256):
                _fetch(address, sha256, target, progress)
    except OSError as error:
        raise SpamFilterError(
            f"Cannot write to {folder} ({error.strerror}). Make room there, or set "
            "SPAMFILTER_HOME to another folder."
        ) from error
    return folder


def _fetch(address: str, sha256: str, target: Path, progress: Progress) -> None:
    # Until it is verified, the file stays out of the folder that `train` reads.
    with scratch_folder(target.parent) as scratch:
        partial = scratch / target.name
        with partial.open("wb") as stream:
            for block, size in _blocks(address, target.parent):
                stream.write(block)
                progress(f"{target.name} (kB)", stream.tell() // 1000, size and size // 1000)
                if stream.tell() > MAX_DOWNLOAD_BYTES:
                    break
        if not _matches(partial, sha256):
            raise SpamFilterError(
                f"What {address} sent does not match its checksum, so it was discarded. "
                "Try again; if that fails too, the publisher has changed the file."
            )
        partial.replace(target)


def _blocks(address: str, folder: Path) -> Iterator[tuple[bytes, int | None]]:
    request = Request(address, headers={"User-Agent": "spamfilter"})
    try:
        with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            size = response.length
            while block := response.read(64 * 1024):
                yield block, size
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        if isinstance(error, HTTPError):
            error.close()
        raise SpamFilterError(
            f"Cannot download {address} ({cause}). Try again later, or fetch it another way, "
            f"put it in {folder} and run this command again to verify it."
        ) from error


def _file_name(address: str) -> str:
    return address.rpartition("/")[2]


def _matches(path: Path, sha256: str) -> bool:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() == sha256
    except OSError:
        return False
