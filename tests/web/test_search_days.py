from datetime import UTC, datetime

import pytest

from spamfilter.app.messages.add import add_message
from tests.support.operator_steps import delivered

LATE = b"From: a@b.example\nDate: Mon, 3 Mar 2025 23:30:00 +0000\nSubject: zzlate\n\nHello\n"


@pytest.mark.parametrize(
    ("cookie", "day"),
    [
        ("Europe/Berlin|120", 4),
        ("Europe/London|60", 3),  # The offset is of today, and that day was in winter.
        ("Asia/Unheard_Of|330", 4),
        *((cookie, 3) for cookie in ("", "../x|y", "Europe|99999", "|")),
    ],
)
def test_a_day_is_the_browsers(account, client, cookie, day):
    add_message(account, LATE, None, "test")
    delivered(account, LATE, datetime(2025, 3, 3, 23, 30, tzinfo=UTC))
    client.set_cookie("spamfilter_zone", cookie)
    wanted = {f"on:2025-03-0{day}": True, f"on:2025-03-0{7 - day}": False}
    wanted |= {"after:2025-03-04": day == 4, "before:2025-03-04": day == 3}

    for path in ("/", "/deliveries"):
        assert {q: "zzlate" in client.get(f"{path}?q={q}").text for q in wanted} == wanted
