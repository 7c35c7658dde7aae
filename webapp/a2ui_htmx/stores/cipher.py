"""Encrypts all that is stored. A password can sit anywhere in a model, so nothing is exempt."""

import hmac
import os

from cryptography.hazmat.primitives.ciphers.aead import AESGCMSIV

_NONCE_BYTES = 12


def derive_key(secret_key: str, purpose: str) -> bytes:
    return hmac.digest(secret_key.encode(), purpose.encode(), "sha256")


class Cipher:
    """Encrypts a value for one `owner`, such as a session's id, so that no other can read it."""

    def __init__(self, secret_key: str) -> None:
        self._cipher = AESGCMSIV(derive_key(secret_key, "storage"))

    def encrypt(self, plain: bytes, owner: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, plain, owner.encode())

    def decrypt(self, encrypted: bytes, owner: str) -> bytes:
        nonce, ciphertext = encrypted[:_NONCE_BYTES], encrypted[_NONCE_BYTES:]
        return self._cipher.decrypt(nonce, ciphertext, owner.encode())
