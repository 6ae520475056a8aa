"""Download the public corpora, and pack them as the tests and benchmarks read them."""

import io
import re
import sys
import tarfile
import zipfile
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from benchmarks.common import MAIL_CORPORA, data_folder
from spamfilter.app import corpora
from spamfilter.errors import SpamFilterError
from spamfilter.mail import parse

# Messages have numbered names, unlike the `cmds` and `Summary.txt` files beside them.
MESSAGE_NAME = re.compile(r"\d+\..+")


class CorpusFile(NamedTuple):
    path: str  # class folder/name
    raw: bytes


def messages_in(archive: Path) -> list[CorpusFile]:
    """Return the messages of a publisher's archive, each with its own folder's name."""
    with tarfile.open(archive) as members:
        return [
            CorpusFile("/".join(path.parts[-2:]), members.extractfile(member).read())
            for member in members
            if member.isfile() and MESSAGE_NAME.fullmatch((path := PurePosixPath(member.name)).name)
        ]


def pack(by_corpus: dict[str, Iterable[CorpusFile]]) -> bytes:
    """Return a .tar.xz with a folder for each corpus, whose index keeps the order given."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:xz") as archive:
        for name, files in by_corpus.items():
            contents = dict(files)
            lines = (f"{'spam' if p.startswith('spam') else 'ham'} {p}\n" for p in contents)
            for path, raw in {"index": "".join(lines).encode(), **contents}.items():
                member = tarfile.TarInfo(f"{name}/{path}")
                member.size = len(raw)
                archive.addfile(member, io.BytesIO(raw))
    return packed.getvalue()


def spamassassin(downloads: Path) -> bytes:
    """Return the five archives as one corpus, in order of arrival."""

    def arrival(file: CorpusFile) -> tuple[datetime, str]:
        return parse(file.raw).arrived or datetime.min.replace(tzinfo=UTC), file.path

    files = [file for archive in downloads.glob("*.tar.bz2") for file in messages_in(archive)]
    return pack({"spamassassin": sorted(files, key=arrival)})


def enron(downloads: Path) -> bytes:
    """Return the sets that the benchmarks use. A message's name begins with its place in order."""
    return pack(
        {
            name: sorted(
                messages_in(downloads / f"{name}.tar.gz"),
                key=lambda file: PurePosixPath(file.path).name,
            )
            for name in MAIL_CORPORA
            if name.startswith("enron")
        }
    )


def sms(downloads: Path) -> bytes:
    """Return the table of text messages."""
    with zipfile.ZipFile(downloads / "sms+spam+collection.zip") as archive:
        return archive.read("SMSSpamCollection")


# Each file of the data folder, with its corpus in the catalog and the function that builds it.
FILES = {
    "spamassassin.tar.xz": ("spamassassin", spamassassin),
    "enron.tar.xz": ("enron", enron),
    "SMSSpamCollection": ("sms", sms),
}


def main() -> None:
    """Build each missing file. One publisher's failure does not stop the others."""
    folder, failures = data_folder(), []
    for file_name, (name, build) in FILES.items():
        target, corpus = folder / file_name, corpora.find(name)
        if not target.exists():
            print(f"Downloading {corpus.title}. {corpus.credit}. {corpus.terms}", flush=True)
            try:
                downloads = corpora.download(corpus, folder)
            except SpamFilterError as error:
                failures.append(str(error))
                continue
            draft = target.with_suffix(".partial")
            draft.write_bytes(build(downloads))
            draft.replace(target)
        print(f"{target} is ready.")
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
