"""When a digest is due, where it goes, and handing it to the configured SMTP server."""

import logging
import secrets
import smtplib
import ssl
from collections.abc import Iterable
from contextlib import closing, suppress
from datetime import timedelta
from ipaddress import ip_address

from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.app.digest import links
from spamfilter.app.digest.letter import heading_of, write_letter
from spamfilter.app.scoring.digest_signature import HEADER, signature
from spamfilter.app.upkeep.reclassify import update_all_verdicts
from spamfilter.config import Config
from spamfilter.errors import SpamFilterError, for_log
from spamfilter.mail.domains import normal_address
from spamfilter.mail.recipients import canonical_recipient, is_address
from spamfilter.store import addresses, site_values
from spamfilter.store.database import Transaction
from spamfilter.store.deliveries import digests
from spamfilter.store.deliveries.digests import DigestState
from spamfilter.store.locks import lock
from spamfilter.terms import now

log = logging.getLogger(__name__)

PERIODS = {"daily": timedelta(days=1), "weekly": timedelta(days=7)}
SLACK = timedelta(hours=12)  # nights do not end at the same time
SMTP_SECONDS = 30
IMPLICIT_TLS_PORT = 465


def send_due_digests(store: Store, accounts: Iterable[Account]) -> None:
    """Send the digests that are due. One that fails is logged, and tried again the next time."""
    for account in accounts:
        try:
            period = PERIODS.get(account.settings().digest)
            with account.read() as tx:
                made_at = digests.state(tx).made_at
            is_due = period and (not made_at or now() - made_at > period - SLACK)
            if is_due and not account.access().is_disabled:
                send_digest(store, account)
        except Exception as fault:
            log.warning("The digest of %r was not sent. %s", account.name, for_log(fault))


def send_digest(store: Store, account: Account) -> tuple[int, str]:
    """Send what is new since the last digest, if anything. Return how many messages, and where."""
    account.require_enabled()
    with lock(store.database, f"digest-{account.id}"):
        started_at, period = now(), PERIODS.get(account.settings().digest, PERIODS["weekly"])
        update_all_verdicts(account)
        with account.read() as tx:
            last = digests.state(tx)
            entries = list(filter(heading_of, digests.entries(tx, last, since=started_at - period)))
            state = DigestState(started_at, digests.last_record_id(tx))
        try:
            site_url, sender = _required_settings(store.config)
            # An unused account, such as `default`, needs no address.
            recipient = _own_address(account) if entries or own_addresses(account) else ""
            if entries:
                with account.write() as tx:
                    key = signing_key(tx)

                def url_of(action: links.LinkAction, identity: str) -> str:
                    token = links.link_token(key, account, action, identity)
                    return f"{site_url}{links.PATH}?token={token}"

                letter = write_letter(entries, sender, recipient, site_url, url_of)
                _submit(store.config, sender, recipient, signed(key, letter))
        except SpamFilterError as error:
            with account.write() as tx:
                digests.save(tx, last._replace(error=str(error)))
            raise
        with account.write() as tx:
            digests.save(tx, state)
    return len(entries), recipient


def signing_key(tx: Transaction) -> str:
    """Return the site's key, and make it first if there is none. It needs a writer."""
    site_values.save(tx, site_values.DIGEST_KEY, secrets.token_hex(32), replace=False)
    return str(site_values.get(tx, site_values.DIGEST_KEY))


def signed(key: str, raw: bytes) -> bytes:
    """Return a digest with its signature on top."""
    return f"{HEADER}:\r\n {signature(key, raw)}\r\n".encode() + raw


def own_addresses(account: Account) -> list[str]:
    """Return the addresses to which the account's digest may go, the likeliest first.

    One that it shares is left out, as colleagues would read the digest and could follow its links.
    """
    with account.read() as tx:
        everybodys = addresses.by_account(tx.connection)
    name, its = account.name.lower(), everybodys.pop(account.name, [])
    given = sorted(set(its).difference(*everybodys.values()))
    given.sort(key=lambda address: address.rpartition("@")[0] != name)
    return list(dict.fromkeys([name, *given] if is_address(name) else given))


def _own_address(account: Account) -> str:
    """Return where the digest goes.

    The first choice is kept, or an operator could read a digest by giving the account an address.
    """
    own, chosen = own_addresses(account), account.settings().digest_address
    if not own:
        raise SpamFilterError(
            f"{account.name} has no address of its own. "
            "Add one with `spamfilter account address add`."
        )
    if not chosen:
        chosen = account.change_settings({"digest_address": own[0]}).digest_address
    if chosen not in own and canonical_recipient(chosen) not in own:
        raise SpamFilterError(
            f"{chosen} is not an address of {account.name} alone. "
            "Set digest_address to one that is."
        )
    if not (address := normal_address(chosen)).isascii():
        raise SpamFilterError(f"A digest cannot go to {chosen}. Choose an address in ASCII.")
    return address


def _required_settings(config: Config) -> tuple[str, str]:
    """Return the site's address and the digest's sender, or name the settings that are missing."""
    needed = {name: getattr(config, name) for name in ("public_url", "smtp_host", "smtp_from")}
    if missing := [name for name, value in needed.items() if not value]:
        raise SpamFilterError(f"A digest needs {' and '.join(missing)} in config.toml.")
    return needed["public_url"], needed["smtp_from"]


def _submit(config: Config, sender: str, recipient: str, raw: bytes) -> None:
    """Hand a message over. Beyond loopback it travels only in verified TLS."""
    host, port = config.smtp_host or "", config.smtp_port
    helo, where = sender.rpartition("@")[2], f"The SMTP server {host}:{port}"
    try:
        if port == IMPLICIT_TLS_PORT:
            context = config.tls_context("smtp_ca_file")
            server: smtplib.SMTP = smtplib.SMTP_SSL(
                host, port, helo, timeout=SMTP_SECONDS, context=context
            )
        else:
            server = smtplib.SMTP(host, port, helo, SMTP_SECONDS)
        with closing(server):
            if port != IMPLICIT_TLS_PORT and (config.smtp_user or not _is_loopback(host)):
                server.starttls(context=config.tls_context("smtp_ca_file"))
            if config.smtp_user:
                server.login(config.smtp_user, config.smtp_password)
            server.sendmail(sender, [recipient], raw)
            with suppress(OSError):
                server.quit()
    except ssl.SSLCertVerificationError as error:
        raise SpamFilterError(
            f"{where} has a certificate that cannot be trusted: "
            f"{error.verify_message.rstrip('.')}. Check the server's name; "
            "for a private CA, name its certificate in the setting smtp_ca_file."
        ) from None
    except smtplib.SMTPAuthenticationError as error:
        raise SpamFilterError(
            f"{where} answered {error.smtp_code} to the sign-in. Check smtp_user and smtp_password."
        ) from None
    except smtplib.SMTPRecipientsRefused:
        raise SpamFilterError(f"{where} refused mail for {recipient}. See its log.") from None
    except smtplib.SMTPResponseException as error:  # its words may quote the digest
        raise SpamFilterError(f"{where} answered {error.smtp_code}. See its log.") from None
    except UnicodeError:
        raise SpamFilterError("The smtp_ settings must be in ASCII. Change them.") from None
    except OSError as error:
        raise SpamFilterError(
            f"{where} cannot be used: {str(error.strerror or error).rstrip('.')}. "
            "Check the smtp_ settings."
        ) from None


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
