"""A small firm's mail server, as the manual sets it up, which all of these tests share.

Alice and Zoe have taught their accounts. Alice's namesake in another domain has taught the
opposite, and has opted out of the site model.
"""

import os
import shlex
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from spamfilter.app.accounts.accounts import Store
from spamfilter.importers import Mail
from tests.support.command_line import run
from tests.support.fixtures.machine import missing
from tests.support.made_up import labelled_mail
from tests.support.recipes import ROOT, deployed, recipe
from tests.support.servers import free_port
from tests.support.site.dovecot import Colleague, SiteDovecot
from tests.support.site.postfix import Postfix
from tests.support.spamd_client import daemon
from tests.support.steps import train_on


def postfix_root():
    if os.geteuid():
        pytest.skip("Postfix runs only as root")
    roots = (ROOT / "build/postfix", Path("/"))
    found = (root for root in roots if (root / "usr/lib/postfix/sbin/master").exists())
    return next(found, None) or missing("Postfix is not there: run `make postfix`")


def add_accounts(home):
    home.mkdir()
    (home / "config.toml").write_text(
        recipe("account_domains", "running-it-for-others.md")
        + recipe("site_model = true", "running-it-for-others.md")
        + 'workers = 1\nnightly_at = "off"\n'
        + recipe("trusted_clients =").replace("mailstore", "daemon")  # whom Postfix runs as here
    )
    for line in recipe("address add", "running-it-for-others.md").splitlines():
        if not line.endswith("alice@example.net"):  # here, that is her namesake
            run(*shlex.split(line)[1:])
    opposite = {"spam": "ham", "ham": "spam"}
    with Store.open() as store:
        train_on(store.account("alice@example.org"), labelled_mail())
        namesake = store.add_account("alice@example.net")
        train_on(namesake, [Mail(m.source, m.raw, opposite[m.label]) for m in labelled_mail()])
        namesake.change_settings({"site_model": False})
        train_on(store.add_account("zoe@example.org"), labelled_mail(10, start=30))


@pytest.fixture(scope="session")
def running_site(need_program):
    root = postfix_root()
    with ExitStack() as stack:
        base = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="site-")))
        base.chmod(0o755)

        def start(server, *options):
            _, address = stack.enter_context(daemon(*options, "--port", 0, server=server))
            return address.removeprefix("127.0.0.1:")

        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SPAMFILTER_HOME", str(base / "home"))
            patch.delenv("SPAMFILTER_DATABASE", raising=False)
            add_accounts(base / "home")
            spamd, milter = start("spamd", "--allow-tell"), start("milter")
            prefixed = start(*shlex.split(recipe("--header-prefix"))[1:])

        spamc = f"{need_program('spamc')} -d 127.0.0.1 -p {spamd}"
        dovecot = SiteDovecot(need_program("dovecot"), base / "dovecot", spamc)
        postfix = Postfix(root, base / "postfix", dovecot.lmtp_port, spamc)
        with_milter = deployed("postfix/milter.cf")
        postfix.add_service("plain", "smtp inet n - y - - smtpd\n")
        postfix.add_service("milter", with_milter.replace("7831", milter))
        alone = with_milter.replace("  -o cleanup_service_name=unstamp\n", "")
        postfix.add_service("milter alone", alone.replace("7831", milter))
        postfix.add_service("milter down", with_milter.replace("7831", str(free_port())))
        postfix.add_service("content filter", deployed("postfix/content-filter.cf"))
        beside = deployed("postfix/beside-rspamd.cf").replace(":7831,", f":{prefixed},")
        postfix.add_service("side by side", beside.replace(":11332,", f":{milter},"))
        stack.enter_context(dovecot.running())
        stack.enter_context(postfix.running())
        yield SimpleNamespace(
            base=base, postfix=postfix, dovecot=dovecot, spamd_port=spamd, milter_port=milter
        )


@pytest.fixture
def site(running_site, home, monkeypatch):
    """The site, whose store the command line now uses. Its logs are shown if a test fails."""
    monkeypatch.setenv("SPAMFILTER_HOME", str(running_site.base / "home"))
    running_site.dovecot.install_scripts(stamping=True)
    yield running_site
    for log in running_site.base.glob("*/log"):
        print(log.read_text())


@pytest.fixture
def sign_in(site):
    with ExitStack() as clients:

        def sign_in(login):
            colleague = Colleague(site.dovecot, login)
            clients.enter_context(colleague.client)
            return colleague

        yield sign_in
