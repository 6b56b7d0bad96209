import mimetypes
import sys
import threading
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import warmwire as ww
from warmwire import sync
from warmwire.cli.display import note, print_json, tokens
from warmwire.cli.options import AsJson, BaseUrl, DialectName, EnvFile, load_env_file, settings_for
from warmwire.domain.text import printable

_LARGEST_INPUT = 32 << 20
# Each continuation is billed.
_MOST_PAUSES = 5
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_JSON_FIELDS = (
    *("text", "thinking", "stop_reason", "provider", "model"),
    *("usage", "cache", "cost", "cost_is_partial"),
)


def chat(
    prompt: Annotated[str | None, typer.Argument(help="Leave out for a conversation.")] = None,
    model: Annotated[str | None, typer.Option("--model", "-m", help="vendor/model")] = None,
    system: Annotated[str, typer.Option(help="The system prompt.")] = "",
    image: Annotated[list[Path] | None, typer.Option(help="Attach an image; repeatable.")] = None,
    reasoning: Annotated[str | None, typer.Option(help="off, minimal … max, or tokens.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="Limit each reply.")] = None,
    base_url: BaseUrl = None,
    dialect: DialectName = None,
    record: Annotated[Path | None, typer.Option(help="Save the traffic to this file.")] = None,
    replay: Annotated[Path | None, typer.Option(help="Answer from this recording.")] = None,
    env_file: EnvFile = None,
    as_json: AsJson = False,
) -> None:
    """Stream a reply. Piped input is added to the prompt."""
    load_env_file(env_file)
    if record and replay:
        raise ww.ConfigError("--record and --replay cannot be used together")
    # A recording must not depend on a random id, which some vendors get in the body.
    session_id = "chat" if record or replay else f"chat-{uuid.uuid4().hex}"
    depth: Any = int(reasoning) if reasoning and reasoning.isdecimal() else reasoning
    try:
        template = ww.Request(
            [], system=system, reasoning=depth, max_tokens=max_tokens, session_id=session_id
        )
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    attachments = [_load_image(path) for path in image or ()]
    interactive = prompt is None and sys.stdin.isatty()
    text = "" if interactive else _whole_prompt(prompt, bool(attachments))

    settings = settings_for(model, base_url, dialect, with_images=bool(attachments))
    transport = ww.ReplayTransport(replay) if replay else None
    with sync.connect(settings, transport=transport, record=record) as client:
        provider = client.provider()
        if interactive:
            _converse(provider, template, attachments, as_json)
        else:
            _answer(provider, template, [_user(text, attachments)], as_json)


def _converse(
    provider: sync.ManagedProvider, template: ww.Request, attachments: list[ww.Image], as_json: bool
) -> None:
    note("Type a message. Ctrl-D ends the conversation.")
    history: list[ww.Message] = []
    while True:
        print("> ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return note("")
        if not line.strip():
            continue
        asked = [*history, _user(line.strip(), [] if history else attachments)]
        try:
            history = _answer(provider, template, asked, as_json)
        except ww.ProviderError as error:
            if not history:
                raise
            note(f"warmwire: {error}")


def _answer(
    provider: sync.ManagedProvider, template: ww.Request, asked: list[ww.Message], as_json: bool
) -> list[ww.Message]:
    """The history with the model's answer, which takes more turns if the vendor pauses it."""
    history = list(asked)
    for _ in range(_MOST_PAUSES + 1):
        result = _turn(provider, replace(template, messages=history), as_json)
        history.append(result.message)
        if result.stop_reason != "paused":
            break
    return history


def _turn(provider: sync.ManagedProvider, request: ww.Request, as_json: bool) -> ww.Result:
    line_is_open = False
    try:
        with provider.stream(request) as stream:
            for chunk in stream:
                if isinstance(chunk, ww.TextDelta) and not as_json:
                    print(printable(chunk.text), end="", flush=True)
                    line_is_open = not chunk.text.endswith("\n")
    finally:
        if line_is_open:
            print(flush=True)
    result = stream.result
    if as_json:
        print_json({name: getattr(result, name) for name in _JSON_FIELDS})
    else:
        note(_footer(result))
    return result


def _footer(result: ww.Result) -> str:
    usage, ratio = result.usage, result.cache.hit_ratio
    clauses = [
        f"{result.provider}/{result.model}",
        f"{tokens(usage.input_tokens)} tokens in, {tokens(usage.output_tokens)} out",
        "cache share unknown" if ratio is None else f"{ratio:.0%} cached",
        "cost unknown" if result.cost is None else str(result.bill),
    ]
    if result.stop_reason != "stop":
        clauses.append(f"stopped: {result.stop_reason}")
    return f"[{' | '.join(clauses)}]"


def _user(text: str, images: list[ww.Image]) -> ww.User:
    return ww.User([*images, text] if images else text)


def _whole_prompt(prompt: str | None, has_images: bool) -> str:
    waiting = threading.Timer(2, note, ["Waiting for the piped input to end; </dev/null skips it."])
    waiting.daemon = True
    waiting.start()
    piped = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(_LARGEST_INPUT + 1)
    waiting.cancel()
    if len(piped) > _LARGEST_INPUT:
        raise ww.ConfigError("the piped input is larger than the limit of 32 MiB")
    try:
        text = "\n\n".join(filter(None, (prompt, piped.decode("utf-8-sig").rstrip())))
    except UnicodeDecodeError:
        raise ww.ConfigError("the piped input is not UTF-8 text") from None
    if not (text.strip() or has_images):
        raise ww.ConfigError("there is no prompt: give one as an argument, or pipe one in")
    return text


def _load_image(path: Path) -> ww.Image:
    media_type = "image/webp" if path.suffix.lower() == ".webp" else mimetypes.guess_type(path)[0]
    if media_type is None or media_type not in _IMAGE_TYPES:
        raise ww.ConfigError(f"{path} is not named like an image (.png, .jpg, .gif or .webp)")
    try:
        if not 0 < path.stat().st_size <= _LARGEST_INPUT:
            raise ww.ConfigError(f"{path} is empty, or larger than the limit of 32 MiB")
        return ww.Image(path.read_bytes(), media_type)
    except OSError as error:
        raise ww.ConfigError(f"{path} cannot be read: {error.strerror}") from None
