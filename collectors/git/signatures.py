"""Checks a commit's SSH signature (OpenSSH's PROTOCOL.sshsig) against the key that it carries.

No program, key list or setting of the repository has a say. Whose key it is, analysis decides.
"""

import hashlib
from base64 import b64decode, b64encode

from ...schemas.git import Signature

_MAGIC = b"SSHSIG"
_ARMOUR = b"-----BEGIN SSH SIGNATURE-----"


def read_signature(armoured: bytes, signed: bytes) -> Signature:
    if not armoured.startswith(_ARMOUR):
        return {"format": "x509" if b"SIGNED MESSAGE" in armoured[:40] else "openpgp"}
    try:
        key = _signing_key(b64decode(armoured.removeprefix(_ARMOUR).partition(b"-----END")[0]), signed)
    except ValueError:
        return {"format": "ssh"}
    return {
        "format": "ssh",
        "fingerprint": "SHA256:" + b64encode(hashlib.sha256(key).digest()).decode().rstrip("="),
    }


def _signing_key(blob: bytes, signed: bytes) -> bytes:
    """Raises ValueError unless the signature is good, and was made for git."""
    if blob[:10] != _MAGIC + b"\0\0\0\1":
        raise ValueError("not version 1 of SSHSIG")
    key, namespace, reserved, digest, signature = _fields(blob[10:])
    if namespace != b"git" or digest not in (b"sha256", b"sha512"):
        raise ValueError("not a signature of a commit")
    parts = (namespace, reserved, digest, hashlib.new(digest.decode(), signed).digest())
    algorithm, value = _fields(signature)
    _verify(key, algorithm, value, _MAGIC + b"".join(len(part).to_bytes(4) + part for part in parts))
    return key


def _verify(key: bytes, algorithm: bytes, signature: bytes, message: bytes) -> None:
    # Slow to import, and most repositories have no SSH signature.
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, utils

    digests = {
        b"256": hashes.SHA256(),
        b"384": hashes.SHA384(),
        b"512": hashes.SHA512(),
        b"521": hashes.SHA512(),
    }
    digest = digests.get(algorithm[-3:])
    try:
        public = serialization.load_ssh_public_key(next(iter(_fields(key)), b"") + b" " + b64encode(key))
        if isinstance(public, ed25519.Ed25519PublicKey):
            public.verify(signature, message)
        elif isinstance(public, rsa.RSAPublicKey) and digest:
            public.verify(signature, message, padding.PKCS1v15(), digest)
        elif isinstance(public, ec.EllipticCurvePublicKey) and digest:
            r, s = map(int.from_bytes, _fields(signature))
            public.verify(utils.encode_dss_signature(r, s), message, ec.ECDSA(digest))
        else:
            raise ValueError("an unknown kind of key")
    except (InvalidSignature, UnsupportedAlgorithm) as error:
        raise ValueError("the signature is not good") from error


def _fields(packed: bytes) -> list[bytes]:
    """RFC 4251 strings, one after another."""
    fields, start = [], 0
    while start < len(packed):
        end = start + 4 + int.from_bytes(packed[start : start + 4])
        if end > len(packed) or len(fields) > 8:
            raise ValueError("a field runs past the end")
        fields.append(packed[start + 4 : end])
        start = end
    return fields
