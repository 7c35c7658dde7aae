"""The signed tokens that stand for an agent and a viewer. Each is good for one session."""

import hashlib
import secrets
import time
from functools import lru_cache
from typing import Literal

from itsdangerous import BadSignature, Signer

from ..stores.sealing import derive_key

Purpose = Literal["agent", "link", "pass"]
"""A link lets a viewer in. The pass that it yields keeps them in, and goes with every post."""

_NEVER = 0
_LONGEST = 200


class Tokens:
    def __init__(self, secret_key: str) -> None:
        self._key = derive_key(secret_key, "tokens")
        # The same token comes with each message, and is checked again for each patch.
        self._expiry_of = lru_cache(maxsize=20_000)(self._verify)

    def issue(self, purpose: Purpose, session_id: str, seconds: int | None = None) -> str:
        expiry = _NEVER if seconds is None else int(time.time() * 1000) + seconds * 1000
        # The random part makes each page's token new, so compression reveals nothing of it.
        claim = f"{purpose}.{expiry:x}.{secrets.token_urlsafe(6)}"
        return self._signer(purpose, session_id).sign(claim).decode()

    def is_valid(self, token: str | None, purpose: Purpose, session_id: str) -> bool:
        if not (token and token.startswith(purpose) and len(token + session_id) < _LONGEST):
            return False
        expiry = self._expiry_of(token, purpose, session_id)
        return expiry is not None and (expiry == _NEVER or time.time() * 1000 < expiry)

    def _verify(self, token: str, purpose: Purpose, session_id: str) -> int | None:
        try:
            return int(self._signer(purpose, session_id).unsign(token).split(b".")[1], 16)
        except BadSignature:
            return None

    def _signer(self, purpose: Purpose, session_id: str) -> Signer:
        salt = f"{purpose}:{session_id}"
        return Signer(self._key, salt, key_derivation="hmac", digest_method=hashlib.sha256)
