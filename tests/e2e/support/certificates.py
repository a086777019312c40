"""A private certificate authority."""

import subprocess
from pathlib import Path
from typing import NamedTuple

NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")


class Identity(NamedTuple):
    certificate: Path
    key: Path
    authority: Path

    def server_flags(self, port: int) -> list[str]:
        """Has a Redis speak only TLS on that port, also to its peers."""
        return [
            "--port", "0", "--tls-port", str(port), "--tls-auth-clients", "optional",
            "--tls-cert-file", str(self.certificate), "--tls-key-file", str(self.key),
            "--tls-ca-cert-file", str(self.authority),
            "--tls-replication", "yes", "--tls-cluster", "yes",
        ]


class Authority:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.certificate, self._key = self._make("authority")

    def issue(self, names: str = "IP:127.0.0.1,DNS:localhost") -> Identity:
        """A certificate for a server or a client."""
        certificate, key = self._make(
            f"issued-{len(list(self._folder.iterdir()))}",
            "-CA", self.certificate, "-CAkey", self._key,
            "-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE",
        )
        return Identity(certificate, key, self.certificate)

    def self_signed(self) -> Identity:
        """A certificate that only it vouches for, with 127.0.0.1 as its common name alone."""
        certificate, key = self._make("127.0.0.1")
        return Identity(certificate, key, certificate)

    def _make(self, name: str, *options: object) -> tuple[Path, Path]:
        certificate, key = self._folder / f"{name}.crt", self._folder / f"{name}.key"
        subprocess.run(
            ["openssl", "req", "-x509", *NEW_KEY, "-subj", f"/CN={name}", "-days", "2",
             "-out", certificate, "-keyout", key, *map(str, options)],
            check=True, capture_output=True,
        )
        return certificate, key
