import asyncio
import os
import random
import socket

import pytest

from envkernel.sandbox.docker.link import Link
from judge.units import MB

pytestmark = pytest.mark.anyio


def linked(seed):
    """Two ends, over a wire that cuts the bytes anywhere."""
    chance, ends = random.Random(seed), []

    def wire_to(number):
        def write(data):
            cut = chance.randrange(len(data))
            for piece in (data[:cut], data[cut:]):
                asyncio.get_running_loop().call_soon(ends[number].feed, piece)

        return write

    ends += [Link(wire_to(1), None), Link(wire_to(0), None)]
    return ends


@pytest.mark.parametrize("seed", range(5))
async def test_streams_that_cross_at_once_arrive_whole_and_leave_nothing_open(seed):
    chance, ends = random.Random(seed), linked(seed)

    async def talk(connection, data):
        reader, writer = await asyncio.open_connection(sock=connection)
        writer.write(data)
        writer.write_eof()
        await asyncio.sleep(chance.random() / 20)
        heard = await reader.read()
        writer.close()
        return heard

    async def exchange(flow):
        pairs = [socket.socketpair() for _ in ends]
        for end, pair in zip(ends, pairs, strict=True):
            end.join(flow, pair[0])
        said = [chance.randbytes(chance.choice([0, 1, 70_000, 2 * MB])) for _ in ends]
        assert await asyncio.gather(*map(talk, [pair[1] for pair in pairs], said)) == said[::-1]

    await asyncio.gather(*map(exchange, "abcdef"))
    assert [(end.sources, end.sinks) for end in ends] == [({}, {})] * 2


async def test_an_end_that_ignores_the_window_or_sends_a_huge_frame_is_refused():
    ours = Link(lambda _: None, None)
    unread, pipe = os.pipe()
    ours.fill("flow", pipe)
    with pytest.raises(ValueError, match="window"):
        Link(ours.feed, None).send("data", "flow", data=bytes(4 * MB))
    with pytest.raises(ValueError, match="too large"):
        ours.feed(b"\xff" * 8)
    ours.close()
    os.close(unread)
