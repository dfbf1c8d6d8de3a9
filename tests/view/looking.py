"""Using a page as a person would."""

import re

SCRIPT = "<script>alert(1)</script>"
IMAGE = "<img src=x onerror=alert(2)>$$x$$"


def values(page, card):
    """The numbers beside a card's title."""
    return page.locator(f".{card} .readings b:not(:empty)").all_inner_texts()


def shown_time(page):
    return float(re.search(r"at ([\d.]+) s", page.locator(".fact.now").inner_text())[1])


def choose(page, selector, label):
    page.locator(f"select[name={selector}]").select_option(label=label)


def point_at(page, card, across, down):
    """Move the mouse to a place in a card's plot, given as shares of its size, and return the place."""
    box = page.locator(f".{card} .bk-Figure").bounding_box()
    place = box["x"] + across * box["width"], box["y"] + down * box["height"]
    page.mouse.move(*place, steps=2)
    return place


def tooltips(page):
    return {words.strip() for words in page.locator(".bk-tooltip-content:visible").all_inner_texts()}


def drawn(page, column):
    """What the browser holds in the one data source that has this column."""
    return page.evaluate(
        """(column) => {
            const [source] = [...Bokeh.documents[0].all_models].filter((model) => model.data?.[column])
            return [...source.data[column]].map((value) => (ArrayBuffer.isView(value) ? [...value] : value))
        }""",
        column,
    )
