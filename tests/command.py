import asyncio
import os
import sys
from subprocess import PIPE, CompletedProcess


async def start(*arguments, stdin=PIPE, env=None):
    command = [sys.executable, *map(str, arguments)]
    return await asyncio.create_subprocess_exec(
        *command, stdin=stdin, stdout=PIPE, stderr=PIPE, env=os.environ | (env or {})
    )


async def finish(process, piped=None):
    out, err = await asyncio.wait_for(process.communicate(piped), 300)
    return CompletedProcess((), process.returncode, out.decode(), err.decode())


async def python(*arguments, piped=b"", env=None):
    return await finish(await start(*arguments, env=env), piped)


async def warmwire(*arguments, piped=b"", env=None):
    return await python("-m", "warmwire", *arguments, piped=piped, env=env)
