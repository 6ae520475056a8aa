"""The program that reads PDF and Word files, in a process of its own. See `process`.

It imports nothing from spamfilter, so that it starts quickly.
"""

import faulthandler
import io
import json
import posixpath
import re
import signal
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from ctypes import c_int, c_uint, create_string_buffer
from itertools import islice
from typing import Any
from xml.etree.ElementTree import Element, XMLPullParser

MAX_PAGES = 3
MAX_CHARACTERS = 20_000  # of a PDF's page, seen or not
MAX_SHAPES = 1000  # of a PDF's page, that are searched for one behind white letters
MAX_XML_BYTES = 400_000
MAX_HEADERS = 6  # and footers, of a Word file
MAX_LINKS = 100
MAX_SECONDS = 0.8  # of processor time, so that a busy machine reads what an idle one does
MAX_CLOCK_SECONDS = 30  # for a wait, and for systems that cannot limit processor time
MAX_MEMORY_BYTES = 400 * 2**20

MIN_POINTS = 2  # Smaller letters cannot be read.
MIN_WHITE = 0xF0  # in each channel

_WHITE = re.compile("(?i)(?:f.){3}")
_OLE = bytes.fromhex("d0cf11e0a1b11ae1")

Box = tuple[float, float, float, float]  # left, bottom, right and top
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
    """Yield a page's letters, except those that are white on white, unpainted, tiny or off it."""
    text, whole = page.get_textpage(), page.get_bbox()
    backdrops = list(_backdrops(pdfium, page))
    red, green, blue, alpha = colour = [c_uint() for _ in range(4)]
    unpainted = pdfium.FPDF_TEXTRENDERMODE_INVISIBLE, pdfium.FPDF_TEXTRENDERMODE_CLIP
    for place in range(min(text.count_chars(), MAX_CHARACTERS)):
        code = pdfium.FPDFText_GetUnicode(text, place)
        letter = chr(code) if code <= sys.maxunicode else " "
        if not letter.isspace():
            left, bottom, right, top = box = text.get_charbox(place, loose=True)
            pdfium.FPDFText_GetFillColor(text, place, *colour)
            is_white = min(red.value, green.value, blue.value) >= MIN_WHITE
            mode = pdfium.FPDFTextObj_GetTextRenderMode(pdfium.FPDFText_GetTextObject(text, place))
            if (
                not _overlap(box, whole)
                or max(top - bottom, right - left) < MIN_POINTS
                or (is_white and not any(_overlap(box, each) for each in backdrops))
                or alpha.value <= 255 - MIN_WHITE
                or mode in unpainted
            ):
                continue
        yield "-\n" if letter == "\2" else letter  # PDFium's sign for a hyphen at a line's end


def _backdrops(pdfium: Any, page: Any) -> Iterator[Box]:
    """Yield the bounds of each picture and filled shape, on which white letters may be legible.

    A shape's colour is no help, because PDFium gives that of a gradient as white.
    """
    is_filled = c_int()
    for shape in islice(page.get_objects(), MAX_SHAPES):
        if pdfium.FPDFPath_GetDrawMode(shape, is_filled, c_int()) and not is_filled:
            continue
        if shape.type not in (pdfium.FPDF_PAGEOBJ_TEXT, pdfium.FPDF_PAGEOBJ_FORM):
            # A shape in a group is measured from the group's own corner.
            yield page.get_bbox() if shape.level else shape.get_bounds()


def _overlap(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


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
        main = [*_related(archive, "", "/officeDocument"), "word/document.xml"][0]
        headers = _related(archive, main, "/header", "/footer")[:MAX_HEADERS]
        pieces: list[str] = []
        links: list[str] = []
        for name in (main, *headers):
            root = _start_of_xml(archive, name, MAX_XML_BYTES // (1 if name == main else 10))
            pieces += _visible_text(root, _is_coloured(root.find("{*}background"), "color"))
            listed = _relationships(archive, name)
            links += [e.get("Target", "") for e in listed if e.get("TargetMode") == "External"]
            fields = [e.text or "" for e in root.iterfind(".//{*}instrText")]
            fields += [_value(e, "instr") for e in root.iterfind(".//{*}fldSimple")]
            links += re.findall(r'HYPERLINK\s+"([^"]+)"', "".join(fields))
    return "".join(pieces), links, ""


def _start_of_xml(archive: zipfile.ZipFile, name: str, length: int) -> Element:
    parser: Any = XMLPullParser(["start"])  # Unlike other parsers, it takes the start of a file.
    parser.feed(archive.open(name).read(length))
    elements: list[Element] = [element for _, element in parser.read_events()]
    return elements[0]


def _relationships(archive: zipfile.ZipFile, name: str) -> list[Element]:
    """Return the links and other parts that a part refers to. The name "" is the whole file's."""
    folder, file = posixpath.split(name)
    try:
        return list(_start_of_xml(archive, posixpath.join(folder, "_rels", f"{file}.rels"), 10**5))
    except KeyError:
        return []


def _related(archive: zipfile.ZipFile, name: str, *types: str) -> list[str]:
    """Return the names of the parts of these types that a part refers to."""
    listed = (e for e in _relationships(archive, name) if e.get("Type", "").endswith(types))
    paths = (posixpath.join(posixpath.dirname(name), e.get("Target", "")) for e in listed)
    names = set(archive.namelist())
    return [path for each in paths if (path := posixpath.normpath(each).lstrip("/")) in names]


def _visible_text(element: Element, on_colour: bool) -> Iterator[str]:
    """Yield the text in an element. White letters can be read only on a colour."""
    tag = _local(element.tag)
    on_colour |= tag == "txbxContent" or _is_coloured(
        element.find(f"{{*}}{tag}Pr/{{*}}shd"), "fill"
    )
    # A fallback repeats a text box for older programs.
    if tag in ("Fallback", "moveFrom") or (tag == "r" and _is_hidden(element, on_colour)):
        return
    yield element.text or "" if tag == "t" else {"p": "\n", "br": "\n", "tab": " "}.get(tag, "")
    for child in element:
        yield from _visible_text(child, on_colour)


def _is_hidden(run: Element, on_colour: bool) -> bool:
    look = {_local(e.tag): _value(e, "val") for e in run.iterfind("{*}rPr/*")}
    is_tiny = look.get("sz", "").isdecimal() and int(look["sz"]) <= 2 * MIN_POINTS  # half points
    is_white = _WHITE.fullmatch(look.get("color", "")) and not (on_colour or "highlight" in look)
    return bool(is_tiny or is_white or look.get("vanish", "0") not in ("0", "false", "off"))


def _is_coloured(element: Element | None, attribute: str) -> bool:
    colour = "" if element is None else _value(element, attribute)
    return colour not in ("", "auto") and not _WHITE.fullmatch(colour)


def _value(element: Element, attribute: str) -> str:
    return next((value for name, value in element.items() if _local(name) == attribute), "")


def _local(name: str) -> str:
    """Return a name without its namespace, which differs between Word's two formats."""
    return name.rpartition("}")[2]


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
        faulthandler.dump_traceback_later(MAX_CLOCK_SECONDS, exit=True)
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
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps([text, links[:MAX_LINKS], problem]), flush=True)


if __name__ == "__main__":
    main()
