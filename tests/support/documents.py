"""Small PDF and Word files, and messages that carry them."""

import base64
import io
import zipfile
import zlib

from tests.support.mime import mail, multipart

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def shown(text, style="", size=11, y=800):
    """The operators that write lines of text on a PDF's page."""
    lines = (line.replace("\\", "").translate({40: "", 41: ""}) for line in text.splitlines())
    written = " ".join(f"({line}) '" for line in lines)
    return f"q BT {style} /F {size} Tf 12 TL 20 {y} Td {written} ET Q ".encode("cp1252", "ignore")


def pdf(*pages, link="", trailer="", packed=zlib.compress):
    """A PDF with these content streams. Readers rebuild its missing table of objects."""
    annotation = f"/Annots[<</Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI({link})>>>>]" * bool(link)
    font = "/Resources<</Font<</F<</Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", f"<</Kids[{kids}]/Count {len(pages)}>>".encode()]
    for number, stream in enumerate(map(packed, pages)):
        page = f"/Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents {4 + 2 * number} 0 R"
        objects.append(f"<<{page}{font}{annotation}>>".encode())
        objects.append(
            b"<</Filter/FlateDecode/Length %d>>stream\n%b\nendstream" % (len(stream), stream)
        )
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + f"trailer\n<</Root 1 0 R{trailer}>>\n%%EOF\n".encode()


def run(text, look=""):
    return f"<w:r><w:rPr>{look}</w:rPr><w:t>{text}</w:t></w:r>"


def docx(*paragraphs, link="", start="", compression=zipfile.ZIP_DEFLATED):
    body = "".join(f"<w:p>{paragraph}</w:p>" for paragraph in paragraphs)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", compression) as archive:
        archive.writestr("word/document.xml", f"{start}<w:document {W}>{body}</w:document>")
        if link:
            listed = f'<a><Relationship Target="{link}" TargetMode="External"/></a>'
            archive.writestr("word/_rels/document.xml.rels", listed)
    return packed.getvalue()


def attachment(name, content, content_type="application/octet-stream"):
    headers = f'Content-Disposition: attachment; filename="{name}"\n'
    content = content.encode() if isinstance(content, str) else content
    return mail(
        base64.encodebytes(content), headers + "Content-Transfer-Encoding: base64\n", content_type
    )


def carrying(name, content, body="See the file.", **options):
    return multipart(mail(body), attachment(name, content, **options))
