"""Connections to an API server: TLS, proxies and the headers that say who we are."""

import ipaddress
import ssl
import threading
import urllib.request
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from urllib3.contrib.socks import SOCKSProxyManager

from conformance.errors import ClusterError
from conformance.kube.credentials import Credential, Credentials, Pem, read_pem
from conformance.kube.private_key import load_client_certificate

# Each watch keeps a connection to itself.
_POOL_SIZE = 32
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")


def proxy_from_environment(url: str) -> str | None:
    """By Go's rules: NO_PROXY may hold address ranges, and the loopback is never behind a proxy."""
    proxies, target = urllib.request.getproxies_environment(), urlsplit(url)
    host = target.hostname or ""
    exempt = ["localhost", "127.0.0.0/8", "::1", *map(str.strip, proxies.get("no", "").split(","))]
    proxy = proxies.get(target.scheme)
    if not proxy or any(_covers(entry.lower(), host, target.port) for entry in exempt if entry):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, host: str, port: int | None) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    suffix = entry.removeprefix("*") if entry.startswith(("*", ".")) else f".{entry}"
    return any(name == entry or name.endswith(suffix) for name in (host, f"{host}:{port or 443}"))


@dataclass(frozen=True)
class Route:
    """How a server is reached and recognised."""

    # None trusts the system's authorities.
    authority: Pem | None = None
    verify: bool = True
    server_name: str | None = None
    proxy: str | None = field(default=None, repr=False)

    def open_pool(self, certificate: bytes = b"") -> urllib3.PoolManager:
        options: dict[str, Any] = {
            "maxsize": _POOL_SIZE,
            "ssl_context": self._tls(certificate),
            "server_hostname": self.server_name,
        }
        if not self.proxy:
            return urllib3.PoolManager(**options)
        try:
            proxy = urllib3.util.parse_url(self.proxy)
        except ValueError:
            proxy = urllib3.util.Url()
        if proxy.scheme not in _PROXY_SCHEMES or not proxy.host:
            # The address is not repeated, since it may hold a password.
            raise ClusterError(
                "Cannot use the proxy that the kubeconfig's proxy-url or HTTPS_PROXY names."
                " Write it as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT."
            )
        user, _, password = map(unquote, (proxy.auth or "").partition(":"))
        address = proxy._replace(auth=None)
        if proxy.scheme.startswith("socks"):
            # As in Go, the proxy resolves the name: behind a bastion, only it can.
            url = address._replace(scheme="socks5h").url
            return SOCKSProxyManager(url, user or None, password or None, **options)
        if proxy.scheme == "https":
            options["proxy_ssl_context"] = self._tls(b"")
            options["proxy_ssl_context"].load_default_certs()
        login = urllib3.make_headers(proxy_basic_auth=f"{user}:{password}" if user else None)
        return urllib3.ProxyManager(address.url, proxy_headers=login, **options)

    def _tls(self, certificate: bytes) -> ssl.SSLContext:
        context = urllib3.util.create_urllib3_context(
            cert_reqs=ssl.CERT_REQUIRED if self.verify else ssl.CERT_NONE
        )
        # As in Go, any certificate in the kubeconfig is an anchor, and none needs key identifiers. Those of
        # older EKS and GKE clusters have none, which Python refuses from 3.13.
        context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        try:
            if self.authority:
                context.load_verify_locations(cadata=read_pem(self.authority).decode("ascii", "ignore"))
            else:
                context.load_default_certs()
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"Cannot use the cluster's certificate authority: {error}. Fetch the kubeconfig again."
            ) from None
        if certificate:
            try:
                load_client_certificate(context, certificate)
            except OSError as error:
                raise ClusterError(
                    f"Cannot use the client certificate and its key: {error}. Log in again."
                ) from None
        return context


@dataclass
class Connection:
    server: str
    namespace: str
    route: Route
    credentials: Credentials
    # None without a kubeconfig.
    context: str | None = None
    # Headers, of which some repeat.
    impersonation: tuple[tuple[str, str], ...] = ()
    compression: bool = False

    def __post_init__(self) -> None:
        self._lock = threading.Lock()
        self._certificate = self.credentials.current().certificate
        self.pool = self.route.open_pool(self._certificate)

    def pool_for(self, credential: Credential) -> urllib3.PoolManager:
        """A connection shows its certificate once, so a new certificate needs new connections."""
        with self._lock:
            if credential.certificate != self._certificate:
                old, self.pool = self.pool, self.route.open_pool(credential.certificate)
                self._certificate = credential.certificate
                old.clear()
            return self.pool

    def headers_for(self, credential: Credential) -> urllib3.HTTPHeaderDict:
        headers = urllib3.HTTPHeaderDict({"Accept-Encoding": "gzip" if self.compression else "identity"})
        for name, value in (("Authorization", credential.authorization), *self.impersonation):
            if not value.isprintable():
                raise ClusterError(
                    f"The value for {name} holds a line break or the like. Fix the kubeconfig."
                )
            if value:
                # http.client sends Latin-1, and the server reads UTF-8.
                headers.add(name, value.encode().decode("latin-1"))
        return headers
