import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindsight_core.text.redaction import Redactor

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "Zx81" + "Qm4TbV7kLp2" * 3
PEM = "-----BEGIN RSA " + f"PRIVATE KEY-----\n{RANDOM}\n{RANDOM}\n-----END RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("around", "secret", "label"),
    [
        ("Use {} for now.", f"sk-proj-{RANDOM}", "api_key"),
        ("密钥{}别外传", f"sk-{RANDOM}", "api_key"),
        ("({})", "AKIA" + "Q7" * 8, "api_key"),
        ("git clone with {}", f"ghp_{RANDOM}", "api_key"),
        ("slack: {}", "xoxb-" + "1234567890-abcdefghij", "api_key"),
        ('{{"api_key": "{}"}}', RANDOM, "api_key"),
        ("export AWS_SECRET_ACCESS_KEY={}", f"{RANDOM}/+a", "api_key"),
        ("My token is {}.", RANDOM, "api_key"),
        ("Authorization: Bearer {}", RANDOM, "token"),
        ("jwt {} ok", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}", "token"),
        ("Key:\n{}\nThanks", PEM, "private_key"),
        ("Cut short: {}", PEM.rpartition("\n")[0], "private_key"),
        ("postgres://admin:{}@db.example.org:5432/app", "s3cr@t!", "password"),
        ("redis://:{}@cache", "plainword", "password"),
        ("My password is {}.", "hunter2", "password"),
        ("the password for the wifi is {}, ok", "Tr0ub4dor&3", "password"),
        ("DB_PASSWORD={}", "swordfish", "password"),
        ('password: "{}"', "correct horse battery", "password"),
        ("我的密码是{}。", "abc12345", "password"),
        ("Card {}, exp 12/29", "4111 1111 1111 1111", "card_number"),
        ("卡号{}。", "5555555555554444", "card_number"),
        ("Amex {}.", "3782-822463-10005", "card_number"),
    ],
)
def test_a_secret_goes_and_the_words_around_it_stay(around, secret, label):
    redactor = Redactor()
    assert redactor.text(around.format(secret)) == around.format(f"[REDACTED:{label}]")
    assert redactor.counts == {label: 1}


@pytest.mark.parametrize(
    "text",
    [
        "My password is too weak, and the token is expired.",
        "The secret is patience; the key: practice.",
        "Order 4111 1111 1111 1112 shipped at 1735105200000.",
        "Commit 3f786850e387550fdab836ed7e6dc881de23001b fixes ERR-4471 in v2.3.1.",
        "id 123e4567-e89b-12d3-a456-426614174000",
        "See https://example.org:8080/a@b and task-management-for-small-teams.",
        "I use sk-learn-compatible-estimators.",
        "password = os.environ['PW']; api_key=${OPENAI_API_KEY}; max_tokens=4096",
        "open ports: 4000 4080 5000 5005",
        "PWD=/home/ida",
        "The password is 12 characters long",
        "my password manager is KeePassXC",
        "I sent the password to ida@example.org",
        "password = models.CharField(max_length=128)",
        '"password": "Enter your password"',
        "boarding pass: LH1234",
        f"public_key: {RANDOM}",
        "Write to ida@example.org or ring +32 470 12 34 56.",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert Redactor().text(text) == text


@pytest.mark.parametrize(
    "around",
    [
        "**Password:** {}",
        "'password' => '{}',",
        'password := "{}"',
        "mysqldump --password {} shop",
        "DB_PASS={}",
        "I changed my password to {}",
        "Passwort: {}",
        "Пароль от почты: {}",
        "curl -u deploy:{} https://example.org",
        "- name: DB_PASSWORD\n  value: {}",
        '{{\\"password\\": \\"{}\\"}}',
        "Password:\n{}",
        'auth=("ida", "{}")',
        "my login is ida@example.org / {}",
        "{} is my password",
        "| user | password |\n|---|---|\n| ida | {} |",
    ],
)
def test_a_password_goes_however_it_is_written(around):
    assert Redactor().text(around.format("Marm0t!river")) == around.format("[REDACTED:password]")


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("SECRET_KEY = '{}'", "django-insecure-7f$k(2@x!9m^q#w)e+r=t5y&u*i8o_p"),
        ('{{"command": "cd app\\n{}"}}', f"ghp_{RANDOM}"),
        ("here is the key:\n\n{}", RANDOM),
        ("the passphrase is {}.", "violet anchor mango thunder"),
        ("the pin for my card is {}", "4821"),
    ],
)
def test_no_part_of_a_secret_is_left(around, secret):
    assert re.sub(r"\[REDACTED:\w+\]", "", Redactor().text(around.format(secret))) == around.format("")


def test_no_barcode_or_order_number_is_taken_for_a_card():
    """One of each ten has a card's check digit."""
    for last in range(10):
        for text in (f"400638133393{last}", f"EAN 400638133393{last}", f"Order 251225123456789{last}"):
            assert Redactor().text(text) == text


@pytest.mark.parametrize(
    ("datum", "label"),
    [
        ("ida.m+x@mail.example.org", "email"),
        ("+32 470 12 34 56", "phone"),
        ("(415) 555-0132", "phone"),
        ("13812345678", "phone"),
        ("020 7946 0958", "phone"),
        ("078-05-1120", "id_number"),
        ("11010519491231002X", "id_number"),
        ("DE89 3704 0044 0532 0130 00", "id_number"),
    ],
)
def test_personal_data_goes_on_request(datum, label):
    rest = "on 2025-03-04 at 10:30, for 1,250,000 euros, from 10.0.0.1"
    assert Redactor(personal_data=True).text(f"It is {datum}, {rest}") == f"It is [REDACTED:{label}], {rest}"


PIECES = st.sampled_from(
    [f"sk-{RANDOM}", "password", "=", " is ", "://", ":", "@", "4111", " ", "-", '"', PEM[:40]]
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(PIECES | st.text(max_size=8), max_size=12), st.sampled_from([1, 1, 400]))
def test_any_text_is_redacted_without_error_and_a_key_that_follows_it_goes(pieces, times):
    redactor, key = Redactor(personal_data=True), "ghp_" + RANDOM[::-1]
    text = "".join(pieces) * times
    assert (redactor.text(text) != text) == bool(redactor.counts)
    assert key not in redactor.text(f"{text}\n {key}")
