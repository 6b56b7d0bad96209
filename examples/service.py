"""A FastAPI chat service for several tenants, each with its own keys, histories and bill.

`TENANTS` maps the token that a tenant presents to its name and its vendor keys:

export TENANTS='{"acme-token": {"name": "acme", "keys": {"anthropic": "sk-ant-..."}}}'
uvicorn --app-dir examples --factory service:create_app
curl -N localhost:8000/chats/1 -H 'Authorization: Bearer acme-token' --json '{"text": "Hi"}'
curl localhost:8000/bill -H 'Authorization: Bearer acme-token'
"""

import json
import os
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Annotated

from dependency_injector.wiring import Provide, inject
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel
from starlette.background import BackgroundTask

import warmwire as ww

router = APIRouter()


class Question(BaseModel):
    text: str


class Account(BaseModel):
    """What a tenant has spent, and its calls by outcome: `done`, `failed` or `left`."""

    dollars: ww.Bill = ww.Bill()
    calls: Counter[str] = Counter()


@dataclass
class Tenant:
    """One customer. A real service keeps these in its database."""

    name: str
    keys: Mapping[str, str] = field(repr=False)
    histories: dict[str, list[ww.Message]] = field(default_factory=dict)
    bill: Account = field(default_factory=Account)


async def signed_in(
    request: Request, token: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]
) -> Tenant:
    tenant: Tenant | None = request.app.state.tenants.get(token.credentials)
    if tenant is None:
        raise HTTPException(401, "Unknown token.")
    return tenant


@router.post("/chats/{chat}")
@inject
async def ask(
    chat: str,
    question: Question,
    tenant: Annotated[Tenant, Depends(signed_in)],
    client: Annotated[ww.Client, Depends(Provide[ww.Container.client])],
) -> StreamingResponse:
    history, asked = tenant.histories.setdefault(chat, []), ww.User(question.text)
    # This view uses no keys but the tenant's, and has sessions of its own.
    provider = client.for_tenant(tenant.name, keys=tenant.keys).provider()
    stream = provider.stream(ww.Request([*history, asked], session_id=chat))

    async def finish() -> None:
        """Also runs after a disconnect: stops the vendor, and keeps what was said so far."""
        await stream.aclose()
        if reply := stream.partial:
            history.extend([asked, reply.message])

    return StreamingResponse(
        relay(stream), media_type="text/event-stream", background=BackgroundTask(finish)
    )


@router.get("/bill")
async def bill(tenant: Annotated[Tenant, Depends(signed_in)]) -> Account:
    return tenant.bill


async def relay(stream: ww.Stream) -> AsyncIterator[str]:
    try:
        async for chunk in stream:
            if isinstance(chunk, ww.TextDelta):
                yield server_event(text=chunk.text)
        yield server_event(stop_reason=stream.result.stop_reason)
    except ww.ProviderError as error:
        yield server_event(error=error.kind)


def server_event(**fields: str) -> str:
    return f"data: {json.dumps(fields)}\n\n"


def billing(tenants: Mapping[str, Tenant], then: ww.EventSink) -> ww.EventSink:
    """An event sink that bills each call, however it ended, and passes every event on."""
    bills = {tenant.name: tenant.bill for tenant in tenants.values()}

    def on_event(event: ww.Event) -> None:
        if isinstance(event, ww.CallFinished) and event.tenant:
            bills[event.tenant].calls[event.outcome] += 1
            bills[event.tenant].dollars += event.bill
        then(event)

    return on_event


def create_app(
    container: ww.Container | None = None, tenants: Mapping[str, Tenant] | None = None
) -> FastAPI:
    if tenants is None:
        tenants = {token: Tenant(**t) for token, t in json.loads(os.environ["TENANTS"]).items()}
    wired = container or ww.Container()
    wired.events.override(billing(tenants, then=wired.events()))
    wired.wire(modules=[__name__])

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await wired.aclose()

    app = FastAPI(lifespan=lifespan)
    app.state.tenants = tenants
    app.include_router(router)
    return app
