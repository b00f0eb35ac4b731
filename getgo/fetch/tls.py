"""Which servers the default client will speak TLS with: those that Chromium will."""

import ssl
import sys

from getgo.errors import UsageError

# Python's own choice, and then the suites without forward secrecy or with SHA-1 that Chromium still offers.
_CIPHERS = (
    "@SECLEVEL=2:ECDH+AESGCM:ECDH+CHACHA20:ECDH+AES:DHE+AES:"
    "AES128-GCM-SHA256:AES256-GCM-SHA384:AES128-SHA:AES256-SHA:!aNULL:!eNULL:!aDSS:!AESCCM"
)
_LEGACY_SERVER_CONNECT = 0x4
"""OpenSSL's option for servers older than RFC 5746. `ssl` names it only from Python 3.12."""


def trusting(ca_file: str | None) -> ssl.SSLContext:
    """A context that trusts the system's certificates and those in `ca_file`. Raises `UsageError`."""
    context = ssl.create_default_context()
    if sys.platform == "win32":
        import certifi

        # Windows fetches a root only when a program first asks for it, which Python never does.
        context.load_verify_locations(certifi.where())
    context.set_ciphers(_CIPHERS)
    context.set_alpn_protocols(["http/1.1"])
    context.options |= _LEGACY_SERVER_CONNECT
    # The same on every Python: 3.13 began to refuse the certificates that `openssl req -x509` makes.
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    if ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            raise UsageError(
                f"setting ca_file: {ca_file} is no readable PEM file: {error.strerror}"
            ) from None
    return context
