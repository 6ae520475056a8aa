"""Reading pages and sending their forms, as a browser with no JavaScript would."""

import io

from selectolax.lexbor import LexborHTMLParser


def text_of(response, selector="main"):
    return " ".join(LexborHTMLParser(response.text).css_first(selector).text(separator=" ").split())


def rows_of(response, selector):
    rows = LexborHTMLParser(response.text).css(f"{selector} tbody tr")
    return [[" ".join(cell.text().split()) for cell in row.css("th, td")] for row in rows]


def form_in(response, selector="form"):
    """Its action, and its hidden fields."""
    form = LexborHTMLParser(response.text).css_first(selector)
    hidden = form.css("input[type=hidden]")
    return form.attributes["action"], {i.attributes["name"]: i.attributes["value"] for i in hidden}


def sign_in(client, password, name="", url="/sign-in", **options):
    action, fields = form_in(client.get(url, **options))
    return client.post(action, data=fields | {"name": name, "password": password}, **options)


def upload_mail(client, files, labels="none", **options):
    """Send files to the Add page. Returns the status, and the summary's text."""
    pairs = files.items() if isinstance(files, dict) else files
    form = {"files": [(io.BytesIO(content), name) for name, content in pairs], "labels": labels}
    answer = client.post("/add", data=form | options)
    summary = LexborHTMLParser(answer.text).css_first("#outcome").text()
    return answer.status_code, " ".join(summary.split())
