"""A server's address and the credentials for it: from arguments, or else from the environment."""

import os
from pathlib import Path
from typing import TypeAlias

import grpc

from linalgd._errors import bad_value

PathLike: TypeAlias = str | os.PathLike[str]

_DEFAULT_ADDRESS = "127.0.0.1:50051"
_CHANNEL_OPTIONS = (
    # Channels with equal arguments would otherwise share one connection.
    ("grpc.use_local_subchannel_pool", 1),
    # `http_proxy` would capture loopback connections too.
    ("grpc.enable_http_proxy", 0),
    # Our own retries know what may be repeated, and keep no second copy of an upload.
    ("grpc.enable_retries", 0),
    # The server permits twice this rate.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    # How long a silent peer is waited for. Recent gRPC reads the second and older gRPC the first.
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
)


def _setting(given: PathLike | None, variable: str) -> str:
    return os.fspath(given or os.environ.get(variable, ""))


def _read_pem(given: PathLike | None, variable: str) -> bytes | None:
    path = _setting(given, variable)
    if not path:
        return None
    try:
        text = Path(path).read_bytes()
    except OSError as error:
        raise bad_value(f"cannot read {path}: {error.strerror}") from None
    if b"-----BEGIN " not in text:
        raise bad_value(f"{path} is not in PEM")
    return text


def _environment_wants_tls() -> bool:
    wanted = os.environ.get("LINALGD_TLS") or "0"
    if wanted.lower() in ("1", "true", "t", "yes", "y"):
        return True
    if wanted.lower() in ("0", "false", "f", "no", "n"):
        return False
    raise bad_value(f"LINALGD_TLS must be 1 or 0, not '{wanted}'")


class Endpoint:
    def __init__(
        self,
        address: str | None,
        *,
        token: str | None = None,
        tls: bool = False,
        tls_ca: PathLike | None = None,
        tls_cert: PathLike | None = None,
        tls_key: PathLike | None = None,
    ) -> None:
        self.address = _setting(address, "LINALGD_ADDRESS") or _DEFAULT_ADDRESS
        self.is_unix = self.address.startswith("unix:")
        token = _setting(token, "LINALGD_TOKEN").strip()
        if not all("!" <= character <= "~" for character in token):
            raise bad_value("a token is printable ASCII without spaces")
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()

        self._credentials = None
        # A Unix socket has no name that a certificate could vouch for, and needs none.
        if self.is_unix:
            return
        authority = _read_pem(tls_ca, "LINALGD_TLS_CA")
        certificate = _read_pem(tls_cert, "LINALGD_TLS_CERT")
        key = _read_pem(tls_key, "LINALGD_TLS_KEY")
        if (certificate is None) != (key is None):
            raise bad_value("a client's certificate and its key must come together")
        if tls or _environment_wants_tls() or authority or certificate:
            self._credentials = grpc.ssl_channel_credentials(authority, key, certificate)

    @property
    def uses_tls(self) -> bool:
        return self._credentials is not None

    def __str__(self) -> str:
        return f"{self.address} {'with' if self.uses_tls else 'without'} TLS"

    def open_channel(self) -> grpc.Channel:
        """A channel with a connection of its own."""
        if self._credentials:
            return grpc.secure_channel(self.address, self._credentials, _CHANNEL_OPTIONS)
        return grpc.insecure_channel(self.address, _CHANNEL_OPTIONS)

    def open_aio_channel(self) -> grpc.aio.Channel:
        """The same for asyncio. Its calls wait for a restarting server, so it looks more often."""
        options = tuple((dict(_CHANNEL_OPTIONS) | {"grpc.max_reconnect_backoff_ms": 200}).items())
        if self._credentials:
            return grpc.aio.secure_channel(self.address, self._credentials, options)
        return grpc.aio.insecure_channel(self.address, options)
