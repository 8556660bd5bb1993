"""Finds the sentences that C++ sources can produce, with {} in the place of each value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

TOKEN = re.compile(
    r"""(?P<skip>\s+|//[^\n]*|/\*.*?\*/|\#[^\n]*)
      | R"(?P<fence>\w*)\((?P<raw>.*?)\)(?P=fence)"
      | "(?P<string>(?:[^"\\]|\\.)*)"(?:sv?\b)?
      | '(?P<character>[^'\\]|\\.[0-9a-fA-F]*)'
      | (?P<code>\d[\w'.]*|\w+(?:::\w+)*|::|->|\+\+|[+=!]=|<<|&&|\|\||.)""",
    re.DOTALL | re.VERBOSE,
)
ENDS_EXPRESSION = {",", ";", "?", ":", "=", "+=", "==", "!=", "<<", "&&", "||", "return", "throw", "else"}
# What these are given is for a developer, or is looked for and not shown.
NOT_SHOWN = re.compile(
    r"log_debug|static_assert|std::logic_error|std::regex|r?find|contains|(starts|ends)_with"
)
VALUE = "\0"


@dataclass
class Node:
    """A token, or a pair of brackets with what is between them."""

    line: int
    code: str = ""
    text: str | None = None
    inside: list["Node"] = field(default_factory=list)


def unescaped(literal: str) -> str:
    return re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), literal)


def parse(source: str) -> list[Node]:
    levels: list[list[Node]] = [[]]
    line = 1
    for token in TOKEN.finditer(source):
        nodes, code = levels[-1], token["code"]
        quoted = token["string"] if token["string"] is not None else token["character"]
        text = token["raw"] if quoted is None else unescaped(quoted)
        if text is not None and nodes and nodes[-1].text is not None:
            nodes[-1].text += text
        elif text is not None:
            nodes.append(Node(line, text=text))
        elif code in ("(", "[", "{"):
            nodes.append(Node(line, code))
            levels.append(nodes[-1].inside)
        elif code in (")", "]", "}"):
            levels.pop()
        elif code:
            nodes.append(Node(line, code))
        line += token[0].count("\n")
    return levels[0]


def split(nodes: list[Node], separators: set[str]) -> list[list[Node]]:
    parts: list[list[Node]] = [[]]
    for node in nodes:
        if node.code in separators:
            parts.append([])
        else:
            parts[-1].append(node)
    return parts


def from_format(text: str) -> str:
    return re.sub(r"\{\{|\}\}|\{\w*(?::[^{}]*(?:\{\})?[^{}]*)?\}", lambda mark: {"{{": "{", "}}": "}"}.get(mark[0], VALUE), text)


def operand_text(operand: list[Node], inner: list[list[Node]]) -> str:
    """The text of one operand of `+`. What is left to search is added to `inner`."""
    if len(operand) == 1 and operand[0].text is not None:
        return from_format(operand[0].text)
    if len(operand) == 2 and operand[0].code in ("fmt::format", "std::string") and operand[1].inside:
        first, *rest = operand[1].inside
        if first.text is not None and (not rest or rest[0].code == ","):
            inner.append(rest)
            return from_format(first.text)
    for before, node in zip([Node(0), *operand], operand):
        if node.text is not None:
            inner.append([node])
        elif not NOT_SHOWN.fullmatch(before.code):
            inner.append(node.inside)
    return VALUE


def texts_in(nodes: list[Node]) -> Iterator[tuple[int, str]]:
    for expression in split(nodes, ENDS_EXPRESSION):
        inner: list[list[Node]] = []
        text = "".join(operand_text(operand, inner) for operand in split(expression, {"+"}))
        if text.strip(VALUE):
            yield expression[0].line, re.sub(VALUE + "+", "{}", text)
        for rest in filter(None, inner):
            yield from texts_in(rest)


def is_prose(text: str) -> bool:
    """It has a lower-case word and a blank, and is neither SQL nor a whole file."""
    if " " not in text or text.count("\n") > 3 or not re.search(r"(?:^|[\s(])[A-Za-z][a-z]+(?:$|[\s,:;)']|\.$)", text):
        return False
    return not re.match(r"[\s(){},;]*(?!SCN|DDL|LOB|TLS|ODBC|SQL|JSON|XML|ASM|RAC|ORA-)[A-Z][A-Z_]+\b", text) or bool(re.search(r" (the|is|are|has|cannot|needs|was|that) ", text))


def sentences_of(source: str) -> Iterator[tuple[int, str]]:
    """A piece that is appended to another text, or has one appended, gets a {} there."""
    for line, text in texts_in(parse(source)):
        if is_prose(text):
            yield line, ("{}" if text[0] in " ,;:\n" else "") + text + ("{}" if text[-1] == " " else "")
