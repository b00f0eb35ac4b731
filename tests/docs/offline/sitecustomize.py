"""Loaded by every Python that a page of the manual starts: each host name leads to the stand-in sites."""

import json
import os
import socket

from aiohttp.resolver import ThreadedResolver

from getgo.fetch.guard import Guard

PORTS = json.loads(os.environ["STAND_IN_PORTS"])
look_up = socket.getaddrinfo


def refuse(host):
    raise socket.gaierror(socket.EAI_NONAME, f"{host} has no stand-in")


async def resolve(self, host, port=0, family=socket.AF_INET):
    # Port 0 is the guard asking what kind of address a host has.
    port = port and (PORTS.get(str(port)) or refuse(f"{host}:{port}"))
    address = {"host": "127.0.0.1", "port": port, "family": socket.AF_INET}
    return [{"hostname": host, **address, "proto": 0, "flags": 0}]


async def check(self, host):
    """curl asks this, and would then connect to the URL's own port."""
    refuse(host)


def getaddrinfo(host, *rest, **options):
    return look_up(host, *rest, **options) if host == "127.0.0.1" else refuse(host)


ThreadedResolver.resolve, Guard.check, socket.getaddrinfo = resolve, check, getaddrinfo
