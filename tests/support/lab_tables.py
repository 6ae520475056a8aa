"""Made-up tables, and reading the tab's pages."""

import io

import numpy as np
from selectolax.lexbor import LexborHTMLParser

HEADER = ["width", "price", "kind"]


def made_up_rows(classes=("a", "b", "c"), each=20):
    random = np.random.default_rng(1)
    return [
        [round(random.normal(5 + 2 * place, 1.5), 2), int(random.normal(9e4, 2e4)), name]
        for _ in range(each)
        for place, name in enumerate(classes)
    ]


def as_csv(rows, header=HEADER, separator=","):
    def cell(value):
        text = str(value)
        return '"' + text.replace('"', '""') + '"' if {separator, '"'} & set(text) else text

    return "\n".join(separator.join(map(cell, row)) for row in [header, *rows]).encode()


def upload(client, page, data, name="mine.csv"):
    form = {"file": (io.BytesIO(data), name)}
    return client.post(f"/gaussian/{page}/upload", data=form, follow_redirects=True)


def select(response, selector):
    assert response.status_code == 200, response.text
    return LexborHTMLParser(response.text).css(selector)


def text_of(response, selector):
    return " ".join(" ".join(n.text(separator=" ") for n in select(response, selector)).split())
