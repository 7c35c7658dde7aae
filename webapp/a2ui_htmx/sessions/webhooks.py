"""Asks tenants' webhooks about actions, each tenant on connections of its own."""

import asyncio
import hmac
import time
from ssl import SSLContext
from typing import TYPE_CHECKING

import msgspec

from ..http_client import no_cookies
from ..tenants.settings import Webhook

if TYPE_CHECKING:
    import httpx2

_CALLS_PER_TENANT = 50
_LARGEST_ANSWER = 64 * 1024


class Webhooks:
    def __init__(self) -> None:
        self._clients: dict[str, tuple[httpx2.AsyncClient, asyncio.Semaphore]] = {}
        self._tls: SSLContext | None = None

    async def allows(self, tenant: str, webhook: Webhook, request: object) -> bool:
        body = msgspec.json.encode(request)
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if webhook.secret:
            now = int(time.time())
            digest = hmac.digest(webhook.secret.encode(), b"%d.%b" % (now, body), "sha256")
            headers["A2UI-Signature"] = f"t={now},v1={digest.hex()}"
        (http, calls), url, text = self._client_of(tenant), str(webhook.url), b""
        # Calls wait here, since the client's own queue costs the square of its length.
        async with calls, http.stream("POST", url, content=body, headers=headers) as answer:
            async for chunk in answer.aiter_bytes():
                if len(text := text + chunk) > _LARGEST_ANSWER:
                    raise ValueError("the answer is too large")
        if answer.status_code == 403:
            return False
        answer.raise_for_status()
        return msgspec.json.decode(text)["allow"] is True

    async def aclose(self) -> None:
        for http, _ in self._clients.values():
            await http.aclose()

    def _client_of(self, tenant: str) -> "tuple[httpx2.AsyncClient, asyncio.Semaphore]":
        import httpx2  # It takes long to import, and most servers call no webhook.

        if tenant not in self._clients:
            self._tls = self._tls or httpx2.create_ssl_context()
            http = httpx2.AsyncClient(timeout=None, cookies=no_cookies(), verify=self._tls)
            self._clients[tenant] = (http, asyncio.Semaphore(_CALLS_PER_TENANT))
        return self._clients[tenant]
