"""How the `imap` commands get a password, a token command or an OAuth grant."""

import os
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any, BinaryIO

import click

from spamfilter.app.accounts.accounts import Store
from spamfilter.cli.output import warn
from spamfilter.errors import SpamFilterError
from spamfilter.imap.connection.login import MAX_TEXT_LENGTH, Login
from spamfilter.imap.connection.oauth import ENDPOINTS, OAuthClient, SignIn

PASSWORD_VARIABLE = "SPAMFILTER_IMAP_PASSWORD"
CLIENT_SECRET_VARIABLE = "SPAMFILTER_IMAP_CLIENT_SECRET"
SIGN_IN_SECONDS = 600

password_file_option = click.option(
    "--password-file",
    type=click.File("rb"),
    metavar="FILE",
    help="Read the password from this file, or - for standard input.",
)
token_command_option = click.option(
    "--token-command",
    metavar="COMMAND",
    help="Sign in with XOAUTH2, with the access token that this command prints.",
)


def oauth_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --paste, and the options that `OAuthClient.typed` takes."""
    options = (
        click.option("--client-id", default="", metavar="ID", help="Sign in with OAuth."),
        click.option(
            "--client-secret",
            default="",
            envvar=CLIENT_SECRET_VARIABLE,
            show_envvar=True,
            help="If the application has one, as Google's do.",
        ),
        click.option(
            "--oauth",
            "provider",
            type=click.Choice(list(ENDPOINTS), case_sensitive=False),
            callback=lambda _context, _option, value: value or "",
            help="Who signs you in, if the server's name does not say.",
        ),
        click.option(
            "--tenant", default="", help="A Microsoft application's only tenant, or consumers."
        ),
        click.option("--paste", is_flag=True, help="Your browser is on another machine."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def typed_secret(file: BinaryIO | None, token_command: str | None) -> str:
    """Return the token command, else the password: from the file, the environment or a prompt."""
    if token_command is not None:
        if file:
            raise click.UsageError("Give --password-file or --token-command, not both.")
        return token_command
    if file:
        return file.read(8 * MAX_TEXT_LENGTH).decode("utf-8-sig", "surrogateescape").strip("\r\n")
    return os.environ.get(PASSWORD_VARIABLE) or click.prompt("Password", hide_input=True, err=True)


def sign_in_with_oauth(store: Store, login: Login, client: OAuthClient, *, paste: bool) -> Login:
    """Have the owner sign in with a browser, and return the login with its grant."""
    with _Listener() as listener:
        started = SignIn(login, client, f"http://localhost:{listener.server_port}")
        url = started.url(store)
        warn("Open this address in a browser, and sign in:")
        warn(url)
        if not paste:
            return started.finish(store.config, listener.wait_for(started.state))
    prompt = "The browser ends at a page of localhost that does not load. Paste its address"
    return started.finish(store.config, click.prompt(prompt, err=True))


class _Listener(HTTPServer):
    """The loopback server to which the provider sends the browser back."""

    timeout = SIGN_IN_SECONDS
    asked_for = ""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _ReturnPage)

    def wait_for(self, state: str) -> str:
        """Return the first address asked for that holds the state. Browsers ask for others too."""
        while state not in self.asked_for:
            self.handle_request()
        return self.asked_for

    def handle_timeout(self) -> None:
        """Give up."""
        raise SpamFilterError(
            "Nobody signed in within ten minutes. If your browser is on another machine, "
            "add --paste."
        )


class _ReturnPage(BaseHTTPRequestHandler):
    server: _Listener
    timeout = 5  # browsers open spare connections, and send nothing

    def do_GET(self) -> None:
        """Note the address, and send the person back to the terminal."""
        self.server.asked_for = self.path
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(b"You can close this page. The terminal shows how the sign-in went.\n")

    def log_message(self, *_: Any, **__: Any) -> None:
        """Log nothing, as the address holds a secret."""
