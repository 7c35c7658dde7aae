"""The signed tokens that stand for an agent and a viewer. Each is good for one session."""

import hashlib
import hmac
import math
import secrets
import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from itsdangerous import BadSignature, Signer

from ..stores.cipher import derive_key

Purpose = Literal["agent", "link", "pass"]
"""A link lets a viewer in. The pass that it yields keeps them in, and goes with every post."""

_NEVER = 0
_LONGEST = 250


@dataclass(frozen=True, slots=True)
class Claim:
    """What a valid token says."""

    expiry: float
    """In seconds since the epoch."""
    origin: str
    """What it was issued for, such as an API key's fingerprint. It may be empty."""


class Tokens:
    def __init__(self, secret_key: str) -> None:
        self._key = derive_key(secret_key, "tokens")
        self._fingerprint_key = derive_key(secret_key, "fingerprints")
        # The same token comes with each message.
        self._claim_of = lru_cache(maxsize=20_000)(self._verify)
        self.key_fingerprint = lru_cache(maxsize=1000)(self.fingerprint)
        """The fingerprint of an API key's hash, which is checked for each batch."""

    def issue(
        self, purpose: Purpose, session_id: str, seconds: int | None = None, origin: str = ""
    ) -> str:
        expiry = _NEVER if seconds is None else int(time.time() * 1000) + seconds * 1000
        # The random part makes each page's token new, so compression reveals nothing of it.
        parts = [purpose, f"{expiry:x}", secrets.token_urlsafe(6), origin]
        return self._signer(purpose, session_id).sign(".".join(filter(None, parts))).decode()

    def read(self, token: str | None, purpose: Purpose, session_id: str) -> Claim | None:
        """What a token says, or None unless it is valid now."""
        if not (token and token.startswith(purpose) and len(token + session_id) < _LONGEST):
            return None
        claim = self._claim_of(token, purpose, session_id)
        return claim if claim and time.time() < claim.expiry else None

    def fingerprint(self, value: bytes) -> str:
        """A keyed hash of a value, to put in a token whose holder must not guess the value."""
        return hmac.digest(self._fingerprint_key, value, "sha256").hex()[:16]

    def _verify(self, token: str, purpose: Purpose, session_id: str) -> Claim | None:
        try:
            text = self._signer(purpose, session_id).unsign(token).decode()
        except BadSignature:
            return None
        _, expiry, _, *origin = text.split(".")
        return Claim(int(expiry, 16) / 1000 or math.inf, ".".join(origin))

    def _signer(self, purpose: Purpose, session_id: str) -> Signer:
        salt = f"{purpose}:{session_id}"
        return Signer(self._key, salt, key_derivation="hmac", digest_method=hashlib.sha256)
