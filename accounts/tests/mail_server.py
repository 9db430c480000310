"""A real SMTP server on loopback, with a certificate that the test's process trusts."""

import asyncio
import socket
import ssl
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from project import environment


class Inbox:
    """Refuses any recipient called nobody, and stops answering at one called slow."""

    def __init__(self):
        self.mails, self.peers, self.logins, self.encrypted = [], set(), [], []

    def authenticate(self, server, session, envelope, mechanism, given):
        self.logins.append((given.login.decode(), given.password.decode()))
        return AuthResult(success=given.password != b"wrong", handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        self.peers.add(session.peer)
        if address.startswith("nobody"):
            return "550 No such mailbox"
        if address.startswith("slow"):
            await asyncio.Event().wait()
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        self.encrypted.append(server.transport.get_extra_info("ssl_object") is not None)
        return "250 OK"


def write_certificate(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    day = timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(certificate.public_bytes(pem) + private)


@pytest.fixture
def set_email_url(settings):
    def apply(url):
        for name, value in environment.mail_server(url).items():
            setattr(settings, name, value)

    return apply


@pytest.fixture
def mail_server(set_email_url, tmp_path, monkeypatch):
    """mail_server("smtp+tls://localhost", tls="starttls") starts one, and sets EMAIL_URL to it."""
    write_certificate(pem := tmp_path / "localhost.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(pem)

    def start(url="smtp://localhost", tls=None):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        inbox = Inbox()
        server = Controller(
            inbox,
            "127.0.0.1",
            port,
            ready_timeout=30,
            ssl_context=context if tls == "implicit" else None,
            tls_context=context if tls == "starttls" else None,
            authenticator=inbox.authenticate,
            auth_require_tls=False,
        )
        server.start()
        running.callback(server.stop)
        set_email_url(f"{url}:{port}")
        return inbox

    with ExitStack() as running:
        yield start


@pytest.fixture
def silent_server(set_email_url, settings):
    """Takes connections and never answers. Call it to count those made since the last call."""
    settings.EMAIL_TIMEOUT = 0.2
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.setblocking(False)
        set_email_url(f"smtp://127.0.0.1:{listening.getsockname()[1]}")

        def connections():
            try:
                listening.accept()[0].close()
            except BlockingIOError:
                return 0
            return 1 + connections()

        yield connections
