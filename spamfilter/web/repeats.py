"""A form acts once: sent again by a reload or a double click, it gets its first answer again.

The macro `hidden_fields` gives each rendered form a random `form_id`, so no view need take care.
"""

import hashlib
import io
import secrets
import threading
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from flask import Flask, Response, current_app, g, request, session

from spamfilter.web.context import view_option, wants_json

KEPT_SECONDS = 24 * 3600
MAX_KEPT = 5000
MAX_KEPT_BYTES = 32 << 20


class _Answer(NamedTuple):
    body: bytes
    status: int
    headers: list[tuple[str, str]]
    session: dict[str, Any]  # A browser drops the first of two answers, with its cookie.


@dataclass
class _Submission:
    lock: threading.Lock = field(default_factory=threading.Lock)
    sent_at: float = field(default_factory=time.monotonic)
    answer: _Answer | None = None


class _Submissions:
    """The forms that this process was sent lately, oldest first."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_key: dict[bytes, _Submission] = {}

    def of(self, key: bytes) -> _Submission:
        with self._lock:
            self._forget_old()
            return self._by_key.setdefault(key, _Submission())

    def _forget_old(self) -> None:
        size, oldest = 0, time.monotonic() - KEPT_SECONDS
        for newer, (key, sent) in enumerate(reversed(list(self._by_key.items()))):
            size += len(sent.answer.body) if sent.answer else 0
            if newer >= MAX_KEPT or size > MAX_KEPT_BYTES or sent.sent_at < oldest:
                del self._by_key[key]


def install(app: Flask) -> None:
    """Guard every form. Call it after the checks of the sign-in and the CSRF token."""
    app.extensions["submissions"] = _Submissions()
    app.jinja_env.globals["form_id"] = lambda: secrets.token_urlsafe(12)
    app.before_request(_repeat_answer)
    app.after_request(_keep_answer)
    app.teardown_request(_release)


def _repeat_answer() -> Response | None:
    """Return the answer that this form has had, after waiting for it if it is under way."""
    # A script that asks for JSON reuses its form on purpose, so its requests are not repeats.
    if request.method != "POST" or wants_json() or view_option("read_only"):
        return None
    if "form_id" not in request.form:
        return None
    submission: _Submission = current_app.extensions["submissions"].of(_key())
    submission.lock.acquire()
    if not (answer := submission.answer):
        g.submission = submission
        return None
    submission.lock.release()
    session.clear()
    session.update(answer.session)
    return Response(answer.body, answer.status, answer.headers)


def _keep_answer(response: Response) -> Response:
    """Keep the answer, unless it is a refusal, after which the same form may be tried again."""
    if "submission" in g and response.status_code < 400 and not response.is_streamed:
        headers = list(response.headers)
        g.submission.answer = _Answer(response.data, response.status_code, headers, dict(session))
    return response


def _release(_: BaseException | None) -> None:
    if submission := g.pop("submission", None):
        submission.lock.release()


def _key() -> bytes:
    """Return a hash of who sent which values to which address."""
    files = []
    for _, file in request.files.items(multi=True):
        files.append((file.filename, file.stream.seek(0, io.SEEK_END)))
        file.stream.seek(0)
    sender = session.get("csrf_token"), session.get("secret")
    sent = sender, request.full_path, list(request.form.items(multi=True)), files
    return hashlib.sha256(ascii(sent).encode()).digest()
