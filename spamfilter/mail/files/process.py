"""Having a PDF or Word file read by another process, which a hostile file may end to no harm.

A library in this process could not be stopped, and its crash would take the caller along. The other
process starts when it is first needed, and stays for the next file.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

_lock = threading.Lock()
_running: dict[int, "subprocess.Popen[bytes]"] = {}  # by our own id, as a fork must not share it


def read_document(kind: str, data: bytes) -> tuple[str, list[str], str]:
    """Return the text and links of a "pdf" or "word" file, and why it was not read, if so."""
    with _lock:
        process = _process()
        assert process.stdin and process.stdout
        answer = b""
        try:
            with suppress(OSError):
                process.stdin.writelines([f"{kind} {len(data)}\n".encode(), data])
                process.stdin.flush()
                answer = process.stdout.readline()
        finally:
            if not answer.endswith(b"\n"):
                _stop()
    text, links, problem = json.loads(answer) if answer.endswith(b"\n") else ("", [], "too-complex")
    return text, links, problem


def _process() -> "subprocess.Popen[bytes]":
    process = _running.get(os.getpid())
    if process is None or process.poll() is not None:
        _stop()
        # With -P, the modules beside the program do not hide those of the same name in Python.
        command = [sys.executable, "-P", str(Path(__file__).with_name("documents.py"))]
        pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=quiet)
        _running[os.getpid()] = process
    return process


@atexit.register
def _stop() -> None:
    if process := _running.pop(os.getpid(), None):
        with suppress(OSError), process:
            process.kill()
