import io
import tarfile
import zipfile

import pytest


class Make:
    """Builds messages, mailboxes, folders and archives."""

    separator = b"From sender@example.org Mon Mar  2 09:00:00 2026\n"

    def __init__(self, root):
        self.root = root

    def message(self, subject, headers="", body="Hello."):
        return f"{headers}From: sender@example.org\nSubject: {subject}\n\n{body}\n".encode()

    def mbox(self, *messages):
        messages = [self.message(m) if isinstance(m, str) else m for m in messages]
        return b"".join(self.separator + raw + b"\n" for raw in messages)

    def file(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def folder(self, files, name="mail"):
        for inner, content in files.items():
            self.file(f"{name}/{inner}", content)
        return self.root / name

    def zip(self, files):
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w") as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return data.getvalue()

    def tar(self, files):
        data = io.BytesIO()
        with tarfile.open(fileobj=data, mode="w") as archive:
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        return data.getvalue()


@pytest.fixture
def make(tmp_path):
    return Make(tmp_path / "input")


@pytest.fixture
def stdin(monkeypatch):
    return lambda data: monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
