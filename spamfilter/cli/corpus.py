"""corpus list and corpus get."""

import shlex

import click

from spamfilter.app import corpora
from spamfilter.cli.output import progress_bar, say
from spamfilter.config import load_config


@click.group()
def corpus() -> None:
    """Download public corpora to try the filter on."""


@corpus.command("list")
def list_() -> None:
    """Show the corpora on offer, with their credit and terms."""
    home = load_config().home
    for entry in corpora.catalog().values():
        say(f"{entry.name}: {entry.title}, {entry.contents}")
        _say_credit(entry)
        if entry.is_downloaded(home):
            say(f"  Saved in {entry.folder(home)}")
        say("")
    say("Download one with: spamfilter corpus get NAME")


@corpus.command()
@click.argument("name")
def get(name: str) -> None:
    """Download a corpus into the data folder, and verify it."""
    entry = corpora.find(name)
    with progress_bar() as progress:
        folder = corpora.download(entry, load_config().home, progress)
    say(f"{entry.title} is downloaded and verified.")
    _say_credit(entry)
    say(f"Learn from it with: spamfilter train {shlex.quote(str(folder))}")


def _say_credit(entry: corpora.PublicCorpus) -> None:
    say(f"  Credit: {entry.credit}")
    say(f"  Terms: {entry.terms}")
    say(f"  About: {entry.page}")
