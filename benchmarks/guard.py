"""Sixty modern good messages from senders never seen. They are invented, and model-labelled."""

from email.message import EmailMessage
from html import escape
from pathlib import Path

FOOTERS = (
    "You received this email because you have an account with {name}. Privacy policy. Help center.",
    "Questions? Visit our support site. Copyright 2025 {name}, Inc. All rights reserved.",
    "{name}, 400 Market Street, Suite 12, Portland, OR 97204",
)
LIST_FOOTER = (
    "You are receiving this because you subscribed. Update your preferences or unsubscribe."
)
# Each sending program writes its fields in an order of its own.
FIELD_ORDERS = (
    "Date From Reply-To To Message-ID Subject List-Unsubscribe",
    "From To Reply-To Subject Message-ID Date List-Unsubscribe",
    "Date Message-ID Subject From Reply-To List-Unsubscribe To",
    "Subject From Reply-To To Date Message-ID List-Unsubscribe",
    "Message-ID From To Subject Date Reply-To List-Unsubscribe",
    "From Reply-To To Subject Date List-Unsubscribe Message-ID",
    "To Subject From Reply-To Message-ID Date List-Unsubscribe",
)


def messages() -> list[bytes]:
    """They take turns at being multipart, HTML only and plain, and at their order of fields."""
    _, *lines = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split("|") for line in lines]
    return [_message(number, *row) for number, row in enumerate(rows)]


def _message(number: int, kind: str, name: str, subject: str, button: str, text: str) -> bytes:
    domain = f"{name.lower().replace(' ', '')}.example"
    date = f"{1 + number % 28} Mar 2025 {number % 24:02}:{number:02}:07 +0000"
    link = f"https://www.{domain}/{kind}/{number * 7919:x}?utm_source=email"
    mail = EmailMessage()
    mail["Received"] = f"from out.{domain} ([192.0.2.{number + 1}]) by mx.example.net; {date}"
    mail["Authentication-Results"] = "mx.example.net; spf=pass; dkim=pass; dmarc=pass"
    mailbox = ("no-reply", "hello", "notifications", "support")[number % 4]
    fields = {
        "Date": date,
        "From": f"{name} <{mailbox}@{domain}>",
        "Reply-To": number % 5 == 0 and f"help@{domain}",
        "To": "sam@example.net",
        "Message-ID": f"<{number * 104729:x}@{domain}>",
        "Subject": subject,
        "List-Unsubscribe": kind == "newsletter" and f"<https://{domain}/unsubscribe>",
    }
    for field in FIELD_ORDERS[number % len(FIELD_ORDERS)].split():
        if fields[field]:
            mail[field] = fields[field]
    footer = FOOTERS[number // 3 % 3].format(name=name)
    if kind == "newsletter":
        footer = f"{LIST_FOOTER} {footer}"
    paragraphs = text.split(" / ")
    plain = "\n\n".join([*paragraphs, *([f"{button}: {link}"] if button else []), footer])
    html = (
        f'<html><body><table width="600"><tr><td><img src="https://cdn.{domain}/logo.png" alt="">'
        + "".join(f'<p style="color:#333">{escape(part)}</p>' for part in paragraphs)
        + (f'<p><a href="{link}">{button}</a></p>' if button else "")
        + f'<p style="font-size:12px">{footer}</p></td></tr></table></body></html>'
    )
    if number % 3 == 1:
        mail.set_content(html, "html", cte="quoted-printable")
    else:
        mail.set_content(plain)
    if number % 3 == 0:
        mail.add_alternative(html, "html", cte="quoted-printable")
    if kind == "invitation" and number % 2 == 0:
        event = f"BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:{subject}\nEND:VEVENT\nEND:VCALENDAR\n"
        mail.add_attachment(event, "calendar", filename="invite.ics")
    for place, part in enumerate(mail.walk()):
        if part.is_multipart():
            part.set_boundary(f"part-{number}-{place}")
    return mail.as_bytes()
