import asyncio
import functools

from servers import TIMEOUT_SECONDS


def in_event_loop(test):
    """Lets pytest run an async test, and closes the test's `client` in the same loop."""

    async def run(fixtures):
        async with fixtures["client"]:
            await asyncio.wait_for(test(**fixtures), 2 * TIMEOUT_SECONDS)

    @functools.wraps(test)
    def wrapper(**fixtures):
        asyncio.run(run(fixtures))

    return wrapper
