"""A site's own certificate authority, and a certificate for each node."""

import datetime
import os
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from trundle.hal.errors import BadInput
from trundle.tools.config import certificate_files
from trundle.tools.files import naming

# A small computer without a clock battery boots in the past, and a robot must not stop on a birthday.
FROM, UNTIL = (datetime.datetime(year, 1, 1, tzinfo=datetime.UTC) for year in (1970, 2100))
_SITE = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "Trundle site")])


def certify(folder: Path, names: list[str]) -> list[Path]:
    """Make what is missing, and return those files. Nothing is ever replaced."""
    made: list[Path] = []
    authority_path = certificate_files(folder, "")[0]
    authority_key_path = authority_path.with_suffix(".key")
    with naming(folder):
        folder.mkdir(mode=0o700, exist_ok=True)
        if not authority_path.exists():
            key = ec.generate_private_key(ec.SECP256R1())
            builder = _builder(_SITE, key).add_extension(
                x509.BasicConstraints(ca=True, path_length=0), critical=True
            )
            made += _write(authority_path, builder.sign(key, hashes.SHA256()), authority_key_path, key)
    with naming(authority_key_path):
        authority_key = _read_key(authority_key_path)
    for name in names:
        _, certificate_path, key_path = certificate_files(folder, name)
        if not certificate_path.exists():
            key = ec.generate_private_key(ec.SECP256R1())
            uses = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
            builder = _builder(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)]), key).add_extension(
                uses, critical=False
            )
            with naming(key_path):
                made += _write(certificate_path, builder.sign(authority_key, hashes.SHA256()), key_path, key)
    return made


def _builder(subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    return x509.CertificateBuilder(_SITE, subject, key.public_key(), x509.random_serial_number(), FROM, UNTIL)


def _read_key(path: Path) -> ec.EllipticCurvePrivateKey:
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise BadInput(
            "is not the key of a site's authority. Use the folder in which the site was first certified"
        )
    return key


def _write(
    path: Path, certificate: x509.Certificate, key_path: Path, key: ec.EllipticCurvePrivateKey
) -> list[Path]:
    pem = serialization.Encoding.PEM
    with open(key_path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    path.write_bytes(certificate.public_bytes(pem))
    return [path, key_path]
