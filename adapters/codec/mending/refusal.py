"""Reads a vendor's error for what it points at: fields, values and numbers, in any wording."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from warmwire.adapters.codec.dialects import Plan
from warmwire.adapters.codec.mending.circumstances import WORDS_FOR, circumstances_of
from warmwire.adapters.codec.request import Encoded, make_plan
from warmwire.domain.errors import ProviderError

NO_SUCH_FIELD = (
    r"(?:unknown|unrecogni[sz]ed|unexpected|unsupported|extraneous|additional) (?:\w+ )?"
    r"(?:param|arg|field|key|name|prop)|extra.(?:inputs|fields|forbidden)|not permitted"
    r"|(?:parameter|property)\W+[\w.]*\W* (?:is )?(?:not |un)supported|not support param"
)
# "Not while thinking" objects to something else.
_AS_A_CONDITION = r"\b(?:when|while|with)\W+(?:\w+\.)?$"
# A schema's property may have any name.
_IN_ANOTHER_NAME = r"(?:properties(?:[./]|\[\W?)|[a-z]-)$"
_RANGE = r"(?<![\w.-])(\d+(?:\.\d+)?)(?:-|\.\.=?)(?=\d+(?![\w-]))"
_FIGURE = r"(?<![\w.-])\d{1,12}(?:\.\d+)?(?!\w|\.\d)"
# Links, ids, codes and echoed input can hold any word or number.
_NOISE = (
    r"https?://\S+|(?:request|trace).?id\W+\S+|<\d{3}>|\(\d{4}\)$|(?<=\d),(?=\d{3}\b)"
    r"|input_value=.*?input_type|\Winput['\"]: ?(?:.*?(?=\}, ?\{\Wtype\W: \W\w+\W, \Wloc)|.*)"
)
_IDS_AND_TIMES = r"\w*(?:\d[^\W\d]|[^\W\d]\d|\d{7}|\d[-:]\d)[\w:.-]*"
_NO_FIELD = r"none|null|\w*error|model|messages|input|body"

# How surely an error points at something, the surest first.
BY_PARAM, BY_FIELD, BY_WORD, BY_VALUE, BY_CONDITION = range(5)


class Refusal:
    """A vendor's error, beside the request that drew it."""

    def __init__(self, error: ProviderError, sent: Encoded) -> None:
        self.error, self.sent = error, sent
        self.request, self.quirks = sent.ask.request, sent.ask.target.vendor.quirks
        param = error.param or ""
        self.param = "" if re.fullmatch(_NO_FIELD, param, re.IGNORECASE) else param
        model = rf"(?<![\w.]){re.escape(sent.ask.target.model)}(?!\w)"
        self.words = re.sub(f"{_NOISE}|{model}", "", error.message, flags=re.IGNORECASE)

    @cached_property
    def plan(self) -> Plan:
        return make_plan(self.sent.ask)[0]

    @cached_property
    def circumstances(self) -> frozenset[str]:
        return circumstances_of(self.sent.ask)

    @cached_property
    def named_circumstances(self) -> frozenset[str]:
        return self.circumstances & {name for name, words in WORDS_FOR.items() if self.says(words)}

    @cached_property
    def figures(self) -> set[float]:
        return set(map(float, re.findall(_FIGURE, re.sub(_RANGE, r"\1 to ", self.words))))

    @cached_property
    def numbers(self) -> set[int]:
        """The figures that are whole."""
        return {int(figure) for figure in self.figures if figure.is_integer()}

    def says(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, f"{self.param} {self.words}", re.IGNORECASE)

    def points_at(self, fields: Iterable[str], values: Iterable[Any] = ()) -> int | None:
        """How surely it points at one of `fields`, in whichever case it spells them, or a value."""
        names = "|".join(re.escape(field).replace("_", r"[\W_]?") for field in fields) or "(?!)"
        name = re.compile(rf"(?<![a-z0-9_])(?:{names})(?![a-z0-9_])", re.IGNORECASE)
        code = re.sub("^(?:invalid|unsupported)_", "", self.error.code or "")
        if name.fullmatch(code) or any(map(_is_subject, name.finditer(self.param))):
            return BY_PARAM
        mentions = list(filter(_is_subject, name.finditer(self.words)))
        if any(map(_is_written_as_code, mentions)):
            return BY_FIELD
        if mentions:
            return BY_WORD
        if named := list(name.finditer(self.words)):
            return BY_CONDITION if any(_lead(_AS_A_CONDITION, one) for one in named) else None
        return BY_VALUE if any(map(self._quotes, values)) else None

    def _quotes(self, value: Any) -> bool:
        if isinstance(value, str):
            return bool(self.says(rf"['\"`.]{re.escape(value)}\\?['\"`:]"))
        # A small whole number turns up by chance.
        is_telling = value is not None and (value >= 100 or value % 1)
        return bool(is_telling and self.says(rf"(?<![\w.]){re.escape(str(value))}(?!\.?\d)"))


def _lead(pattern: str, mention: re.Match[str]) -> str:
    found = re.search(pattern, mention.string[: mention.start()], re.IGNORECASE)
    return found[0].lower() if found else ""


def _is_subject(mention: re.Match[str]) -> bool:
    lead = _lead(f"{_AS_A_CONDITION}|{_IN_ANOTHER_NAME}", mention)
    return not lead or ("_" in mention[0] and lead.startswith("with"))


def _is_written_as_code(mention: re.Match[str]) -> bool:
    before, after = mention.string[: mention.start()], mention.string[mention.end() :]
    is_identifier = re.search("[_$]|[a-z][A-Z]", mention[0])
    return bool(is_identifier or before.endswith(tuple("'\"`./")) or re.match(r"[:=]|\.\w", after))


def is_repeat(error: ProviderError, earlier: ProviderError) -> bool:
    """Whether two errors say the same, ids and times aside."""
    first, second = (re.sub(_IDS_AND_TIMES, "", e.message) for e in (error, earlier))
    return (error.kind, error.param, first) == (earlier.kind, earlier.param, second)
