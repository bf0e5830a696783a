"""Listening on a port."""

import ipaddress
import socket

from scenedex_storage.errors import ScenedexError


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach the address."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def listen(host: str, port: int) -> socket.socket:
    """A listening socket. Port 0 takes any free one."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise ScenedexError(f"cannot listen on {host} port {port}: {reason}; choose another") from None


def free_port(preferred: int = 0) -> int:
    """A free loopback port: the preferred one if it is."""
    try:
        with listen("127.0.0.1", preferred) as held:
            return int(held.getsockname()[1])
    except ScenedexError:
        return free_port()


def web_address(host: str, port: int) -> str:
    """The URL of a server's first page."""
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"
