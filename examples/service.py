"""A FastAPI service that relays a model's stream as server-sent events.

uvicorn --app-dir examples --factory service:create_app
"""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from dependency_injector.wiring import Provide, inject
from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from starlette.background import BackgroundTask

import warmwire as ww

router = APIRouter()


class Question(BaseModel):
    text: str


@router.post("/ask")
@inject
async def ask(
    question: Question,
    provider: Annotated[ww.StreamingProvider, Depends(Provide[ww.Container.provider])],
) -> StreamingResponse:
    stream = provider.stream(ww.Request(question.text))
    # The background task also runs after a disconnect, and closes the vendor's connection.
    return StreamingResponse(
        relay(stream), media_type="text/event-stream", background=BackgroundTask(stream.aclose)
    )


async def relay(stream: ww.Stream) -> AsyncIterator[str]:
    try:
        async for chunk in stream:
            if isinstance(chunk, ww.TextDelta):
                yield event(text=chunk.text)
        yield event(stop_reason=stream.result.stop_reason)
    except ww.ProviderError as error:
        yield event(error=error.kind)


def event(**fields: str) -> str:
    return f"data: {json.dumps(fields)}\n\n"


def create_app(container: ww.Container | None = None) -> FastAPI:
    wired = container or ww.Container()
    wired.wire(modules=[__name__])

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await wired.aclose()

    app = FastAPI(lifespan=lifespan)
    app.include_router(router)
    return app
