"""Every command, grouped by task as --help lists them."""

from typing import NamedTuple


class Task(NamedTuple):
    """A heading of --help, with its commands and any advice on choosing among them."""

    heading: str
    # Each name has "module:attribute" within this package, and its line in --help.
    commands: dict[str, tuple[str, str]]
    advice: str = ""


TASKS = (
    Task(
        "Everyday use",
        {
            "serve": ("serve:serve", "Run the web inbox and the API."),
            "imap": ("imap:imap", "Learn from IMAP mailboxes, and filter them."),
            "train": ("labels:train", "Store mail, label it and learn from it."),
            "classify": ("classify:classify", "Score mail without storing it."),
            "explain": ("classify:explain", "Show the sum behind a message's score."),
            "senders": ("senders:senders", "Allow and block senders."),
            "settings": ("settings:settings", "Show or change the account's settings."),
        },
    ),
    Task(
        "Manage the stored mail",
        {
            "import": ("labels:import_", "Store mail unlabelled, to sort it in the web inbox."),
            "forget": ("labels:forget", "Remove messages' labels, and unlearn them."),
            "delete": ("delete:delete", "Unlearn messages, and delete them from the store."),
            "stats": ("model:stats", "Show how much mail is stored and learned."),
            "export": ("export:export", "Write mail, verdicts or word counts for other programs."),
        },
    ),
    Task(
        "Filter for a mail server",
        {
            "spamd": ("spamd:spamd", "Answer spamc, Exim and other clients of SpamAssassin."),
            "milter": ("milter:milter", "Add verdict headers to the mail that Postfix receives."),
            "filter": ("filter:filter_", "Add verdict headers to one message in a pipe."),
            "account": ("account:account", "Manage accounts, addresses, passwords and tokens."),
            "deliveries": ("deliveries:deliveries", "Show what was delivered, and why."),
            "digest": ("deliveries:digest", "Mail the owner a list of junked and unsure mail."),
        },
    ),
    Task(
        "Keep the model up to date",
        {
            "nightly": ("nightly:nightly", "Check, retrain and reclassify every account."),
            "report": ("nightly:report", "Show the last night's report."),
            "retrain": ("model:retrain", "Rebuild the model from the labelled mail."),
            "reclassify": ("model:reclassify", "Score all stored mail again."),
        },
        "Schedule `nightly` unless a running server does it for you, use `retrain` to rebuild the "
        "model at once, and use `reclassify` to renew the verdicts with the model as it is.",
    ),
    Task(
        "Back up and recover",
        {
            "backup": ("backup:backup", "Write the whole store to one file."),
            "restore": ("backup:restore", "Load a backup into an empty store."),
            "doctor": ("doctor:doctor", "Look for the usual troubles, and name their remedies."),
            "check": ("check:check", "Look for damage in the store."),
            "repair": ("check:repair", "Keep the mail and the labels, and rebuild all the rest."),
        },
        "Start with `doctor` when something seems wrong, run `check` when you suspect damage, as "
        "after a disk fault, and run `repair` when `check` finds some.",
    ),
    Task(
        "Experiment",
        {
            "evaluate": ("evaluate:evaluate", "Measure the engines on your mail or on a corpus."),
            "corpus": ("corpus:corpus", "Download public corpora to try the filter on."),
            "gaussian": ("gaussian:gaussian", "Fit Gaussian Naive Bayes to a table of numbers."),
        },
    ),
)
COMMANDS = {name: place for task in TASKS for name, (place, _) in task.commands.items()}
