"""Walk an exported site in a real browser: on a desk, on a phone and on paper."""

from urllib.parse import unquote, urldefrag

PHONE = {"width": 390, "height": 844}
DESK = {"width": 1280, "height": 800}
A4 = {"width": round(180 / 25.4 * 96), "height": 1000}  # between margins of 15 mm

_FAULTS = r"""() => {
    const prose = document.querySelector("main").cloneNode(true);
    prose.querySelectorAll("pre, code, math, style").forEach(node => node.remove());
    const texts = selector => [...document.querySelectorAll(selector)].map(n => n.textContent);
    return [
        ...texts(".unrendered, merror"),
        ...texts("math").filter(text => /\\[a-zA-Z]|&/.test(text)),
        ...(prose.textContent.match(/\$[^\d\s$][^$]*\$|\\[a-zA-Z]{2,}|\]\([\w./#-]+\)/g) || []),
        ...[...document.images].filter(image => !image.naturalWidth).map(image => image.alt),
    ];
}"""
# Whatever reaches past the text's edge, or scrolls inside its own box, is cut off for a reader.
_CUT = """() => {
    const edge = document.querySelector("main").getBoundingClientRect().right + 1;
    const cut = [...document.querySelectorAll("main *:not(svg *, math *, pre *)")].filter(node =>
        node.checkVisibility() && (node.getBoundingClientRect().right > edge
        || node.matches("td, th, pre, div") && node.scrollWidth > node.clientWidth + 2));
    return [
        ...cut.slice(0, 1).map(node => `cuts ${node.tagName} ${node.textContent.slice(0, 60)}`),
        ...(document.documentElement.scrollWidth > innerWidth ? ["is wider than the window"] : []),
    ];
}"""
_PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def cut_off(page, size):
    """What does not fit in a window of that size. `A4` stands for paper."""
    page.emulate_media(media="print" if size is A4 else "screen")
    page.set_viewport_size(size)
    page.evaluate(_PAINTED)
    return [f"at {size['width']} px it {fault}" for fault in page.evaluate(_CUT)]


def assert_readable_offline(browser, folder):
    """No outside request, broken link, lost picture, unrendered formula or overflow on any page."""
    page = browser.new_page(offline=True, viewport=PHONE)
    problems, links = [], set()
    places = {(unquote(path.as_uri()), "") for path in folder.iterdir()}
    page.on("request", lambda request: links.add(request.url))
    page.on("requestfailed", lambda request: problems.append(request.url))
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    for path in sorted(folder.glob("*.html")):
        page.goto(path.as_uri())
        faults = [fault for size in (DESK, A4, PHONE) for fault in cut_off(page, size)]
        problems += [f"{path.name}: {fault}" for fault in faults + page.evaluate(_FAULTS)]
        links |= set(page.evaluate("[...document.links].map(link => link.href)"))
        ids = page.evaluate("[...document.querySelectorAll('[id]')].map(node => node.id)")
        places |= {(unquote(path.as_uri()), name) for name in ids}
    local = {tuple(map(unquote, urldefrag(link))) for link in links if link.startswith("file:")}
    assert len(local) > 1
    problems += [f"A link leads nowhere: {'#'.join(link)}" for link in sorted(local - places)]
    assert not problems, "\n".join(problems)
