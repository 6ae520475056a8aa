"""What the filter takes for hidden, against what Chromium paints."""

import io

import numpy as np
from matplotlib.image import imread

from spamfilter.app.parallel import batched
from spamfilter.mail import parse
from tests.support.html_tricks import HIDDEN, VISIBLE, generated
from tests.support.mime import html

WIDTH, HEIGHT, COLUMNS = 320, 60, 8
FRAMES_A_PAGE = 72
MIN_DIFFERENCE, MIN_PIXELS = 0.1, 25


def painted(browser, pages):
    """Return whether each page looks different with its word than with blanks as wide."""
    frames = "<iframe scrolling=no></iframe>" * len(pages)
    rows = -(-len(pages) // COLUMNS)
    tab = browser.new_page(viewport={"width": WIDTH * COLUMNS, "height": HEIGHT * rows})
    tab.set_default_timeout(0)
    frame = f"iframe{{float:left;border:0;width:{WIDTH}px;height:{HEIGHT}px}}"
    tab.set_content(f"<style>body{{margin:0}}{frame}</style>{frames}")
    # A frame with srcdoc is never in quirks mode, so each page is written into its frame.
    write = """pages => pages.forEach((page, n) => {
        const inner = frames[n].document; inner.open(); inner.write(page); inner.close() })"""
    tab.evaluate(write, [page.replace("WORD", "MWMWMW") for page in pages])
    with_word = imread(io.BytesIO(tab.screenshot()))
    tab.evaluate("""() => { for (let n = 0; n < frames.length; n++) {
        const inner = frames[n].document, walk = inner.createTreeWalker(inner.body, 4);
        while (walk.nextNode()) walk.currentNode.data =
            walk.currentNode.data.replace("MWMWMW", "\\u2003".repeat(6)) } }""")
    without = imread(io.BytesIO(tab.screenshot()))
    tab.close()
    changed = np.abs(with_word - without).max(axis=2) > MIN_DIFFERENCE
    counts = changed.reshape(rows, HEIGHT, COLUMNS, WIDTH).sum(axis=(1, 3))
    return (counts.ravel()[: len(pages)] >= MIN_PIXELS).tolist()


def test_text_is_hidden_just_where_chromium_paints_none(browser):
    pages = [*HIDDEN, *VISIBLE, *generated(60)]
    shown = [seen for some in batched(pages, FRAMES_A_PAGE) for seen in painted(browser, some)]
    read = ["WORD" in parse(html(page)).text for page in pages]

    results = zip(pages, shown, read, strict=True)
    assert not "\n".join(f"painted {seen}: {page}" for page, seen, ours in results if seen != ours)
    assert shown[: len(HIDDEN) + len(VISIBLE)] == [False] * len(HIDDEN) + [True] * len(VISIBLE)
    assert 10 < sum(shown[-60:]) < 50
