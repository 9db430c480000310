import pytest

from core.errors import Refusal
from project import environment


@pytest.mark.parametrize(
    ("key", "secret", "message"),
    [
        ("sk_test_1", "", "STRIPE_WEBHOOK_SECRET is not set"),
        ("", "whsec_1", "STRIPE_SECRET_KEY is not set"),
        ("pk_test_1", "whsec_1", "STRIPE_SECRET_KEY must be a key that starts with sk_"),
        ("sk_test_1", "we_1", "STRIPE_WEBHOOK_SECRET must be"),
    ],
)
def test_half_a_configuration_is_explained(key, secret, message, monkeypatch):
    monkeypatch.setenv("STRIPE_SECRET_KEY", key)
    monkeypatch.setenv("STRIPE_WEBHOOK_SECRET", secret)
    with pytest.raises(Refusal, match=message):
        environment.stripe_secrets()


def test_the_key_never_leaves_the_machine_unencrypted():
    assert environment.stripe_address("http://127.0.0.1:9000/") == "http://127.0.0.1:9000"
    with pytest.raises(ValueError, match="example"):
        environment.stripe_address("http://stripe.example")
