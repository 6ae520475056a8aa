"""Signing in to Google and Microsoft with the owner's own client id: OAuth's code flow, with PKCE.

A grant, which is the client and its refresh token as JSON, takes the place of a password.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from secrets import token_urlsafe
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl, urlsplit

from spamfilter.app.accounts.accounts import Store
from spamfilter.config import Config
from spamfilter.errors import SpamFilterError
from spamfilter.imap.connection import providers
from spamfilter.imap.connection.login import Login, LoginError, check_allowed, one_line

ANSWER_SECONDS = 30


class Endpoints(NamedTuple):
    """Where a provider signs people in and gives tokens, and what to ask it for."""

    authorize: str
    token: str
    scope: str
    parameters: dict[str, str]


ENDPOINTS = {
    "google": Endpoints(
        "https://accounts.google.com/o/oauth2/v2/auth",
        "https://oauth2.googleapis.com/token",
        "https://mail.google.com/",
        {"access_type": "offline", "prompt": "consent"},  # These ask for a refresh token.
    ),
    "microsoft": Endpoints(
        "https://login.microsoftonline.com/{tenant}/oauth2/v2.0/authorize",
        "https://login.microsoftonline.com/{tenant}/oauth2/v2.0/token",
        "https://outlook.office.com/IMAP.AccessAsUser.All offline_access",
        {},
    ),
}


class ExpiredGrantError(LoginError):
    """The provider no longer honours a refresh token."""


@dataclass(frozen=True)
class OAuthClient:
    """The application that the owner registered with a provider."""

    provider: str
    id: str
    secret: str = field(default="", repr=False)
    tenant: str = "common"

    @classmethod
    def typed(
        cls, login: Login, provider: str, client_id: str, client_secret: str, tenant: str
    ) -> Self:
        """Return the client that a person typed. Without a provider, it is the server's."""
        known = providers.of_server(login.host, login.port)
        provider = provider or login.oauth_provider or (known and known.oauth) or ""
        if provider not in ENDPOINTS:
            raise SpamFilterError(
                f"Who signs people in to {login.address} is not known. "
                "Choose OAuth with google or microsoft, or use a password."
            )
        if not re.fullmatch(r"(\w[\w.-]{0,250})?", tenant.strip(), re.A):
            raise SpamFilterError("A tenant is an id, or a domain such as example.org. Correct it.")
        secret = client_secret.strip() and one_line(client_secret.strip(), "client secret")
        client_id = one_line(client_id.strip(), "client id")
        return cls(provider, client_id, secret, tenant.strip() or "common")

    @classmethod
    def of_grant(cls, grant: str) -> Self:
        """Return the client to which a grant was given."""
        return cls(**json.loads(grant)["client"])

    def endpoints(self, config: Config) -> Endpoints:
        """Return its provider's endpoints, or those that the operator has set."""
        usual = ENDPOINTS[self.provider]
        urls = config.imap_oauth_urls.get(self.provider, (usual.authorize, usual.token))
        authorize, token = (url.replace("{tenant}", self.tenant) for url in urls)
        return usual._replace(authorize=authorize, token=token)


@dataclass(frozen=True)
class SignIn:
    """A sign-in that waits for the provider to send the browser back to `redirect_uri`."""

    login: Login
    client: OAuthClient
    redirect_uri: str
    state: str = field(default_factory=token_urlsafe, repr=False)
    verifier: str = field(default_factory=lambda: token_urlsafe(48), repr=False)

    @classmethod
    def from_fields(cls, values: dict[str, Any]) -> Self:
        """Return the sign-in whose fields `asdict` gave."""
        login, client = Login(**values.pop("login")), OAuthClient(**values.pop("client"))
        return cls(login, client, **values)

    def url(self, store: Store) -> str:
        """Return the provider's page to open, if the mailbox's server may be reached at all."""
        check_allowed(store, self.login)
        endpoints = self.client.endpoints(store.config)
        with _session(self.client, endpoints, self.redirect_uri) as session:
            url, _ = session.create_authorization_url(
                endpoints.authorize,
                self.state,
                self.verifier,
                scope=endpoints.scope,
                login_hint=self.login.username,
                **endpoints.parameters,
            )
        return str(url)

    def finish(self, config: Config, returned_to: str) -> Login:
        """Return the login with its grant, given the address to which the browser was sent."""
        answer = dict(parse_qsl(returned_to.strip().partition("?")[2].partition("#")[0]))
        name = self.client.provider.title()
        if answer.get("state") != self.state:
            raise SpamFilterError("That is not the answer to this sign-in. Start it again.")
        if not answer.get("code"):
            reason = _first_line(answer.get("error_description") or answer.get("error"))
            raise SpamFilterError(f"{name} gave no access: {reason}. Sign in again, and allow it.")
        endpoints = self.client.endpoints(config)
        with _session(self.client, endpoints, self.redirect_uri) as session:
            token = session.fetch_token(
                endpoints.token,
                grant_type="authorization_code",
                code=answer["code"],
                code_verifier=self.verifier,
            )
        if not token.get("refresh_token"):
            raise SpamFilterError(f"{name} gave no lasting access. Sign in again, and allow it.")
        grant = _grant(self.client, token["refresh_token"])
        return replace(self.login, secret=grant, oauth=True, oauth_provider=self.client.provider)


def access_token(config: Config, grant: str, keep: Callable[[str], None]) -> str:
    """Return a new access token, and call `keep` with the grant if its refresh token changed."""
    client, refresh_token = OAuthClient.of_grant(grant), json.loads(grant)["refresh_token"]
    endpoints = client.endpoints(config)
    with _session(client, endpoints) as session:
        token = session.refresh_token(endpoints.token, refresh_token=refresh_token)
        access = str(token["access_token"])
    if (latest := token.get("refresh_token")) and latest != refresh_token:
        keep(_grant(client, latest))
    return access


def _grant(client: OAuthClient, refresh_token: str) -> str:
    return json.dumps({"client": asdict(client), "refresh_token": refresh_token})


@contextmanager
def _session(
    client: OAuthClient, endpoints: Endpoints, redirect_uri: str | None = None
) -> Iterator[Any]:
    """Yield the library's session, and turn its faults into sentences.

    Without a `redirect_uri`, it is for refreshing a grant.
    """
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.requests_client import OAuth2Session

    name = client.provider.title()
    try:
        with OAuth2Session(
            client.id,
            client.secret or None,
            token_endpoint_auth_method="client_secret_post" if client.secret else "none",
            redirect_uri=redirect_uri,
            code_challenge_method="S256",
            default_timeout=ANSWER_SECONDS,
        ) as session:
            yield session
    except AuthlibBaseError as error:
        reason = _first_line(error.description or error.error)
        # Microsoft throttles with this code under invalid_grant, though the grant still holds.
        if error.error in ("temporarily_unavailable", "server_error") or "AADSTS50196" in reason:
            raise SpamFilterError(f"{name} cannot sign you in now: {reason}. Try again.") from None
        if error.error in ("invalid_grant", "interaction_required") and not redirect_uri:
            raise ExpiredGrantError(
                f"The sign-in to {name} has expired or was revoked: {reason}."
            ) from None
        raise LoginError(
            f"{name} refused the sign-in: {reason}. "
            "Check the client id, its secret and its tenant, and sign in again."
        ) from None
    except (OSError, ValueError, KeyError):  # requests' errors are OSErrors
        raise SpamFilterError(
            f"{urlsplit(endpoints.token).netloc} gave no token. Check the network, and try again."
        ) from None


def _first_line(text: object) -> str:
    line = str(text or "no reason was given").splitlines()[0]
    return "".join(filter(str.isprintable, line[:200])).rstrip(". ")
