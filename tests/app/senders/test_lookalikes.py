import pytest

from spamfilter.app.scoring import lookalikes
from spamfilter.mail.domains import ascii_domain


def is_found(domain, known):
    """Whether the index would offer the known domain, and the comparison then accept it."""
    domain, known = ascii_domain(domain), ascii_domain(known)
    is_offered = lookalikes.keys_of_domain(known) & lookalikes.keys_like_domain(domain)
    return bool(is_offered) and lookalikes.looks_like(domain, known)


IMITATED = {
    "harbourbank.example": """
        habrourbank.example ahrbourbank.example harbourbnak.example harb0urbank.example
        hаrbourbаnk.example hárbourbank.example harbourbannk.example haarbourbankk.example
        harborbank.example harbourbanq.example harboursbanks.example harbour-bank.example
        harbourbank-secure.example secure-harbourbank.example myharbourbankonline.example
        harbour-savings-bank.example harbouronlinebank.example login-habrourbank.example
        harbourbank.com harbourbank.co.uk mail.harbourbank.net harbour.bank.example
        harbourbank.example.evil.com harbourbank.evil.example harbourbank-example.com""",
    "paypal.com": "paypa1.com paypai.com pаypаl.com раураӏ.com paypall.com pay-pal.com paypal.co",
    "microsoft.com": "rnicrosoft.com micros0ft.com microsoft365.com",
    "apple.com": "appel.com app1e.com appleid.com aple.com apple-store.net applestore.com",
    "ebay.co.uk": "ebya.co.uk ebay.com ebaysupport.co.uk ebay-deals.com",
    "ups.com": "ups.net ups-parcel.com myups.com ups.com.track.example upsexpress.com",
    "bbc.co.uk": "bbc-licence.com mybbc.com",
    "hsbc.com": "hsbcbank.com hsbcgroup.net",
    "google.com": "qoogle.com",
    "gmail.com": "gmial.com gmai1.com gmail.co",
    "bücher.example": "bucher.example büchre.example",
    "straße.example": "strasse.example",
}
UNRELATED = {
    "harbourbank.example": "harbour.example riverbank.example bank.example harbourside.example",
    "apple.com": "pineapple.com maple-leaf.com",
    "ups.com": "groups.com usp.com cups.com ups.university.example",
    "booking.com": "cooking.com",
    "ttu.edu": "tu-graz.ac.at",
    "bbc.co.uk": "bc-ferries.example",
    "switch.ch": "twitch.tv",
    "orange.fr": "orangecounty.org",
    "news.com": "news.shop.example daily-news.com",
    "route66.example": "route9.example",
}


@pytest.mark.parametrize("known", IMITATED)
def test_each_kind_of_lookalike_is_found(known):
    assert [domain for domain in IMITATED[known].split() if not is_found(domain, known)] == []


@pytest.mark.parametrize("known", UNRELATED)
def test_other_domains_are_not(known):
    assert [domain for domain in UNRELATED[known].split() if is_found(domain, known)] == []


@pytest.mark.parametrize(
    ("name", "known", "is_borne"),
    [
        ("HARBOUR  BANK", "Harbour Bank", True),
        ("HarbourBank", "Harbour Bank", True),
        ("Нarbour Bаnk™", "Harbour Bank", True),
        ("𝐇𝐚𝐫𝐛𝐨𝐮𝐫 𝐁𝐚𝐧𝐤", "Harbour Bank", True),
        ("Harbour Bank Fraud Office", "Harbour Bank Alerts", True),
        ("Doe, Jane", "Dr Jane A. Doe", True),
        ("Quay Resolution Centre", "Quay", True),
        ("山田 太郎", "山田太郎", True),
        ("Mum", "Mum", True),
        ("Quay Support", "Quay Bank", True),
        ("Quay Smith", "Quay Bank", False),
        ("Harbour", "Harbour Bank", False),
        ("Kundenservice", "Kundenservice", False),
        ("Accounts Payable", "Accounts Payable", False),
        ("Ann Smith", "Ann", False),
        ("Jane Roe", "Jane Doe", False),
        ("Customer Service", "Customer Service", False),
        ("Jane Doe", "Jane Doe via Talk", False),
    ],
)
def test_a_name_is_borne_however_it_is_written(name, known, is_borne):
    is_offered = lookalikes.keys_of_name(known, "quay.example") & lookalikes.keys_like_name(name)

    assert bool(is_offered and lookalikes.bears_name(name, known, "quay.example")) == is_borne
