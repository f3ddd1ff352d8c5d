"""One CA for the whole lab, with a certificate for all servers and one for the administrator."""

import ipaddress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from cryptography.x509.oid import NameOID

from .files import in_lab
from .objects import b64

Key = ec.EllipticCurvePrivateKey
COMMON_NAMES = {"controllers": "system:kube-controller-manager"}


def path(name: str) -> Path:
    return in_lab("pki", name)


def encoded(name: str) -> str:
    return b64(path(name).read_text())


def new_key() -> Key:
    return ec.generate_private_key(ec.SECP256R1())


def private_pem(key: Key) -> str:
    return key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()


def public_pem(key: Key) -> str:
    return key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def subject(name: str, organization: str = "") -> x509.Name:
    parts = [(NameOID.ORGANIZATION_NAME, organization), (NameOID.COMMON_NAME, name)]
    return x509.Name([x509.NameAttribute(oid, value) for oid, value in parts if value])


def alternative_names(address: str, *names: str) -> x509.SubjectAlternativeName:
    return x509.SubjectAlternativeName([*map(x509.DNSName, names), x509.IPAddress(ipaddress.ip_address(address))])


def create() -> None:
    authority, time = new_key(), datetime.now(UTC)
    server = alternative_names("127.0.0.1", "localhost", "quay.io")
    for name, group, key, extension in (
        ("ca", "", authority, x509.BasicConstraints(True, None)),
        ("tls", "", new_key(), server),
        ("admin", "system:masters", new_key(), server),
        ("controllers", "system:masters", new_key(), server),
    ):
        builder = x509.CertificateBuilder(
            subject("ca"), subject(COMMON_NAMES.get(name, name), group), key.public_key(), x509.random_serial_number()
        )
        builder = builder.not_valid_before(time - timedelta(hours=1)).not_valid_after(time + timedelta(days=400))
        builder = builder.add_extension(extension, critical=name == "ca")
        if name == "ca":
            signing = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
            builder = builder.add_extension(signing, critical=True)
        path(f"{name}.key").write_text(private_pem(key))
        path(f"{name}.crt").write_bytes(builder.sign(authority, hashes.SHA256()).public_bytes(Encoding.PEM))
    path("accounts.key").write_text(private_pem(new_key()))


def signing_request(node: str, address: str | None) -> str:
    builder = x509.CertificateSigningRequestBuilder(subject(f"system:node:{node}", "system:nodes"))
    if address:
        builder = builder.add_extension(alternative_names(address, node), critical=False)
    return builder.sign(new_key(), hashes.SHA256()).public_bytes(Encoding.PEM).decode()


def expired_certificate(node: str) -> str:
    """With its key, as a kubelet stores them."""
    key, time, name = new_key(), datetime.now(UTC), subject(f"system:node:{node}", "system:nodes")
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 1, time - timedelta(days=31), time - timedelta(days=1)
    )
    return builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM).decode() + private_pem(key)


def kubeconfig(port: int, name: str, token: str = "", user: str = "admin") -> str:
    admin = {"client-certificate-data": encoded(f"{user}.crt"), "client-key-data": encoded(f"{user}.key")}
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority-data": encoded("ca.crt")}
    return yaml.safe_dump(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "admin",
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": token} if token else admin}],
            "contexts": [{"name": "admin", "context": {"cluster": name, "user": "admin"}}],
        }
    )
