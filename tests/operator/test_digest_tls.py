import ssl

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from spamfilter.app.digest import sending
from tests.support.command_line import run
from tests.support.imap.dovecot import HOST, write_certificates
from tests.support.made_up import message
from tests.support.operator_steps import delivered
from tests.support.servers import free_port


class SubmissionServer:
    def __init__(self):
        self.sign_ins, self.mail = [], []

    def authenticate(self, server, _session, _envelope, _mechanism, given):
        is_encrypted = bool(server.transport.get_extra_info("ssl_object"))
        self.sign_ins.append((given.login, is_encrypted))
        return AuthResult(success=given.password == b"a password", handled=False)

    async def handle_DATA(self, _server, session, envelope):  # noqa: N802
        self.mail.append((session.authenticated, envelope.rcpt_tos))
        return "250 OK"


@pytest.fixture(params=["starttls", "implicit"])
def submission(request, smtp, tmp_path, monkeypatch):
    write_certificates(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    server, port = SubmissionServer(), free_port()
    options = {"tls_context": context, "require_starttls": True}
    if request.param == "implicit":
        options = {"ssl_context": context, "auth_require_tls": False}
        monkeypatch.setattr(sending, "IMPLICIT_TLS_PORT", port)
    monkeypatch.setenv("SSL_CERT_FILE", "/dev/null")  # the system's CAs are slow to load
    monkeypatch.setenv("SPAMFILTER_SMTP_PORT", str(port))
    monkeypatch.setenv("SPAMFILTER_SMTP_USER", "filter")
    controller = Controller(server, HOST, port, authenticator=server.authenticate, **options)
    controller.start()
    yield server
    controller.stop()


def test_a_digest_is_sent_over_tls_with_a_sign_in(ann, submission, tmp_path, monkeypatch):
    def digest(status, **settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"SPAMFILTER_SMTP_{name.upper()}", str(value))
        return run("--account", ann.name, "digest", status=status).stderr

    delivered(ann, message("spam", 500))

    assert "in the setting smtp_ca_file" in digest(1, password="wrong")
    assert "Set smtp_ca_file to a PEM file" in digest(1, ca_file=tmp_path / "missing.pem")
    assert "mismatch" in digest(1, ca_file=tmp_path / "ca.pem", host="localhost")
    assert submission.sign_ins == []
    assert "Check smtp_user and smtp_password" in digest(1, host=HOST)
    digest(0, password="a password")
    assert set(submission.sign_ins) == {(b"filter", True)}
    assert submission.mail == [(True, [ann.name])]
