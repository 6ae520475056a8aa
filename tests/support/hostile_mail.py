"""A message that tries to run scripts, load from `origin`, and disguise who and what it is."""

from email.message import EmailMessage

SCRIPT = "top.postMessage('ran', '*'); document.title = 'ran'"
PAYLOAD = f'"><img src=x onerror="{SCRIPT}">'


def hostile_html(origin):
    return f"""<html><head>
    <meta http-equiv="refresh" content="0; url={origin}/refresh"><base href="{origin}/base/">
    <link rel="stylesheet" href="{origin}/sheet"><link rel="prefetch" href="{origin}/prefetch">
    <style>@import "{origin}/import"; p {{ background: url({origin}/rule) }}</style>
    </head><body onload="{SCRIPT}" background="{origin}/body">
    <script>{SCRIPT}</script><script src="{origin}/script"></script>
    <p style="color: red; background: url({origin}/style); position: fixed">Dear customer</p>
    <p style="background: \\75rl({origin}/escaped)">&lt;script&gt;{SCRIPT}&lt;/script&gt;</p>
    <p style="background: image-set('{origin}/set' 1x)">Please</p>
    <img src="{origin}/pixel" srcset="{origin}/srcset 2x" onerror="{SCRIPT}" alt="<b>Logo">
    <table background="{origin}/table"><tr><td>confirm</td></tr></table>
    <svg onload="{SCRIPT}"><image href="{origin}/svg"/></svg>
    <iframe src="{origin}/frame"></iframe><object data="{origin}/object"></object>
    <video poster="{origin}/poster" src="{origin}/video" autoplay></video>
    <form action="{origin}/form"><input autofocus onfocus="{SCRIPT}"></form>
    <a href="javascript:{SCRIPT}">Run</a> <a href="/relative" data-host="bank.example.org">Here</a>
    <a href="http://bank.example.org@thief.example.net/in" ping="{origin}/ping">bank.example.org</a>
    <math><mtext><table><mglyph><style><img src="{origin}/mutated" onerror="{SCRIPT}">
    </body></html>"""


def hostile_message(origin):
    mail = EmailMessage()
    mail["From"] = "=?utf-8?q?=E2=80=AEknaB_=3Cb=3E?= <thief@example.net>"
    mail["Subject"] = f"\u202e{PAYLOAD[::-1]}"
    mail.set_content(hostile_html(origin), subtype="html")
    mail.add_attachment(b"MZ", "application", "pdf", filename="invoice\u202efdp.exe")
    mail.add_attachment(f"<script>{SCRIPT}</script>", subtype="html", filename="../page.html")
    return mail.as_bytes()
