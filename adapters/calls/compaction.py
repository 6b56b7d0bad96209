"""Has a model summarise the start of a conversation.

The request is the conversation as it is cached, plus one instruction, so it pays the price of a
read. Only a history that is past the model's window is retold as text, a piece at a time.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from msgspec import Struct

from warmwire.domain.errors import ContextOverflowError, InvalidOutputError
from warmwire.domain.history.cutting import (
    CHARACTERS_PER_TOKEN,
    cut_for,
    guessed_tokens,
    settled_length,
    transcript_of,
)
from warmwire.domain.history.messages import Assistant, Message, Summary, User
from warmwire.domain.history.summaries import as_summarised, covered, mark_of
from warmwire.domain.request import Request
from warmwire.domain.result import Result

_INSTRUCTIONS = (
    "Stop the work for a moment, and summarise this conversation. Your summary will replace its "
    "earlier turns, so the work must be able to go on from it alone. Keep the user's goals and "
    "constraints, what was decided and why, what was done and found, the exact names, paths, "
    "numbers and errors that still matter, and what is left to do."
)
_FORM = "Reply with the summary alone, as text. Do not call any tool."
# A caller's token limit that is lower than this would cut a summary short.
_ROOM_TO_WRITE = 8192
_INSTRUCTION_TOKENS = 200
_USUAL_BUDGET = 100_000
# The rest of the window is for the summary so far, and for the error in our guess.
_SHARE_OF_A_PIECE = 0.7
_SHORTEST_PIECE = 1000
# Where what must stay is itself near the threshold, every turn would otherwise be summarised.
_LEAST_GAIN, _NEARLY_FULL = 0.25, 0.8


class Sizing(Struct, frozen=True, kw_only=True):
    """A request's size and room, in tokens. `head` is the part that is tools and system prompt."""

    tokens: int
    budget: int | None = None
    head: int = 0


def guessed_sizing(request: Request) -> Sizing:
    """For a provider whose wire form and window are not known."""
    head = int(len(str((request.system, request.tools))) / CHARACTERS_PER_TOKEN)
    return Sizing(tokens=head + int(_guessed(request.history)), head=head)


def _guessed(history: Sequence[Message]) -> float:
    return sum(guessed_tokens(message) for _, message in as_summarised(history, lambda _: False))


async def compact(
    ask: Callable[[Request], Awaitable[Result]],
    request: Request,
    size: Sizing,
    *,
    above: int,
    keep: int,
    instructions: str | None,
) -> Summary | None:
    if min(above, keep) < 0:
        raise ValueError("above and keep must be 0 or more tokens")
    if size.tokens < above:
        return None
    history, budget = request.history, size.budget or _USUAL_BUDGET
    # The session's real count corrects the guesses from length.
    scale = max(size.tokens - size.head, 1) / max(_guessed(history), 1)
    if (cut := cut_for(history, min(keep, budget // 2) / scale)) is None:
        return None
    is_roomy = not size.budget or size.tokens < _NEARLY_FULL * size.budget
    if above and is_roomy and (done := covered(history)):
        gain = scale * sum(map(guessed_tokens, history[done:cut]))
        if gain < _LEAST_GAIN * size.tokens:
            return None
    instruction = f"{instructions or _INSTRUCTIONS}\n\n{_FORM}"
    plain = replace(
        request,
        output_schema=None,
        tool_choice="none" if request.tool_choice == "none" else "auto",
        max_tokens=request.max_tokens if (request.max_tokens or 0) >= _ROOM_TO_WRITE else None,
        stop=(),
        keep_warm=False,
        restart=True,
    )
    text = None
    # If the latest results have overflowed, the request before them is cached and still fits.
    last_reply = max((i for i, m in enumerate(history) if isinstance(m, Assistant)), default=0)
    for end in dict.fromkeys((settled_length(history), last_reply)):
        left_out = scale * sum(
            guessed_tokens(m) for m in history[end:] if not isinstance(m, Summary)
        )
        fits = not size.budget or size.tokens - left_out + _INSTRUCTION_TOKENS <= size.budget
        if text is None and end >= cut and fits:
            shown = [*history[:end], *(m for m in history[end:] if isinstance(m, Summary))]
            with suppress(ContextOverflowError):
                text = _text_of(await ask(replace(plain, messages=[*shown, User(instruction)])))
    if text is None:
        piece = int(budget * _SHARE_OF_A_PIECE * CHARACTERS_PER_TOKEN / max(scale, 1))
        text = await _in_pieces(ask, plain, transcript_of(history, cut), instruction, piece)
    return Summary(text, covers=cut, ends_at=mark_of(history[cut - 1]))


async def _in_pieces(
    ask: Callable[[Request], Awaitable[Result]],
    plain: Request,
    transcript: str,
    instruction: str,
    piece: int,
) -> str:
    """Each request holds the summary so far and the next `piece` characters."""
    bare, summary = replace(plain, messages=(), system=(), tools=(), cache="off"), ""
    while transcript:
        earlier = f"<earlier>\n{summary}\n</earlier>\n" if summary else ""
        prompt = f"{earlier}<conversation>\n{transcript[:piece]}\n</conversation>\n\n{instruction}"
        try:
            summary = _text_of(await ask(replace(bare, messages=prompt)))
            transcript = transcript[piece:]
        except ContextOverflowError:
            if (piece := min(piece, len(transcript)) // 2) < _SHORTEST_PIECE:
                raise
    return summary


def _text_of(result: Result) -> str:
    if result.stop_reason == "stop" and result.text.strip() and not result.tool_calls:
        return result.text.strip()
    fault = (
        "it is empty" if result.stop_reason == "stop" else f"it stopped with {result.stop_reason}"
    )
    error = InvalidOutputError(f"the reply is no summary: {fault}", partial=result)
    error.provider, error.model, error.attempts = result.provider, result.model, result.attempts
    raise error
