"""The program that reads PDF and Word files, in a process of its own. See `process`.

It imports nothing from spamfilter, so that it starts quickly.
"""

import io
import json
import re
import signal
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from ctypes import c_uint, create_string_buffer
from itertools import islice
from typing import Any
from xml.etree.ElementTree import Element, XMLPullParser, fromstring

MAX_PAGES = 3
MAX_CHARACTERS = 20_000  # of a PDF's page, seen or not
MAX_XML_BYTES = 1_000_000
MAX_LINKS = 100
MAX_SECONDS = 1.0  # of processor time, so that a busy machine reads what an idle one does
MAX_MEMORY_BYTES = 400 * 2**20

MIN_POINTS = 2  # Smaller letters cannot be read.
MIN_WHITE = 0xF0  # in each channel

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_OLE = bytes.fromhex("d0cf11e0a1b11ae1")

Contents = tuple[str, list[str], str]  # the text, the links, and why it was not read if it was not


def read_pdf(data: bytes) -> Contents:
    """Return what the first pages show. No script or form is run."""
    import pypdfium2 as pdfium

    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        locked = pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY
        return "", [], "encrypted" if error.err_code in locked else "damaged"
    texts: list[str] = []
    links: list[str] = []
    with document:
        for page in islice(document, MAX_PAGES):
            texts.append("".join(_visible_letters(pdfium.raw, page)))
            links += _pdf_links(pdfium.raw, document, page)
    return "\n".join(texts), links, ""


def _visible_letters(pdfium: Any, page: Any) -> Iterator[str]:
    """Yield a page's letters, without those that are white, unpainted, tiny or off the page."""
    text, (left, bottom, right, top) = page.get_textpage(), page.get_bbox()
    red, green, blue, alpha = colour = [c_uint() for _ in range(4)]
    for place in range(min(text.count_chars(), MAX_CHARACTERS)):
        code = pdfium.FPDFText_GetUnicode(text, place)
        letter = chr(code) if code <= sys.maxunicode else " "
        if not letter.isspace():
            x, y, far_x, far_y = text.get_charbox(place, loose=True)
            pdfium.FPDFText_GetFillColor(text, place, *colour)
            mode = pdfium.FPDFTextObj_GetTextRenderMode(pdfium.FPDFText_GetTextObject(text, place))
            if (
                not (left < far_x and x < right and bottom < far_y and y < top)
                or max(far_y - y, far_x - x) < MIN_POINTS
                or min(red.value, green.value, blue.value, 255) >= MIN_WHITE
                or alpha.value <= 255 - MIN_WHITE
                or mode in (pdfium.FPDF_TEXTRENDERMODE_INVISIBLE, pdfium.FPDF_TEXTRENDERMODE_CLIP)
            ):
                continue
        yield letter


def _pdf_links(pdfium: Any, document: Any, page: Any) -> Iterator[str]:
    for place in range(min(pdfium.FPDFPage_GetAnnotCount(page), MAX_LINKS)):
        annotation, address = pdfium.FPDFPage_GetAnnot(page, place), create_string_buffer(8192)
        action = pdfium.FPDFLink_GetAction(pdfium.FPDFAnnot_GetLink(annotation))
        pdfium.FPDFAction_GetURIPath(document, action, address, len(address))
        pdfium.FPDFPage_CloseAnnot(annotation)
        if address.value:
            yield address.value.decode(errors="replace")


def read_word(data: bytes) -> Contents:
    """Return what the start of a .docx shows."""
    if data.startswith(_OLE):  # Word puts an encrypted file into its older container.
        return "", [], "encrypted" if "EncryptedPackage".encode("utf-16-le") in data else ""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if any(member.flag_bits & 1 for member in archive.infolist()):
            return "", [], "encrypted"
        parser: Any = XMLPullParser()  # Unlike other parsers, it takes the start of a file.
        parser.feed(archive.open("word/document.xml").read(MAX_XML_BYTES))
        links = []
        with suppress(KeyError):
            listed = fromstring(archive.open("word/_rels/document.xml.rels").read(MAX_XML_BYTES))
            links = [e.get("Target", "") for e in listed if e.get("TargetMode") == "External"]
    pieces, fields = [], []
    for _, element in parser.read_events():
        if element.tag == f"{_W}p":
            pieces.append("\n")
        elif element.tag == f"{_W}r" and _is_visible(element):
            shown = (e for e in element if e.tag.removeprefix(_W) in ("t", "tab", "br"))
            pieces += (e.text or "" if e.tag == f"{_W}t" else " " for e in shown)
        elif element.tag in (f"{_W}instrText", f"{_W}fldSimple"):
            fields.append(element.get(f"{_W}instr") or element.text or "")
    return "".join(pieces), links + re.findall(r'HYPERLINK\s+"([^"]+)"', "".join(fields)), ""


def _is_visible(run: Element) -> bool:
    look = {e.tag.removeprefix(_W): e.get(f"{_W}val", "") for e in run.iterfind(f"{_W}rPr/*")}
    is_tiny = look.get("sz", "").isdecimal() and int(look["sz"]) <= 2 * MIN_POINTS  # half points
    is_white = re.fullmatch("(?i)(?:f.){3}", look.get("color", ""))
    return not (is_tiny or is_white or look.get("vanish", "0") not in ("0", "false", "off"))


def main() -> None:
    """Answer each request, a line "kind size" and the bytes, with a line of JSON."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # It ends when its parent closes the pipe.
    with suppress(ImportError, ValueError, OSError):  # Not every system has these limits.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    for request in sys.stdin.buffer:
        kind, size = request.split()
        data = sys.stdin.buffer.read(int(size))
        if kind == b"pdf":
            import pypdfium2  # noqa: F401  Loading it is not the file's time.
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)  # This signal ends the process.
        try:
            text, links, problem = (read_pdf if kind == b"pdf" else read_word)(data)
        except MemoryError:
            return
        except Exception:  # Each library has many ways to fail on a damaged file.
            text, links, problem = "", [], "damaged"
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps([text, links[:MAX_LINKS], problem]), flush=True)


if __name__ == "__main__":
    main()
