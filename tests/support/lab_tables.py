"""Made-up tables, and reading the tab's pages."""

import io

import numpy as np
from click.testing import CliRunner
from selectolax.lexbor import LexborHTMLParser

from spamfilter.cli import main
from spamfilter.lab.columns import read_sheet
from spamfilter.lab.datasets import Choice, dataset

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


def european(row):
    return [str(row[0]).replace(".", ","), f"{row[1]:,}".replace(",", "."), row[2]]


def read(data, **choice):
    return dataset(read_sheet(data, "mine.csv"), Choice(**choice))


def run(data, *arguments):
    return CliRunner().invoke(main, ["gaussian", "-", *arguments], input=data)
