"""The traits of a request on which a refusal can depend, and so a lesson too."""

from warmwire.adapters.codec.ask import Ask
from warmwire.domain.history.messages import Assistant, Thinking, User, parts_of
from warmwire.domain.history.notices import tool_changes_in

# How an error speaks of each trait.
WORDS_FOR = {
    "tools": r"\btools?\b|\bfunctions?\b",
    "streamed": r"stream(?!.?options)",
    "unstreamed": r"stream(?!.?options)",
    "output_schema": r"response.?format|json.?(?:schema|mode)|structured output",
    "reasoning": r"think|reason",
}
# The tool loop that is under way was opened by a reply without this vendor's thinking.
THOUGHTLESS_LOOP = "thoughtless_loop"
_OPTIONS = ("temperature", "top_p", "stop", "seed")


def circumstances_of(ask: Ask) -> frozenset[str]:
    request = ask.request
    # These have to repeat a call's prefix, whichever way that call was made.
    follows_a_call = ask.refresh or ask.counting
    traits = {
        "tools": request.tools or tool_changes_in(request.history),
        "streamed": ask.stream or follows_a_call,
        "unstreamed": not ask.stream or follows_a_call,
        "output_schema": request.output_schema is not None,
        "reasoning": request.reasoning not in (None, "off"),
        THOUGHTLESS_LOOP: _is_in_thoughtless_loop(ask),
    }
    values = (value_of(ask, option) for option in _OPTIONS)
    return frozenset((*(name for name, holds in traits.items() if holds), *values))


def value_of(ask: Ask, option: str) -> str:
    """The trait of having this very value for one of the request's options."""
    return f"{option}={getattr(ask.request, option)!r}"


def _is_in_thoughtless_loop(ask: Ask) -> bool:
    opening = None
    for message in reversed(ask.request.history):
        if isinstance(message, User):
            break
        if isinstance(message, Assistant):
            opening = message
    if opening is None:
        return False
    is_own = opening.provider == ask.target.vendor.id and opening.dialect is not None
    return not (is_own and any(isinstance(p, Thinking) and p.state for p in parts_of(opening)))
