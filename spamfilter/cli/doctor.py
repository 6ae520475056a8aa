"""doctor: what is amiss, and what to do about it."""

import click

from spamfilter.app import doctor as checks
from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.app.doctor import Finding
from spamfilter.cli.context import account_name, open_store
from spamfilter.cli.output import json_option, say, say_json
from spamfilter.imap.doctor import check_mailboxes


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Look for the usual troubles, and name the remedy of each.

    It checks the disk, and each account's labels, verdicts, last nightly run, mailboxes and sender
    verification. It changes nothing and asks no server. It exits 1 on a problem, but not on a
    warning.
    """
    store, name = open_store(), account_name()
    accounts = [store.account(name)] if name else checks.accounts_in_use(store)
    findings: dict[str | None, list[Finding]] = {None: [checks.check_disk(store)]}
    findings |= {account.name: _findings(store, account) for account in accounts}
    shows_names = len(store.accounts()) > 1 and not as_json
    for owner, its_findings in findings.items():
        if owner and shows_names:
            say("")
            say(f"Account {owner}")
        for finding in its_findings:
            if as_json:
                say_json({"account": owner} | finding._asdict())
            else:
                say(f"{finding.level:9}{finding.check:11}{finding.text}")
                if finding.remedy:
                    say(f"{'':20}{finding.remedy}")
    if any(finding.level == "problem" for each in findings.values() for finding in each):
        raise click.exceptions.Exit(1)


def _findings(store: Store, account: Account) -> list[Finding]:
    return [
        checks.check_labels(account),
        checks.check_verdicts(account),
        checks.check_nightly(store, account),
        *check_mailboxes(store, account),
        checks.check_senders(account),
    ]
