"""nightly and report."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import click

from spamfilter.app.nightly import job
from spamfilter.app.nightly.report import (
    ChangedVerdict,
    NightlyReport,
    Truncated,
    build_report,
)
from spamfilter.app.scoring.verdicts import probability_of
from spamfilter.app.upkeep.cluster import connected
from spamfilter.app.upkeep.nights import Figures, Night
from spamfilter.cli.context import account_name, open_account, open_store, workers
from spamfilter.cli.model import scheduler_option
from spamfilter.cli.output import json_option, progress_bar, say, say_json, say_table, warn
from spamfilter.formatting import counted, percentage
from spamfilter.store.history import ActionSummary
from spamfilter.store.lists import MessageRow

T = TypeVar("T")


@click.command()
@json_option
@scheduler_option
@click.option(
    "--backup-folder",
    type=click.Path(path_type=Path, readable=False),
    metavar="FOLDER",
    help="Keep rotating backups there, whatever the setting backup_folder says.",
)
def nightly(as_json: bool, scheduler: str | None, backup_folder: Path | None) -> None:
    """Verify, retrain and reclassify every account, and write its report.

    It prints only figures, which are safe in a log; `spamfilter report` shows the mail.
    Exits 1 if any account fails, the store is damaged, or the backup fails.
    """
    store = open_store()
    if backup_folder:
        config = replace(store.config, backup_folder=backup_folder)
        store = replace(store, config=config)
    accounts = [store.account(account_name())] if account_name() or not store.accounts() else None
    with connected(store.database, scheduler) as cluster, progress_bar() as progress:
        outcomes = job.run(store, accounts, workers=workers(), progress=progress, cluster=cluster)
    for outcome in outcomes:
        name, figures = outcome.account.name, outcome.figures
        if as_json:
            say_json({"account": name, "error": outcome.error, **_figures_json(figures)})
        elif not outcome.error:
            say(f"{name}: {_summary(figures)}")
        if figures.to_rescue and not as_json:
            called = counted(figures.to_rescue, "message")
            say(f"{name}: {called} once called spam may be good. See `spamfilter report`.")
        if figures.worse_than:
            warn(f"{name}: this retrain scored clearly worse. See `spamfilter report`.")
        if outcome.error:
            warn(f"{name}: failed. {outcome.error}")
    if any(outcome.error for outcome in outcomes):
        raise SystemExit(1)


@click.command()
@json_option
@click.option("--night", type=int, metavar="ID", help="An earlier night, from the report's table.")
def report(as_json: bool, night: int | None) -> None:
    """Show the last night's report, with subjects and senders."""
    found = build_report(account := open_account(), night)
    if as_json:
        say_json({"account": account.name, **_report_json(found)})
        return
    for line in _report_lines(found):
        say(line)
    if found.nights:
        say("")
        heading = "Night", "Started", "Result", "Accuracy", "Changed", "Seconds"
        say_table([heading, *map(_night_cells, found.nights)], "><<>>>")


def _summary(figures: Figures) -> str:
    accuracy = "" if figures.accuracy is None else f" ({figures.accuracy:.2%} right)"
    erased = f", erased {figures.erased:,}" if figures.erased else ""
    left_out = f", left out {figures.left_out:,} as doubtful" if figures.left_out else ""
    return (
        f"Retrained on {counted(figures.labelled, 'label')}{accuracy}{left_out}, "
        f"rescored {counted(figures.rescored, 'message')}{erased}; "
        f"{counted(figures.changed, 'verdict')} changed; {figures.seconds:.1f} s."
    )


def _report_lines(found: NightlyReport) -> Iterator[str]:
    if night := found.night:
        outcome = f"Failed. {night.error}" if night.error else _summary(night.figures)
        yield f"{_local(night.started_at)}: {'Running.' if night.state == 'running' else outcome}"
    else:
        yield "No night has finished yet. Run `spamfilter nightly`, or leave `serve` running."
    yield from _section("Called spam, now looks good", found.to_rescue, _moved_lines)
    if found.worse:
        title = (
            f"Clearly worse than on {_local(found.worse.since)} "
            f"({found.worse.accuracy_before:.2%} right). Label actions since, to undo on the web"
        )
        yield from _section(title, found.worse.actions, _action_lines)
    yield from _section("Other changed verdicts", found.changes, _moved_lines)
    yield from _section("Possible labelling mistakes", found.mistakes, _mistake_lines)


def _section(title: str, part: Truncated[T], lines: Callable[[T], list[str]]) -> Iterator[str]:
    yield ""
    yield f"{title}: {part.total:,}"
    yield from (f"  {line}" for item in part.shown for line in lines(item))
    if more := part.total - len(part.shown):
        yield f"  and {more:,} more"


def _heading(row: MessageRow) -> str:
    return f"{row.subject[:70] or '(no subject)'} | {row.sender[:50] or '(no sender)'}"


def _moved_lines(moved: ChangedVerdict) -> list[str]:
    change = moved.change
    old, new = (percentage(probability_of(s)) for s in (change.old_score, change.new_score))
    tokens = ", ".join(f"{text} {shift:+.2f}" for text, shift in moved.tokens)
    verdicts = f"  {change.old_verdict} {old} -> {change.new_verdict} {new}"
    return [_heading(moved.message), verdicts + (f": {tokens}" if tokens else "")]


def _mistake_lines(row: MessageRow) -> list[str]:
    return [f"labelled {row.label}: {_heading(row)}"]


def _action_lines(action: ActionSummary) -> list[str]:
    labels = f"{action.spam:,} spam, {action.ham:,} ham, {action.forgotten:,} forgotten"
    undone = " (undone)" if action.undone_at else ""
    return [f"{_local(action.created_at)} {action.kind}: {labels}{undone}"]


def _night_cells(night: Night) -> list[str]:
    figures = night.figures
    return [
        str(night.id),
        _local(night.started_at),
        "worse" if figures.worse_than and night.state == "done" else night.state,
        "" if figures.accuracy is None else f"{figures.accuracy:.2%}",
        f"{figures.changed:,}",
        f"{figures.seconds:.1f}",
    ]


def _local(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def _report_json(found: NightlyReport) -> dict[str, Any]:
    worse = found.worse and {
        "accuracy_before": found.worse.accuracy_before,
        "since": found.worse.since.isoformat(),
        "actions": _part_json(found.worse.actions, _action_json),
    }
    return {
        "night": found.night and _night_json(found.night),
        "to_rescue": _part_json(found.to_rescue, _moved_json),
        "changes": _part_json(found.changes, _moved_json),
        "possible_mistakes": _part_json(found.mistakes, _message_json),
        "worse": worse,
        "nights": list(map(_night_json, found.nights)),
    }


def _part_json(part: Truncated[T], as_json: Callable[[T], dict[str, Any]]) -> dict[str, Any]:
    return {"total": part.total, "shown": list(map(as_json, part.shown))}


def _figures_json(figures: Figures) -> dict[str, Any]:
    fields = vars(figures) | {"accuracy": figures.accuracy}
    fields["worse"] = fields.pop("worse_than") is not None
    return fields


def _night_json(night: Night) -> dict[str, Any]:
    fields = {"id": night.id, "started_at": night.started_at.isoformat(), "state": night.state}
    return fields | {"error": night.error} | _figures_json(night.figures)


def _message_json(row: MessageRow) -> dict[str, Any]:
    return {"id": row.id, "sender": row.sender, "subject": row.subject, "label": row.label}


def _moved_json(moved: ChangedVerdict) -> dict[str, Any]:
    names = "old_verdict", "old_score", "new_verdict", "new_score"
    tokens = [{"token": text, "shift": shift} for text, shift in moved.tokens]
    change = {name: getattr(moved.change, name) for name in names}
    return _message_json(moved.message) | change | {"tokens": tokens}


def _action_json(action: ActionSummary) -> dict[str, Any]:
    fields = {name: getattr(action, name) for name in ("id", "kind", "spam", "ham", "forgotten")}
    return fields | {"created_at": action.created_at.isoformat(), "undone": bool(action.undone_at)}
