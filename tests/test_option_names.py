"""An error carries the option, and each door words it."""

import pytest
from click.testing import CliRunner

from spamfilter.cli import FLAGS, main
from spamfilter.errors import Option
from tests.support.forms import upload_mail
from tests.support.lab_tables import text_of, upload
from tests.support.made_up import message

# Without its byte order mark, UTF-16 is not detected.
UNMARKED = "label,text\nspam,Gewinnen Sie fünf Autos\nham,Bis später\n".encode("utf-16-le")
AMBIGUOUS = b"x;kind\n" + b"1,234;a\n2,345;b\n" * 4
MAILBOX = b"From desk@example.org Mon Mar  3 09:00:00 2025\n" + message("ham", 1)


def test_the_command_line_names_every_option():
    assert FLAGS.keys() == set(Option)


@pytest.mark.parametrize(
    ("command", "content", "remedy"),
    [
        (["train"], UNMARKED, "UTF-8, or name its encoding with --encoding, such as"),
        (["import"], UNMARKED, "UTF-8, or name its encoding with --encoding, such as"),
        (["train", "--ham", "-"], UNMARKED, "with --encoding, such as"),
        (["gaussian"], AMBIGUOUS, "mark: on the command line, --decimal point or --decimal comma."),
    ],
    ids=["error", "skipped", "error with a hint", "gaussian"],
)
def test_the_command_line_names_its_flags(tmp_path, command, content, remedy):
    (path := tmp_path / "table.csv").write_bytes(content)
    result = CliRunner().invoke(main, [*command, str(path)], env={"SPAMFILTER_HOME": str(tmp_path)})
    assert remedy in result.stderr


def test_the_upload_form_names_its_fields_and_leaves_the_users_text_alone(client):
    table = b"label,--encoding,TEXT_COLUMN\nspam,Win a prize,Call us now\nham,See you,At ten then\n"
    for labels in ("own", "none"):
        _, summary = upload_mail(client, {"--spam-value.csv": table}, labels)
        assert summary.startswith("--spam-value.csv:") or "1 --spam-value.csv It" in summary
        assert "2 '--encoding' (such as 'Win a prize'), 3 'TEXT_COLUMN'" in summary
        assert summary.endswith("Name it with the table option “text column”.")


def test_a_folder_that_is_left_out_names_the_form_too(client):
    files = {"Mail/Inbox": MAILBOX, "Mail/Maybe spam": MAILBOX}
    _, summary = upload_mail(client, files, "own")
    assert "whether it is spam; give it by choosing “All spam” or “All good”" in summary


def test_the_gaussian_tab_names_only_the_fields_that_it_has(client):
    refusal = text_of(upload(client, "table", UNMARKED), ".banners .error")
    assert refusal.endswith("usual encoding. Save it as UTF-8.")
    problem = text_of(upload(client, "table", AMBIGUOUS), ".notice.error")
    assert problem.endswith("Choose the decimal mark: “Point” or “Comma”.")
