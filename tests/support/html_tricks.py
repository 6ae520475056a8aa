"""Pages that hide one word, and pages that look as if they did. WORD stands for it."""

import random


def styled(*styles, tag="div"):
    return [f'<{tag} style="{style}">WORD</{tag}>' for style in styles]


def inside(outer, *styles):
    return [f'<div style="{outer}">{inner}</div>' for inner in styled(*styles)]


def ruled(*sheets):
    page = "<div id=top><i></i><b></b><p class='a b' title=t>WORD</p></div>"
    return [f"<style>{sheet}</style>{page}" for sheet in sheets]


WHITES = [
    "#fff",
    "#FEFEFE",
    "#fffe",
    "#f8f8f8ff",
    "white",
    "SNOW",
    "ivory",
    "rgb(254, 254, 254)",
    "rgb(100% 99% 100%)",
    "rgba(0,0,0,0.01)",
    "rgb(0 0 0 / 2%)",
    "#00000003",
    "transparent",
    "hsl(0, 0%, 99%)",
    "hsl(120deg 100% 99%)",
    "hwb(0 99% 0%)",
    "lab(99 0 0)",
    "lch(99% 1 30)",
    "oklab(0.99 0 0)",
    "oklch(99% 0 0)",
    "color(srgb 1 1 1)",
    "color(display-p3 1 1 0.99)",
    "color(srgb-linear 1 1 1)",
    "color(xyz 0.95 1 1.08)",
    "w\\68 ite",
    "/* black */ white",
    "var(--none, #fff)",
]
UNITS = ["px", "pt", "pc", "in", "cm", "mm", "Q", "em", "rem", "ex", "ch", "lh", "vw", "%"]
PIXELS_PER = [1, 4 / 3, 16, 96, 37.8, 3.78, 0.945, 16, 16, 8, 8, 19, 10, 0.16]


def sizes(pixels):
    pairs = zip(UNITS, PIXELS_PER, strict=True)
    # Chromium enlarges text to 6px if its size is only a share of the default.
    return inside("font-size:16px", *(f"font-size:{pixels / per:.4f}{unit}" for unit, per in pairs))


DISPLAYS = """block inline inline-block flow flow-root flex inline-flex grid inline-grid table
    inline-table table-row-group table-header-group table-footer-group table-row table-cell
    table-caption list-item contents ruby ruby-text math -webkit-box -webkit-flex initial""".split()  # noqa: SIM905
NO_DISPLAYS = ["ruby-base", "run-in", "-moz-box", "blockx", "table-foo", "block block"]

HIDDEN = [
    *styled("display:table-column", "display:table-column-group"),
    *styled(*(f"display:none;display:{value}" for value in NO_DISPLAYS)),
    *(f"<{tag}>WORD</{tag}>" for tag in ("audio", "video", "details", "meter", "rp", "select")),
    "<details><summary>a</summary><summary>WORD</summary></details>",
    "<select><option>a<option>WORD</select>",
    "<div popover>WORD</div>",
    "<object data='data:text/plain,a'>WORD</object>",
    *(f"<svg><{tag}><text y=20>WORD</text></{tag}></svg>" for tag in ("defs", "mask", "desc")),
    "<svg>WORD</svg>",
    "<svg><text y=20 display=none>WORD</text></svg>",
    "<math><mphantom><mi>WORD</mi></mphantom></math>",
    "<math><semantics><mi>a</mi><annotation>WORD</annotation></semantics></math>",
    *styled(*(f"color:{white}" for white in WHITES)),
    *sizes(1),
    *styled(
        "display:none",
        r"d\69splay:NONE",
        "display:none!important;display:block",
        "display:none;display:nonsense",
        "color:#fff;color:nonsense",
        "font-family:'a;color:red';color:#fff",
        "visibility:collapse",
        "content-visibility:hidden",
        "opacity:0.01",
        "opacity:1%",
        "filter:opacity(0)",
        "font:0/0 a",
        "font:italic 700 1px/20px serif",
        "font-size:calc(10px - 9px)",
        "font-size:min(1px, 2em)",
        "zoom:0.02",
        "transform:scale(0)",
        "transform:scaleY(0.001)",
        "scale:0",
        "transform:translateX(-9999px)",
        "translate:0 -9999px",
        "position:absolute;left:-9999px",
        "position:absolute;top:-999px",
        "position:fixed;left:-100vw",
        "position:relative;right:9999px",
        "position:absolute;left:9999px",
        "margin:0 0 0 -100em",
        "text-indent:-9999px",
        "height:0;overflow:hidden",
        "max-height:0;overflow-y:auto",
        "width:1px;height:1px;padding:0;overflow:hidden",
        "position:absolute;clip:rect(0,0,0,0)",
        "position:absolute;clip:rect(1px 1px 1px 1px)",
        "clip-path:inset(50%)",
        "clip-path:inset(0 100% 0 0)",
        "clip-path:circle(0)",
        "clip-path:polygon(0 0, 0 0, 0 0)",
        "-webkit-text-fill-color:transparent",
        "background:#000",
        "background:#123456 none repeat;color:#133557",
        "color:red;background-color:currentColor",
        "--ink:#fff;color:var(--ink)",
        "position:absolute;color:#fff",
    ),
    *inside("background:navy", "color:#000081", "color:navy;background:transparent"),
    *inside("background:#000", "background:rgba(255,255,255,.5);color:#808080"),
    *inside("opacity:.2", "opacity:.1"),
    *inside("font-size:4px", "font-size:25%"),
    *inside("color:#fff", "color:inherit"),
    *ruled(
        *(
            f"{selector}{{display:none}}"
            for selector in [
                "p",
                "p.a",
                ".a.b",
                "#top p",
                "#top>.a",
                "b+p",
                "i~p",
                "[title]",
                "[title^=t]",
                "div :last-child",
                "p:nth-child(3)",
                "p:not(.c)",
                ":is(.c, .a)",
                ".c, .b",
                "a:visited, p",
                "html body div *",
            ]
        ),
        "#top p{color:#fff} .a{color:#000}",
        ".a{color:#000} .b{color:#fff}",
        "p{color:#fff!important} #top .a{color:#000}",
        "p{color:#fff} p:hover{color:#000} p::before{color:#000}",
        "@media screen{p{font-size:0}}",
        "@media (min-width:1px){p{opacity:0}}",
        "p{display:none} @media print{p{display:block}}",
        "<!-- p{visibility:hidden} -->",
        "body{background:#222} p{color:#222}",
        ":root{--ink:white} p{color:var(--ink)}",
    ),
    "<font color=FFFFFE>WORD</font>",
    "<font color=#fffffff>WORD</font>",
    "<body bgcolor=teal text=#008080>WORD",
    "<body link=white><a href=x>WORD</a>",
    "<table bgcolor=black width=100%><tr><td>WORD</table>",
    "<dialog>WORD</dialog>",
    "<p hidden>WORD</p>",
    "<p class=any style='color:#fff'>WORD</p>",
    "<style>p{color:#fff!important}</style><p style='color:#000'>WORD</p>",
]

VISIBLE = [
    *styled(*(f"display:none;display:{value}" for value in [*DISPLAYS, "inline flow-root"])),
    *styled("float:left;display:table-column"),
    *inside("display:flex", "display:table-column"),
    "<details open>WORD</details>",
    "<details><summary>WORD</summary></details>",
    "<select><option>a<option selected>WORD</select>",
    "<object>WORD</object>",
    "<svg><g><text y=20><tspan>WORD</tspan></text></g></svg>",
    "<math><mtext>WORD</mtext></math>",
    *styled("color:#999", "color:#ccc", "color:yellow", "color:oklch(60% 0.2 30)", "opacity:.4"),
    *sizes(14),
    *styled(
        "color:#fff;color:#000",
        "color:#fff;background:linear-gradient(red,blue)",
        "color:#f00;background:#009400",
        "color:#fff;text-shadow:0 0 1px #000",
        "color:transparent;-webkit-text-stroke:1px #000",
        "color:#fff;-webkit-text-fill-color:#000",
        "color:transparent;background:red;-webkit-background-clip:text",
        "color:#fff;box-shadow:inset 0 0 0 99px #000",
        "color:#fff;filter:invert(1)",
        "color:#fff;all:initial",
        "color:color-mix(in srgb, black, white)",
        "--A:#000;--a:#fff;color:var(--A)",
        "content:';display:none'",
        "font-size:-1px",
        "font-size:1furlong",
        "font-size:calc(1px + 1em)",
        "font:1 16px serif",
        "font-size:2px;zoom:8",
        "left:-9999px",
        "clip:rect(0,0,0,0)",
        "clip-path:inset(1px)",
        "height:0",
        "height:0;background:#000",
        "height:0;min-height:30px;overflow:hidden",
        "height:0;padding-bottom:30px;overflow:hidden",
        "line-height:0;margin-top:20px",
        "mso-hide:all",
    ),
    *styled("height:0;overflow:hidden", "transform:scale(0)", "text-indent:-9999px", tag="span"),
    *inside("font-size:0", "font-size:1rem", "font-size:small"),
    *inside("position:relative;left:-999px", "position:relative;left:999px"),
    *inside("height:0;overflow:hidden", "position:absolute"),
    *inside("text-indent:-9999px", "text-indent:0"),
    *inside("visibility:hidden;background:#000", "visibility:visible"),
    *ruled(
        *(
            f"{selector}{{display:none}}"
            for selector in [
                "p.c",
                "span p",
                "body>p",
                "i+p",
                "p~p",
                "p:hover",
                "p::after",
                "p:not(.a)",
                "p, :nonsense",
                "p, 1",
                "p,",
            ]
        ),
        "#top p{color:#000} .a{color:#fff}",
        "p{color:#fff} div{background:#000}",
        "p{color:#fff} p::first-line{color:#000}",
        "p{color:#fff} div:has(i) p{color:#000}",
        "p{color:#fff} div{& p{color:#000}}",
        "p{display:none} @media (min-width:300px){p{display:block}}",
        "p{display:none} @supports (top:0){p{display:block}}",
        "@media (max-width:1px){p{display:none}}",
        "@media print{p{display:none}}",
        "html{font-size:100px} p{font-size:.16rem}",
        "p{opacity:0;animation:a 0s forwards} @keyframes a{to{opacity:1}}",
    ),
    "<!doctype html><p style='font-size:1;color:ffffff'>WORD</p>",
    "<div style='font-size:0;color:#fff'><table><tr><td>WORD</table></div>",
    "<table><tr><td style='height:0;overflow:hidden'>WORD</table>",
    "<div bgcolor=black>WORD</div>",
    "<font color=fff>WORD</font>",
    "<font color=white><a href=x>WORD</a></font>",
    "<div style='color:#fff;font-size:0'><button>WORD</button></div>",
    "<p hidden style='display:block'>WORD</p>",
    "<div style='height:40px;background:#000'></div><p style='margin-top:-30px;color:#fff'>WORD",
    "<style type=text/other>p{display:none}</style><p>WORD</p>",
]


def generated(count, seed=0):
    """Nested elements whose colours, sizes and opacity come from attributes, rules or styles."""
    rng = random.Random(seed)
    colours = ["#fff", "#fdfdfd", "black", "#020202", "hsl(0 100% 50%)", "red", "rgb(0 0 0 / 0)"]
    values = {
        "color": colours,
        "background-color": colours,
        "font-size": ["0", "1px", "1rem", "14pt", "inherit"],
        "visibility": ["hidden", "visible", "visible"],
        "opacity": ["0", "1", "0.9", "0.9"],
        "display": ["none", "block", "block", "inline-block"],
    }
    for _ in range(count):
        sheet = page = ""
        for level in range(3):
            style = ""
            for name in rng.choices(list(values), [4, 3, 2, 1, 1, 1], k=2):
                declaration = (
                    f"{name}:{rng.choice(values[name])}{rng.choice(['', '', '!important'])};"
                )
                selector = rng.choice(["", "", f".c{level}", f"#i{level}", f"body div.c{level}"])
                sheet += selector and f"{selector}{{{declaration}}}"
                style += "" if selector else declaration
            page += f'<div id=i{level} class=c{level} style="{style}">'
        yield f"<!doctype html><style>{sheet}</style>{page}WORD"
