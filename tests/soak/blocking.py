"""The step-by-step soak for the sync client, whose loop runs in a thread of its own."""

import asyncio
import itertools
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from tests.server import serving_apart
from tests.soak.books import MODEL, open_files
from warmwire import sync

# Only so that a hang fails.
HANG = 20
PATIENCE = {"header_timeout": HANG, "stall_timeout": HANG, "offline": True}
_TURN_OF_OTHER_THREADS = 0.0005


@contextmanager
def closed_error_allowed():
    try:
        yield
    except RuntimeError as error:
        if "client is closed" not in str(error):
            raise


class Stepper:
    """A clock that learns the client's loop, and can act at a given step of it."""

    loop = None

    def now(self):
        with suppress(RuntimeError):
            self.loop = asyncio.get_running_loop()
        return time.time()

    async def sleep(self, seconds):
        await asyncio.sleep(seconds)

    @contextmanager
    def acting_at(self, step, act):
        """The block is left only when `act` has run, in the loop's thread."""
        acted = threading.Event()

        def count(left):
            time.sleep(_TURN_OF_OTHER_THREADS)
            if left:
                self.loop.call_soon(count, left - 1)
            else:
                act()
                time.sleep(_TURN_OF_OTHER_THREADS)
                acted.set()

        self.loop.call_soon_threadsafe(count, step)
        try:
            yield acted
        finally:
            assert acted.wait(HANG)


def read(stream, call, should_leave=lambda: False):
    with stream:
        for chunk in stream:
            call.chunks.append(chunk)
            if should_leave():
                return
    # A stream that is closed by another thread just ends, and has no result.
    with suppress(RuntimeError):
        call.result = stream.result


def stream_of(client, call):
    return client.provider(MODEL).stream(call.request)


def leave(client, call, at_step):
    with at_step(lambda: None) as acted:
        read(stream_of(client, call), call, acted.is_set)


def close_stream(client, call, at_step):
    stream = stream_of(client, call)
    with from_another_thread(stream.close, at_step):
        read(stream, call)


def close_client(client, call, at_step):
    stream = stream_of(client, call)
    with from_another_thread(client.close, at_step), closed_error_allowed():
        read(stream, call)
        assert call.result, "the stream ended as if it were complete"


def ctrl_c(client, call, at_step):
    calling = False

    def interrupt(*_):
        if calling:
            raise KeyboardInterrupt

    provider, main = client.provider(MODEL), threading.get_ident()
    previous = signal.signal(signal.SIGINT, interrupt)
    with at_step(lambda: signal.pthread_kill(main, signal.SIGINT)), suppress(KeyboardInterrupt):
        try:
            calling = True
            call.result = provider.execute(call.request)
        finally:
            calling = False
    signal.signal(signal.SIGINT, previous)


@contextmanager
def from_another_thread(action, at_step):
    started = []
    with ThreadPoolExecutor(1) as other, at_step(lambda: started.append(other.submit(action))):
        yield
    started[0].result()


ENDINGS = [leave, close_stream, close_client, ctrl_c]


def sweep(end, http, tls, books):
    def connect():
        settings = server.settings(http=http, **PATIENCE)
        return sync.connect(settings, clock=stepper, events=books.note)

    def at_step(act):
        return stepper.acting_at(step, lambda: (too_late.extend(call.finished), act()))

    with serving_apart(books.answer, tls) as server:
        stepper, too_late, files_without_client = Stepper(), [], open_files()
        client = connect()
        files = open_files()
        read(stream_of(client, first := books.new_call()), first)
        for step in itertools.count():  # noqa: B007
            call, following = books.new_call(), books.new_call()
            end(client, call, at_step)
            if end is close_client:
                settled(server, stepper.loop, files_without_client, connections=0)
                client = connect()
            read(stream_of(client, following), following)
            settled(server, stepper.loop, files, books.idle_connections)
            summary = client.sessions.summary(call.request.session_id)
            books.outcomes[books.audit(call, None if end is close_client else summary)] += 1
            assert books.audit(following) == "done"
            if too_late:
                client.close()
                return


def settled(server, loop, files, connections):
    """Waits until only the idle connections are left, each a socket at either end."""
    deadline = time.monotonic() + HANG
    while (
        asyncio.all_tasks(loop)
        or len(server.tasks) > connections
        or open_files() > files + 2 * connections
    ):
        assert time.monotonic() < deadline, f"left: {asyncio.all_tasks(loop) or 'a socket'}"
        time.sleep(0.001)
