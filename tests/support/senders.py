"""Mail from and to chosen senders, with what a receiving server found out about it."""

from itertools import count

from tests.support.made_up import message

SERVER = "mx.example.net"
OWNER = "owner@firm.example"
numbers = count(1000)  # A fixture starts it afresh for each test.


def results(address, outcome, server=SERVER):
    address = address.rpartition("<")[2].removesuffix(">")
    domain, plain = address.rpartition("@")[2], outcome.split()[0]
    return (
        f"Authentication-Results: {server};\n dkim={plain} header.d={domain};\n"
        f" spf={plain} smtp.mailfrom={address}; dmarc={outcome} header.from={domain}\n"
    )


def received(address, outcome=None, like="spam", headers="", server=SERVER):
    """A new message that reads like that class. `outcome` is DMARC's, or None for no header."""
    rest = message(like, next(numbers)).partition(b"\n")[2]
    top = results(address, outcome, server) if outcome else ""
    return f"{top}{headers}From: {address}\n".encode() + rest


def sent(to, message_id="<1@firm.example>", headers="", subject="Hello"):
    return (
        f"From: Owner <{OWNER}>\nTo: {to}\nDate: Sat, 3 May 2025 10:00:00 +0000\n"
        f"Message-ID: {message_id}\nSubject: {subject}\n{headers}\nA confidential aardvark.\n"
    ).encode()
