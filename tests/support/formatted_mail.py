"""Stored HTML mail with pictures of its own."""

import base64
from email.message import EmailMessage

from spamfilter.app.messages.add import add_mail
from spamfilter.importers import Mail

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def stored(account, html, **files):
    """Each file is (subtype, content), under its Content-ID."""
    mail = EmailMessage()
    mail.set_content(html or "", subtype="html" if html else "plain")
    for name, (subtype, content) in files.items():
        mail.add_attachment(content, "image", subtype, cid=f"<{name}@x>")
    return add_mail(account, [Mail("m", bytes(mail))]).ids[0]
