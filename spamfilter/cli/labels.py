"""train, import and forget."""

from itertools import chain

import click

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.inbox.lists import to_label_next
from spamfilter.app.learning.labels import label_messages
from spamfilter.app.learning.stats import account_stats, labels_to_ask_for
from spamfilter.app.learning.wrappers import identities_of
from spamfilter.app.messages.add import add_mail, find_messages
from spamfilter.app.scoring.verdicts import left_out_note
from spamfilter.app.senders.sent import record_sent
from spamfilter.cli import FLAGS
from spamfilter.cli.context import open_account, workers
from spamfilter.cli.inputs import Inputs, paths_argument, with_inputs
from spamfilter.cli.model import refresh_now
from spamfilter.cli.output import progress_bar, say, say_table, warn
from spamfilter.errors import SpamFilterError
from spamfilter.formatting import counted
from spamfilter.importers import read_path


@click.command()
@click.argument("corpora", metavar="[CORPUS]...", nargs=-1)
@click.option("--spam", metavar="PATH", multiple=True, help="Mail to learn as spam. Repeatable.")
@click.option("--ham", metavar="PATH", multiple=True, help="Mail to learn as good. Repeatable.")
@click.option("--sent", metavar="PATH", multiple=True, help="Mail that you wrote. Repeatable.")
@click.option("--dry-run", is_flag=True, help="Show what would be learned, and store nothing.")
@with_inputs
def train(
    inputs: Inputs,
    corpora: tuple[str, ...],
    spam: tuple[str, ...],
    ham: tuple[str, ...],
    sent: tuple[str, ...],
    dry_run: bool,
) -> None:
    """Store mail, label it and learn from it.

    A PATH is a message, mailbox, folder or archive, or - for standard input. A CORPUS brings its
    own labels: a whole account (Takeout, Thunderbird, Maildir), a folder with an index file or
    with spam/ and ham/ inside, or a table. Of sent mail only the addresses, dates and
    Message-IDs are kept, so that the people you write to are trusted.
    """
    if not (corpora or spam or ham or sent):
        raise click.UsageError(
            "Give a CORPUS, or mail with --spam PATH, --ham PATH or --sent PATH."
        )
    try:
        from_corpora = inputs.corpora(corpora)
    except SpamFilterError as error:
        if not (spam or ham or sent):
            raise
        # The shell turns `--spam junk/*` into one PATH and many CORPUS arguments.
        raise SpamFilterError(
            error.wording,
            "\n--sent, --spam and --ham take one PATH each: repeat the flag, or give the folder.",
        ) from error
    mails = chain(from_corpora, inputs.labelled(spam, ham))
    for path in sent:
        inputs.tally.add_sent(read_path(path, inputs.table))
    if dry_run:
        with progress_bar() as progress:
            for read, _ in enumerate(mails, 1):
                progress("Reading", read, None)
        _show_folders(inputs)
        labels = inputs.tally.labels
        learned = f"Would learn {labels['spam']:,} spam and {labels['ham']:,} ham"
        noted = counted(len(inputs.tally.sent), "sent message")
        say(inputs.summary(learned, f"would note {noted}" if inputs.tally.sent else ""))
        return
    account = open_account()
    with progress_bar() as progress:
        done = add_mail(account, mails, workers=workers(), progress=progress)
        recorded = record_sent(account, inputs.tally.sent)
        retrained = refresh_now(account, progress).retrained
    inputs.tally.leave_unlabelled(done.like_junk)
    _show_folders(inputs)
    action = done.action
    repeats = len(done.ids) - done.unlabelled - action.changed - action.overruled - action.confirmed
    say(
        inputs.summary(
            f"Learned {action.spam:,} spam and {action.ham:,} ham",
            f"confirmed {action.confirmed:,}" if action.confirmed else "",
            f"{repeats:,} known already" if repeats else "",
            f"stored {done.unlabelled:,} without a label" if done.unlabelled else "",
            f"kept your own label on {action.overruled:,}" if action.overruled else "",
            f"noted {counted(recorded.messages, 'sent message')}, with "
            f"{counted(recorded.new_correspondents, 'new correspondent')}"
            if recorded.messages
            else "",
            "retrained" if retrained else "",
        )
    )
    if retrained and (note := left_out_note(account_stats(account).left_out)):
        say(note)
    if note := labels_to_ask_for(account):
        warn(note)
        _suggest_labels(account)


def _suggest_labels(account: Account) -> None:
    scarce, rows = to_label_next(account)
    if rows:
        warn(f"Label these next in the inbox, as they look most like {scarce}:")
    for row in rows:
        warn(f"  {row.subject[:70] or '(no subject)'} | {row.sender[:50] or '(no sender)'}")


def _show_folders(inputs: Inputs) -> None:
    if folders := inputs.tally.by_folder(FLAGS):
        rows = [(folder, f"{number:,}", fate) for (folder, fate), number in folders]
        say_table([("Folder", "Messages", "Label"), *rows], "<><")
    inputs.require_some()


@click.command("import")
@paths_argument
@with_inputs
def import_(inputs: Inputs, paths: tuple[str, ...]) -> None:
    """Store mail unlabelled, with a verdict, for triage in the inbox."""
    account = open_account()
    with progress_bar() as progress:
        done = add_mail(account, inputs.paths(paths), workers=workers(), progress=progress)
        if account.needs_refresh():
            refresh_now(account, progress)
    inputs.require_some()
    copies = len(done.ids) - done.stored
    imported = f"Imported {counted(done.stored, 'message')}"
    say(inputs.summary(imported, f"{copies:,} stored already" if copies else ""))
    _suggest_labels(account)


@click.command()
@paths_argument
@with_inputs
def forget(inputs: Inputs, paths: tuple[str, ...]) -> None:
    """Remove the labels of these messages and unlearn them. The mail stays stored."""
    account = open_account()
    with progress_bar() as progress:
        ids, given = _stored(account, inputs, paths)
        action = label_messages(account, ids, None)
        refresh_now(account, progress)
    unlabelled = given - action.forgotten
    forgot = f"Forgot {counted(action.forgotten, 'label')}"
    say(inputs.summary(forgot, f"{unlabelled:,} had none" if unlabelled else ""))


def _stored(account: Account, inputs: Inputs, paths: tuple[str, ...]) -> tuple[list[int], int]:
    """Return the ids of those that are stored, and how many distinct messages were given."""
    given = dict.fromkeys(identities_of(mail.raw) for mail in inputs.paths(paths))
    inputs.require_some()
    ids = list(find_messages(account, chain.from_iterable(given)).values())
    # A wrapper and its original are one message, unless both are stored.
    return ids, max(len({identities[-1] for identities in given}), len(ids))
