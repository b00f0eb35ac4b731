"""Host names and the kinds of IP address."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

# Mapped, NAT64 and the old compatible form: each ends in the IPv4 address that it reaches.
_CARRIERS = [IPv6Network("::ffff:0:0/96"), IPv6Network("64:ff9b::/96"), IPv6Network("::/96")]
_LOCAL_NAT64 = IPv6Network("64:ff9b:1::/48")


def name_of(host: str) -> str:
    """The host of a normalised URL without its port, or the brackets of an IPv6 address."""
    return host[1 : host.index("]")] if host[0] == "[" else host.partition(":")[0]


@lru_cache(maxsize=1024)
def address_of(name: str) -> IPv4Address | IPv6Address | None:
    """The address that `name` spells out, if it is one."""
    try:
        return ip_address(name)
    except ValueError:
        return None


@lru_cache(maxsize=1024)
def is_loopback(name: str) -> bool:
    """`name` means this machine, without a look-up."""
    address = address_of(name)
    return address.is_loopback if address else f".{name}".removesuffix(".").endswith(".localhost")


@lru_cache(maxsize=1024)
def is_private(name: str) -> bool:
    """`name` is localhost, or an address that is not on the public internet."""
    address = address_of(name)
    if address is None:
        return is_loopback(name)
    if isinstance(address, IPv6Address):
        if address.is_site_local or address in _LOCAL_NAT64:
            return True
        if any(address in carrier for carrier in _CARRIERS):
            address = IPv4Address(address.packed[-4:])
        else:
            address = address.sixtofour or address
    return not address.is_global or address.is_multicast
