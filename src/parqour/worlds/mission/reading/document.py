"""A mission's XML, read leniently and safely, with errors that name a line."""

import math
import re
from collections.abc import Collection, Iterator
from typing import Any

from lxml import etree

from parqour.errors import InputError, unknown

NAMESPACE = "http://ProjectMalmo.microsoft.com"
FAR = 30_000_000  # The edge of Minecraft's world.
REQUIRED: Any = object()


class UnsupportedError(InputError):
    """A mission asks for something that the engine cannot simulate."""


def parse(xml: str) -> Any:
    """Return the root element. Blank lines before the declaration are forgiven."""
    text = xml.lstrip("\ufeff")
    if "<" not in text and text.strip().lower().endswith(".xml"):
        raise InputError(
            f"{text.strip()!r:.80} is a file's path, and a mission's XML is wanted. Read the file, "
            "and pass its text."
        )
    # The text is decoded already, so the declaration has nothing to say. Lines keep their numbers.
    text = re.sub(r"^(\s*)<\?xml[^>]*\?>", r"\1", text)
    options = {"resolve_entities": False, "no_network": True, "load_dtd": False}
    try:
        root = etree.fromstring(
            text.encode(errors="replace"),
            etree.XMLParser(remove_comments=True, remove_pis=True, **options),
        )
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"line {error.lineno}: this is not well-formed XML: {error.msg}."
        ) from None
    if root.getroottree().docinfo.doctype:
        raise InputError("it has a DOCTYPE, and a mission needs no entities. Remove that.")
    return root


def serialise(root: Any, pretty: bool = False) -> str:
    body = etree.tostring(root, encoding="unicode", pretty_print=pretty)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}'


def add(parent: Any, element: str, text: object = None, /, **attributes: object) -> Any:
    """Give an element a last child, in its own namespace."""
    tag = etree.QName(etree.QName(parent).namespace, element)
    child = etree.SubElement(parent, tag, {key: str(value) for key, value in attributes.items()})
    child.text = None if text is None else str(text)
    return child


class Node:
    """An element. Namespaces do not matter, and nor does the case of an attribute's name."""

    def __init__(self, element: Any) -> None:
        self._element, self.line = element, element.sourceline or "added by the script"
        self.name: str = element.tag.rpartition("}")[2]
        self.attributes = {key.lower(): value.strip() for key, value in element.items()}

    def __iter__(self) -> Iterator["Node"]:
        return map(Node, self._element)

    def all(self, name: str) -> list["Node"]:
        return [Node(element) for element in self._element.iterchildren(f"{{*}}{name}")]

    def descendants(self, name: str) -> list["Node"]:
        return [Node(element) for element in self._element.iter(f"{{*}}{name}")]

    def find(self, name: str) -> "Node | None":
        return next(iter(self.all(name)), None)

    def one(self, name: str) -> "Node":
        if (child := self.find(name)) is None:
            raise self.fault(f"it needs a <{name}> inside. Add one.")
        return child

    @property
    def text(self) -> str:
        return (self._element.text or "").strip()

    def word(self, key: str | None, default: Any = REQUIRED) -> str:
        """Return an attribute, or the element's own text if `key` is None."""
        value = self.text if key is None else self.attributes.get(key.lower(), default)
        if value is REQUIRED:
            raise self.fault(f"the attribute {key} is missing. Add it.")
        return value

    def choice(self, key: str, known: Collection[str], default: Any = REQUIRED) -> str:
        value = self.word(key, default)
        if match := next((name for name in known if name.lower() == value.lower()), None):
            return match
        raise self.fault(unknown(key, value, known))

    def number(self, key: str | None, default: Any = REQUIRED, limit: float = 1e12) -> float:
        text = self.word(key, default)
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not abs(value) <= limit:
            raise self.fault(
                f"{key or 'it'} should be a number within {limit:,.0f} of 0, not {text!r:.40}."
            )
        return value

    def whole(
        self, key: str | None, default: Any = REQUIRED, low: int = -FAR, high: int = FAR
    ) -> int:
        value = self.number(key, default)
        if not (value.is_integer() and low <= value <= high):
            raise self.fault(
                f"{key or 'it'} should be a whole number from {low:,} to {high:,}, not {value:g}."
            )
        return int(value)

    def flag(self, key: str | None, default: bool = False) -> bool:
        value = str(self.word(key, default)).lower()
        if value not in ("true", "false", "1", "0"):
            raise self.fault(f"{key or 'it'} should be true or false, not {value!r:.40}.")
        return value in ("true", "1")

    def point(self) -> tuple[float, float, float]:
        return self.number("x", limit=FAR), self.number("y", limit=FAR), self.number("z", limit=FAR)

    def cell(self, suffix: str = "") -> tuple[int, int, int]:
        return self.whole(f"x{suffix}"), self.whole(f"y{suffix}"), self.whole(f"z{suffix}")

    def allow(self, *names: str) -> None:
        """Refuse any other child, so that a misspelt one is not passed over."""
        for child in self:
            if child.name not in names:
                raise child.fault(unknown("element", child.name, names))

    def allow_attributes(self, *keys: str) -> None:
        for key in set(self.attributes).difference(map(str.lower, keys)):
            raise self.fault(unknown("attribute", key, keys))

    def fault(self, problem: str) -> InputError:
        return InputError(f"line {self.line}: {self.name}: {problem}")

    def refusal(self, what: str, fix: str = "Remove it.") -> UnsupportedError:
        return UnsupportedError(
            f"line {self.line}: {self.name}: Parqour cannot simulate {what}. {fix}"
        )
