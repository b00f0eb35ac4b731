"""What libpq can ask of TLS and asyncpg cannot: the system's certificates, and channel binding."""

from __future__ import annotations

import asyncio
import hashlib
import hmac
import secrets
import ssl
import struct
import unicodedata
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import closing

from getgo.errors import UsageError
from getgo.fetch.tls import trusting

_SSL_REQUEST, _PROTOCOL = 80877103, 3 << 16
_ASKS_FOR_SASL, _CONTINUES, _ENDS = 10, 11, 12
_MECHANISM = b"SCRAM-SHA-256-PLUS\0"
_HEADER = b"p=tls-server-end-point,,"
_MOST_BYTES, _MOST_ITERATIONS = 2**16, 10**7
_ANY_TIME = 0x200000
"""OpenSSL's flag for not checking a certificate's dates, which `ssl` does not name."""
_HASHES = {
    "sha384": ("06092a864886f70d01010c", "06082a8648ce3d040303"),
    "sha512": ("06092a864886f70d01010d", "06082a8648ce3d040304"),
}
"""By the identifiers of RSA and ECDSA signatures. RFC 5929 hashes a certificate as it was signed."""
_UNBOUND = (
    "channel_binding=require needs a server with TLS that asks for a SCRAM password, "
    "and the host, user and password in the connection string or the environment"
)


async def context_for(
    host: str | None, port: int | None, given: Mapping[str, str], binds_channel: bool
) -> ssl.SSLContext | None:
    """None where the driver's own will do. Raises `UsageError`, and `OSError` if the server is not proven."""
    root = given.get("sslrootcert")
    mode = given.get("sslmode", "verify-full" if root == "system" else "prefer")
    for name in ("sslrootcert", "sslcert", "sslkey"):
        if given.get(name, "system") != "system" and mode.startswith(("require", "verify")):
            _check_readable(name, given[name])
    if root == "system":
        if mode != "verify-full":
            raise UsageError(
                "sslrootcert=system trusts every public authority, so it needs sslmode=verify-full"
            )
        return _with_client_certificate(trusting(None), given)
    if not binds_channel or mode == "verify-full":  # That proves the server already.
        return None
    if mode == "disable" or not (host and "user" in given and "password" in given):
        raise UsageError(_UNBOUND)
    first, pinned = (
        _with_client_certificate(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), given) for _ in range(2)
    )
    first.check_hostname = pinned.check_hostname = False
    if root:
        first.load_verify_locations(root)
    elif mode == "verify-ca":
        raise UsageError("with channel_binding=require, sslmode=verify-ca needs sslrootcert")
    else:
        first.verify_mode = ssl.CERT_NONE
    # A login of our own proves that the certificate is the server's. The driver then accepts no other.
    pinned.load_verify_locations(cadata=await _proven_certificate(host, port or 5432, first, given))
    pinned.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN | _ANY_TIME
    return pinned


def _check_readable(name: str, path: str) -> None:
    try:
        open(path, "rb").close()
    except OSError as error:
        raise UsageError(f"PostgreSQL's {name}: cannot read {path}: {error.strerror}") from None


def _with_client_certificate(context: ssl.SSLContext, given: Mapping[str, str]) -> ssl.SSLContext:
    context.set_alpn_protocols(["postgresql"])
    if "sslcert" in given:
        context.load_cert_chain(given["sslcert"], given.get("sslkey"), given.get("sslpassword", ""))
    return context


async def _proven_certificate(
    host: str, port: int, context: ssl.SSLContext, given: Mapping[str, str]
) -> bytes:
    """Log in with SCRAM-SHA-256-PLUS, which fails unless both ends see the same certificate."""
    reader, writer = await asyncio.open_connection(host, port)

    async def ask(kind: bytes, message: bytes, expected: int) -> bytes:
        writer.write(kind + struct.pack("!i", len(message) + 4) + message)
        kind, size = struct.unpack("!ci", await reader.readexactly(5))
        answer = await reader.readexactly(max(0, min(size - 4, _MOST_BYTES)))
        if kind == b"E":
            why = b"".join(field[1:] for field in answer.split(b"\0") if field.startswith(b"M"))
            raise ConnectionError(why.decode(errors="replace"))
        if kind + answer[:4] != b"R" + struct.pack("!i", expected):
            raise ConnectionError(_UNBOUND)
        return answer[4:]

    with closing(writer):
        try:
            writer.write(struct.pack("!ii", 8, _SSL_REQUEST))
            if await reader.read(_MOST_BYTES) != b"S":
                raise ConnectionError(_UNBOUND)
            await writer.start_tls(context, server_hostname=host)
            certificate: bytes = writer.get_extra_info("ssl_object").getpeercert(binary_form=True)
            names = {"user": "user", "database": "dbname", "options": "options"}
            start = "".join(f"{name}\0{given[ours]}\0" for name, ours in names.items() if ours in given)
            if _MECHANISM not in await ask(
                b"", struct.pack("!i", _PROTOCOL) + f"{start}\0".encode(), _ASKS_FOR_SASL
            ):
                raise ConnectionError(_UNBOUND)
            hello = b"n=,r=" + b64encode(secrets.token_bytes(18))
            opening = _MECHANISM + struct.pack("!i", len(_HEADER + hello)) + _HEADER + hello
            challenge = await ask(b"p", opening, _CONTINUES)
            proof, signature = _scram(given["password"], certificate, hello, challenge)
            if not hmac.compare_digest(await ask(b"p", proof, _ENDS), signature):
                raise ValueError
        except (EOFError, KeyError, ValueError) as error:
            if isinstance(error, OSError):  # A refused certificate is a ValueError too.
                raise
            raise ConnectionError("the server did not prove that it knows the password") from None
        writer.write(b"X" + struct.pack("!i", 4))
    return certificate


def _scram(password: str, certificate: bytes, hello: bytes, challenge: bytes) -> tuple[bytes, bytes]:
    """The client's last message, and the server's that must follow it, by RFC 5802."""
    fields = {each[:1]: each[2:] for each in challenge.split(b",")}
    if not fields[b"r"].startswith(hello.partition(b"r=")[2]) or int(fields[b"i"]) > _MOST_ITERATIONS:
        raise ValueError
    signed_with = (name for name, ids in _HASHES.items() if any(bytes.fromhex(i) in certificate for i in ids))
    channel = hashlib.new(next(signed_with, "sha256"), certificate).digest()
    reply = b"c=%b,r=%b" % (b64encode(_HEADER + channel), fields[b"r"])
    secret = unicodedata.normalize("NFKC", password).encode()
    salted = hashlib.pbkdf2_hmac("sha256", secret, b64decode(fields[b"s"]), int(fields[b"i"]))
    ours, theirs = (hmac.digest(salted, name, "sha256") for name in (b"Client Key", b"Server Key"))
    said = b",".join((hello, challenge, reply))
    mask = hmac.digest(hashlib.sha256(ours).digest(), said, "sha256")
    proof = bytes(a ^ b for a, b in zip(ours, mask, strict=True))
    return reply + b",p=" + b64encode(proof), b"v=" + b64encode(hmac.digest(theirs, said, "sha256"))
