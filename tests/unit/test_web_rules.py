"""Which addresses a fetch or the proxy may reach, against servers on loopback."""

import asyncio
import socket
import struct
from contextlib import nullcontext
from ipaddress import ip_address

import pytest

import envkernel
from envkernel.web import pages
from envkernel.web.proxy import Proxy
from envkernel.web.rule import Host, OffLimits, Rule, is_public


@pytest.mark.parametrize(
    "text",
    [
        *("127.0.0.1", "127.9.9.9", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1"),
        *("169.254.0.7", "100.64.0.1", "224.0.0.1", "255.255.255.255", "192.0.0.9"),
        *("::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff0e::1", "::ffff:10.0.0.1", "::10.0.0.1"),
        *("64:ff9b::7f00:1", "2002:7f00:1::", "2001::1"),
    ],
)
def test_an_address_that_is_not_public_is_admitted_only_by_its_own_name(text):
    address = ip_address(text)
    assert not Rule.of(["example.org", "*.org"], web=True).admits(address, 80)
    named = Rule.of([f"[{text}]:80"])
    assert (named.admits(address, 80), named.admits(address, 81)) == (True, False)


def test_public_addresses_and_named_hosts():
    assert all(map(is_public, map(ip_address, ["1.2.3.4", "2600::1", "::ffff:1.2.3.4"])))
    rule = Rule.of(["Example.ORG.", "*.example.com:443", "bücher.example"])
    assert all(
        rule.names(name, 443) for name in ("example.org", "a.b.example.com", "BÜCHER.example")
    )
    for name in ("a.example.org", "example.com", "badexample.com", "example.org.evil.net"):
        assert not rule.names(name, 443)
    assert not rule.names("a.example.com", 80)


@pytest.mark.parametrize("text", ["", "*", "http://x.org", "x.org/a", "x:0", "10.0.0.0/8", "1.2.3"])
def test_a_bad_host_is_named(text):
    with pytest.raises(envkernel.BadInput, match="is not a host"):
        Host.parse(text)


@pytest.mark.anyio
@pytest.mark.parametrize("name", ["127.0.0.1", "localhost", "2130706433", "0x7f.1"])
async def test_no_redirect_or_name_leads_to_an_address_that_was_not_named(site, other, name):
    site.pages["/"] = 302, {"Location": f"http://{name}:{other.server_port}/"}, b""
    with pytest.raises(OffLimits, match="loopback, private or link-local"):
        await pages.fetch(pages.checked_url(site.url), Rule.of([site.host], web=True))
    assert (site.asked, other.asked) == (["/"], [])


@pytest.mark.anyio
async def test_a_client_that_dies_frees_its_place_at_the_proxy(site):
    proxy = Proxy(Rule.of([site.host]), lambda _: nullcontext())
    async with await asyncio.start_server(proxy._handle, "127.0.0.1", 0) as server:
        for _ in range(70):
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            writer.write(f"CONNECT {site.host} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
            assert b" 200 " in await reader.readline()
            reset = struct.pack("ii", 1, 0)
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, reset)
            writer.transport.abort()
        await proxy.close()


@pytest.mark.anyio
async def test_pages_that_cannot_be_had_get_a_reason(site, monkeypatch):
    monkeypatch.setattr(pages, "LARGEST", 1024)
    site.add("/big", "x" * 2000)
    site.pages |= {f"/{n}": (302, {"Location": to}, b"") for n, to in enumerate(["/0", "file:///"])}
    reasons = {"big": "larger than", "none": "answers 404", "0": "more than 10", "1": "not an http"}
    for path, words in reasons.items():
        with pytest.raises(envkernel.LabError, match=words):
            await pages.fetch(pages.checked_url(f"{site.url}/{path}"), Rule.of([site.host]))
