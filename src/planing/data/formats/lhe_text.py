"""The text of a Les Houches file, as numbers. Few such files are well-formed XML, and an XML parser is slow."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from planing.data.columns import Array
from planing.data.formats.compression import decompressed
from planing.data.formats.remote import File
from planing.runtime.errors import InputError

_CHUNK = 2**24
_MARKUP = re.compile(rb"<!(?:--.*?-->|\[CDATA\[(?P<text>.*?)\]\]>|(?P<unclosed>--|\[CDATA\[).*)", re.DOTALL)
_INIT = re.compile(rb"<init(?:\s[^>]*)?>([^<]*)")
_EVENT = re.compile(rb"<event[\s>]")
_NUMBERS = re.compile(rb"<event(?:\s[^>]*)?>\s*([^<]*)")
_GROUPING = re.compile(rb"<(/?eventgroup|event)[\s>]")
_TRIALS = re.compile(rb"""tri(?:(?<=\stri)als|(?<=\sntri)es)\s*=\s*['"]([^'"]+)['"]""")
_REMARK = re.compile(rb"#[^\n]*")
_BLANK_LINES = re.compile(rb"\n\s*\n")
_FORTRAN = bytes.maketrans(b"Dd", b"EE")


@dataclass(frozen=True)
class Contents:
    header: bytes
    """Up to the end of the <init> block."""
    first_event: bytes
    events: Array
    """The 6 numbers of each event's first line."""
    particles: Array
    """The 13 numbers of each particle."""
    groups: Array | None
    """If the file has an <eventgroup>, a number for each event that only those of one group share."""
    trials: float
    """What the sum of the weights is divided by: a group counts once, and an event as often as it was tried."""


def read_contents(path: File) -> Contents:
    texts = stretches(path)
    header, first_event, retries = next(texts), b"", 0.0
    events, particles, tags = [np.empty((0, 6))], [np.empty((0, 13))], list[bytes]()
    for text in texts:
        blocks = _NUMBERS.findall(text)
        own, theirs = _checked_records(blocks, path, sum(map(len, events)))
        events.append(own)
        particles.append(theirs)
        first_event = first_event or text[: text.find(b"</event>") + 1]
        tags += _GROUPING.findall(text) if b"eventgroup" in text else [b"event"] * len(blocks)
        if _TRIALS.search(first_event):
            retries += float(np.sum(floats(b" ".join(_TRIALS.findall(text))) - 1))
    groups, count = _groups(tags, path) if len(tags) > sum(map(len, events)) else (None, len(tags))
    return Contents(header, first_event, np.concatenate(events), np.concatenate(particles), groups, count + retries)


def stretches(path: File) -> Iterator[bytes]:
    """The header, and then stretches of whole events."""
    pieces, text = _without_markup(path), b""
    while not (start := _INIT.search(text)) or (end := text.find(b"</init>", start.start())) < 0:
        more = next(pieces, None)
        text += more or b""
        if more is None or (len(text) > 4096 and b"<LesHouchesEvents" not in text.lstrip()[:4096]):
            raise InputError(f"{path} is not a whole Les Houches file: it has no <init> block")
    yield text[:end]
    text = text[end:]
    while True:
        if (end := text.rfind(b"</event>")) >= 0:
            yield text[: end + len(b"</event>")]
            text = text[end + len(b"</event>") :]
        if (more := next(pieces, None)) is None:
            break
        text += more
    if b"</LesHouchesEvents" not in text or _EVENT.search(text):
        raise InputError(f"{path} is cut short: it does not end with </LesHouchesEvents>; copy or generate it again")
    yield text


def init_numbers(header: bytes) -> Array:
    """The line of the beams, and one of 4 numbers for each process."""
    cells = _REMARK.sub(b"", _INIT.findall(header)[-1]).split()
    return floats(b" ".join(cells[: 10 + 4 * int(cells[9])]))


def floats(text: bytes) -> Array:
    if not (text := text.translate(_FORTRAN).strip()):
        return np.empty(0)
    cells = pc.ascii_split_whitespace(pa.array([text], pa.large_binary()).cast(pa.large_string())).flatten()
    try:
        return cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        # Fortran drops the E to make room for a third digit.
        return pc.replace_substring_regex(cells, r"([\d.])([+-]\d{3})$", r"\1E\2").cast(pa.float64()).to_numpy()


def _without_markup(path: File) -> Iterator[bytes]:
    """The file in pieces, with no comments, and with CDATA as the plain text that it stands for."""
    unclosed = b""

    def plain(found: re.Match[bytes]) -> bytes:
        nonlocal unclosed
        unclosed = found[0] if found["unclosed"] else b""
        return (found["text"] or b"").replace(b"<", b"&lt;")

    with decompressed(path) as file:
        while more := file.read(_CHUNK):
            # A piece must not end inside the mark that opens a comment.
            while b"<" in more[-len(b"<![CDATA") :] and (further := file.read(1)):
                more += further
            text, unclosed = unclosed + more, b""
            yield _MARKUP.sub(plain, text) if b"!" in text else text


def _groups(tags: Sequence[bytes], path: File) -> tuple[Array, int]:
    """Each event's group, and how many there are. An event outside any is a group of its own."""
    kinds = np.array(tags)
    opens, is_event = kinds == b"eventgroup", kinds == b"event"
    depth = np.cumsum(opens) - np.cumsum(kinds == b"/eventgroup")
    if depth[-1] or not np.isin(depth, (0, 1)).all():
        raise InputError(f"an <eventgroup> of {path} is not closed, or not opened; copy or generate the file again")
    numbers = np.cumsum(opens | (is_event & (depth == 0)))
    return numbers[is_event], int(numbers[-1])


def _checked_records(blocks: Sequence[bytes], path: File, earlier: int) -> tuple[Array, Array]:
    if found := _records(blocks):
        return found
    # Few files have blank lines or remarks among their numbers, and looking for them takes time.
    blocks = [_BLANK_LINES.sub(b"\n", _REMARK.sub(b"", block)).lstrip() for block in blocks]
    if found := _records(blocks):
        return found
    faulty = next(index for index, block in enumerate(blocks) if not _records([block]))
    raise InputError(
        f"event {earlier + faulty + 1:,} of {path} is damaged: it must be a line of 6 numbers, and one "
        "of 13 for each particle that the first counts"
    )


def _records(blocks: Sequence[bytes]) -> tuple[Array, Array] | None:
    """The events' own lines, and their particles', if they are sound. Generators add other lines after those."""
    heads, bodies = [], []
    try:
        for block in blocks:
            head, _, rest = block.partition(b"\n")
            count = int(head.split(None, 1)[0]) if head else -1
            lines = rest.split(b"\n", count)
            after = lines[-1].lstrip().partition(b"\n")[0] if 0 <= count < len(lines) else b""
            if not 0 <= count <= len(lines) or (after and not after.startswith(b"#") and len(after.split()) == 13):
                return None
            heads.append(head)
            bodies += lines[:count]
        return floats(b" ".join(heads)).reshape(len(heads), 6), floats(b" ".join(bodies)).reshape(len(bodies), 13)
    except ValueError:
        return None
