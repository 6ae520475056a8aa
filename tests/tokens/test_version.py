"""A change to the tokens of any message must raise the tokeniser's version, so that stores retrain.

pins.json holds, for each version and stage, digests of the tokens and of their layout. Those of
version 2 were made with its released code, which had no layout.
"""

import hashlib
import inspect
import json
import pkgutil
import sys
from importlib import import_module
from itertools import accumulate, pairwise
from pathlib import Path

import pytest

from spamfilter.mail import parse
from spamfilter.tokens import Tokenizer
from spamfilter.tokens.tokenizer import HEADER_STAGES, STRUCTURE_STAGES
from spamfilter.tokens.words import CharacterTable
from tests.support.stage_mail import STAGES, TRUSTED_SERVER

PINS = json.loads(Path(__file__).with_name("pins.json").read_text())
VERSION = Tokenizer().fingerprint

# The modules and functions of the two packages that play no part in making tokens.
UNRELATED = (
    "mail.addressing",
    "mail.attached",
    "mail.authentication._is_strict",
    "mail.authentication.claim_of",
    "mail.authentication.is_from_untrusted_server",
    "mail.authentication.marked_as_attached",
    "mail.authentication.message_key",
    "mail.authentication.own_message_key",
    "mail.authentication.parse_header",
    "mail.authentication.verification",
    "mail.bounces",
    "mail.domains.has_known_suffix",
    "mail.domains.is_public_suffix",
    "mail.domains.organisation_of",
    "mail.files.documents",  # It runs in another process, for the stage mail.files.process.
    "mail.files.process._stop",
    "mail.gtube",
    "mail.headers.topmost_fields",
    "mail.html.caching",
    "mail.identity",
    "mail.lures",
    "mail.message.Message.arrived",
    "mail.message.Message.forwarded_subject",
    "mail.message.Message.headers",
    "mail.message.Message.is_reply",
    "mail.message.Message.sender",
    "mail.message.Message.sender_name",
    "mail.message._past_date",
    "mail.message.from_text",
    "mail.recipients",
    "mail.routes",
    "mail.sent",
    "mail.servers._may_follow",
    "mail.verdict_headers",
    "tokens.tokenizer.Tokenizer.fingerprint",
    "tokens.tokenizer.Tokenizer.of",
    "tokens.tokenizer.Tokenizer.word_spans",
    "tokens.tokenizer.field_of",
    "tokens.tokenizer.words_of",
    "tokens.words.CharacterTable.__init__",
    "tokens.words._kind",
    "tokens.words.stretches",
)


def tokenized(stage):
    tokenizer = Tokenizer(stage == "tokens.tokenizer", (TRUSTED_SERVER,))
    return [tokenizer.tokenize(parse(raw)) for raw in STAGES[stage]]


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def pin_of(stage):
    results = tokenized(stage)
    layouts = [
        [sorted(list(counts)[start:end]) for start, end in pairwise([0, *accumulate(layout[:3])])]
        for counts, _, layout in results
    ]
    return {"tokens": digest([result[:2] for result in results]), "layout": digest(layouts)}


def short(name):
    return name.removeprefix("spamfilter.")


def modules():
    for package in map(import_module, ("spamfilter.mail", "spamfilter.tokens")):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not found.ispkg and short(found.name) not in UNRELATED:
                yield import_module(found.name)


def functions_in(module):
    """The full names of its functions and methods."""

    def within(code):
        for inner in filter(inspect.iscode, code.co_consts):
            if inner.co_flags & inspect.CO_OPTIMIZED:
                yield from [] if inner.co_name.startswith("<") else [inner.co_qualname]
            else:  # it is the body of a class
                yield from within(inner)

    code = module.__loader__.get_code(module.__name__)
    return {f"{short(module.__name__)}.{name}" for name in within(code)}


def functions_run_for(stage):
    for module in modules():
        for value in vars(module).values():
            if hasattr(value, "cache_clear"):
                value.cache_clear()
            elif isinstance(value, CharacterTable):
                value.clear()
    names = set()

    def note(frame, *_):
        names.add(f"{short(frame.f_globals.get('__name__', ''))}.{frame.f_code.co_qualname}")

    earlier = sys.gettrace()
    sys.settrace(note)
    try:
        tokenized(stage)
    finally:
        sys.settrace(earlier)
    return names


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_gives_the_tokens_of_this_version(stage):
    assert pin_of(stage) == PINS.get(VERSION, {}).get(stage), (
        f"These are not the tokens of version {VERSION}. If a rule changed, raise _VERSION in "
        "spamfilter/tokens/tokenizer.py, so that stores retrain. If only the stage's messages "
        "changed, delete its pins. Then run `python -m tests.tokens.test_version`."
    )


@pytest.mark.parametrize(("earlier", "later"), list(pairwise(PINS)))
def test_the_pins_tell_each_version_from_the_one_before(earlier, later):
    before, after = PINS[earlier], PINS[later]
    assert before.keys() != after.keys() or any(
        pinned != after[stage][kind] for stage in before for kind, pinned in before[stage].items()
    )


def test_every_stage_has_messages():
    """Each function that makes tokens is a stage, and so is each module that has none."""
    stages = {f"{short(f.__module__)}.{f.__name__}" for f in HEADER_STAGES + STRUCTURE_STAGES}
    for module in modules():
        public = (name for name in functions_in(module) if "._" not in name)
        stages |= {name for name in public if name.endswith("_tokens")} or {short(module.__name__)}

    assert stages == set(STAGES), "Give each stage messages in tests/support/stage_mail.py."


def test_the_messages_run_their_stage_and_between_them_every_function():
    run = {stage: functions_run_for(stage) for stage in STAGES}
    defined = set().union(*map(functions_in, modules()))

    for stage, names in run.items():
        own = {name for name in defined if f"{name}.".startswith(f"{stage}.")}
        assert own & names or not own, stage
    assert sorted(defined.difference(UNRELATED, *run.values())) == [], (
        "Add a message that runs these to tests/support/stage_mail.py, or list them as UNRELATED."
    )


if __name__ == "__main__":
    # It only adds pins, so it cannot pass off new tokens as those of an old version.
    PINS[VERSION] = {stage: pin_of(stage) for stage in STAGES} | PINS.get(VERSION, {})
    Path(__file__).with_name("pins.json").write_text(json.dumps(PINS, indent=1) + "\n")
