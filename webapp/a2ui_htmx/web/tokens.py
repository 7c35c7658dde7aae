"""The signed tokens that stand for an agent and a viewer. Each is good for one session."""

import hashlib
import secrets
import time
from typing import Literal

from itsdangerous import BadSignature, Signer

from ..stores.sealing import derive_key

Purpose = Literal["agent", "link", "pass"]
"""A link lets a viewer in. The pass that it yields keeps them in, and goes with every post."""

_NEVER = 0


class Tokens:
    def __init__(self, secret_key: str) -> None:
        self._key = derive_key(secret_key, "tokens")

    def issue(self, purpose: Purpose, session_id: str, seconds: int | None = None) -> str:
        expiry = _NEVER if seconds is None else int(time.time() * 1000) + seconds * 1000
        # The random part makes each page's token new, so compression reveals nothing of it.
        claim = f"{purpose}.{expiry:x}.{secrets.token_urlsafe(6)}"
        return self._signer(purpose, session_id).sign(claim).decode()

    def is_valid(self, token: str | None, purpose: Purpose, session_id: str) -> bool:
        try:
            claim = self._signer(purpose, session_id).unsign(token or "")
        except BadSignature:
            return False
        expiry = int(claim.split(b".")[1], 16)
        return expiry == _NEVER or time.time() * 1000 < expiry

    def _signer(self, purpose: Purpose, session_id: str) -> Signer:
        salt = f"{purpose}:{session_id}"
        return Signer(self._key, salt, key_derivation="hmac", digest_method=hashlib.sha256)
