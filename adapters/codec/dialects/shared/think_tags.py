"""Separates `<think>…</think>` from the answer after it, for hosts that send both as text."""

_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "[THINK]": "[/THINK]",
}
# Text is held back until it is known not to open with a tag, so the wait needs a bound.
_LONGEST_INDENT = 64


class ThinkTags:
    """Sorts one text into thinking and answer, with the same outcome however it is cut up."""

    def __init__(self) -> None:
        self._held = ""
        self._closing_tag = ""
        self._read = self._before_tag

    def feed(self, text: str) -> tuple[str, str]:
        """The thinking and the answer that are certain now that `text` has come."""
        text, self._held = self._held + text, ""
        return self._read(text)

    def flush(self) -> tuple[str, str]:
        """What was held back, now that the text has ended."""
        held, self._held = self._held, ""
        return (held, "") if self._closing_tag else ("", held)

    def _before_tag(self, text: str) -> tuple[str, str]:
        start = text[:_LONGEST_INDENT].lstrip() + text[_LONGEST_INDENT:]
        for opening, closing in _TAGS.items():
            if start.startswith(opening):
                self._closing_tag, self._read = closing, self._inside_tags
                return self._read(start.removeprefix(opening))
            if opening.startswith(start):
                self._held = text
                return "", ""
        self._read = self._in_answer
        return "", text

    def _inside_tags(self, text: str) -> tuple[str, str]:
        thought, closed, rest = text.partition(self._closing_tag)
        if closed:
            self._read = self._after_tags
            return thought, self._read(rest)[1]
        last_start = text.rfind(self._closing_tag[0])
        if last_start >= 0 and self._closing_tag.startswith(text[last_start:]):
            thought, self._held = text[:last_start], text[last_start:]
        return thought, ""

    def _after_tags(self, text: str) -> tuple[str, str]:
        if answer := text.lstrip():
            self._read = self._in_answer
        return "", answer

    def _in_answer(self, text: str) -> tuple[str, str]:
        return "", text


def thinking_and_answer(text: str) -> tuple[str, str]:
    """The two parts of a whole text."""
    tags = ThinkTags()
    (thought, answer), (last_thought, last_answer) = tags.feed(text), tags.flush()
    return thought + last_thought, answer + last_answer
