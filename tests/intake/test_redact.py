import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turfwatch.intake.redact import may_hold_secret, redact, redact_value

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6nP9r"
KEY_LINE = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW"
BEGIN, END = "-----BEGIN OPENSSH " + "PRIVATE KEY-----", "-----END OPENSSH " + "PRIVATE KEY-----"

TOKENS = [
    *(prefix + RANDOM for prefix in ("sk-", "sk-ant-api03-", "sk-proj-", "sk_live_", "rk_test_", "whsec_")),
    *(prefix + RANDOM for prefix in ("ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-1234-", "npm_")),
    *(prefix + RANDOM for prefix in ("pypi-Ag", "hf_", "tw_", "AIza", "ya29.", f"SG.{RANDOM}.")),
    "sk-ant-dummy-not-a-real-key-000000",
    "AKIA" + "IOSFODNN7EXAMPLE",
    "ghp_" + "a" * 36,
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
]

# Each holds one secret, between braces.
SECRETS = [
    "git clone https://ada:{s3cret}@example.com/shop.git",
    "psql postgres://app:{p@ss!word}@db:5432/shop",
    "redis://:{hunter2}@cache",
    f"git push https://{{{RANDOM}}}@example.com/shop",
    "curl -H 'Authorization: Bearer {abc.def-123}' example.com",
    'curl -H "authorization: Basic {YWRhOnNlY3JldA==}"',
    "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer {0123456789abcdef}",
    "curl -H 'X-Api-Key: {9f8e7d6c5b4a}' example.com",
    "Cookie: {session=8f14e45fceea; theme=dark}",
    "curl -s -u ada:{swordfish} example.com",
    "mysql -u root -p{swordfish} shop",
    "sshpass -p '{swordfish}' ssh host",
    "docker login -u ada -p {swordfish} registry",
    "PGPASSWORD={swordfish} psql",
    "export DB_PASS='{correct horse battery}'",
    "export AWS_SECRET_ACCESS_KEY={wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY} && make",
    "aws configure set aws_secret_access_key {wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY}",
    "deploy --password {swordfish} --force",
    "deploy --api-key={k9x8c7v6b5} --force",
    "deploy --token {0123456789abcdef0123456789abcdef01234567}",
    'password = "{a;b|c&d}"',
    "password: {hunter2}",
    "Server=db;Password={swordfish};Database=shop",
    "login?user=ada&password={swordfish}&next=home",
    "https://example.com/file?access_token={a1b2c3d4e5f6}&x=1",
    """config["client_secret"] = '{swordfish}'""",
    """curl -d '["accessToken": "{a1b2c3d4e5f6}"]'""",
    r'curl -d "[\"password\": \"{swordfish}\"]"',
    f"https://hooks.slack.com/services/T0001/B0002/{{{RANDOM}}}",
    f"{BEGIN}{{\n{KEY_LINE}\n{KEY_LINE}\nAAAA==\n}}{END}",
    f"{BEGIN}{{\\n{KEY_LINE}\\n{KEY_LINE}\\n}}{END}",
    f"{BEGIN}{{\n{KEY_LINE}}}",
]

ORDINARY = [
    "commit 21c34a0ec56455aeaae15a3caebbee2df6375e6f",
    "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
    "session bc0270e5-823d-49fa-897a-bac55091e6de, call toolu_01AbCdEfGhIjKlMnOpQrStUv",
    "git checkout -b task-1234-Move-the-billing-code-to-Rust",
    "pip install sk-learn-extras-for-people-in-a-hurry",
    "def login(user: str, password: str) -> None:",
    "connect(user=user, password=password)",
    "password = args.password",
    "token = get_token(request)",
    "api_key = os.environ['API_KEY']",
    "if token == other_token2:",
    "max_tokens=4096 token=EOF",
    'export GITHUB_TOKEN=$TOKEN PASSWORD=${DB_PASSWORD} SECRET="$(cat key)"',
    "password: ${{ secrets.PASSWORD }}",
    "The secret: it works. Reset your password: click the link.",
    "Authorization: the operator approved this",
    "Authorization: Bearer $TOKEN",
    "docker login --password-stdin < key.txt",
    "psql --no-password shop",
    "redis://[[username]:[password]]@localhost:6379/0",
    "mysql -u root -p shop",
    "git clone ssh://git@example.com:22/shop.git http://localhost:8000/@ada",
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl",
    f"grep -r '{BEGIN}' .",
    "PWD=/home/dev/shop TOKEN_FILE=/run/token SECRET=/run/secrets/db",
    "fix(auth): bypass=1 in tests; tests_pass=12",
    "fix token: handle utf8mb4 input",
]


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("around", ["{}", "use {} for now", "X='{}'", "first\n{}\nlast", "é İ {}"])
def test_a_token_goes_wherever_it_stands(token, around):
    text = around.format(token)
    assert redact(text) == around.format("[redacted]")
    assert may_hold_secret(orjson.dumps({"text": text}))


@pytest.mark.parametrize("marked", SECRETS)
def test_only_the_secret_goes(marked):
    before, _, rest = marked.partition("{")
    secret, _, after = rest.partition("}")
    clean = redact(before + secret + after)
    assert clean == f"{before}[redacted]{after}"
    assert redact(clean) == clean
    assert may_hold_secret(orjson.dumps({"text": before + secret + after}))


@pytest.mark.parametrize("text", ORDINARY)
def test_hashes_code_and_prose_stay(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "command",
    [
        'PASSWORD="$(git push --force)" make',
        "PASSWORD=x;git push --force",
        """echo "password='"; git push --force; echo "'" """,
        f"echo '{BEGIN}'\ngit push --force\necho '{END}'",
        "echo https://a:b;git push --force;c@d",
    ],
)
def test_a_made_up_secret_cannot_hide_a_command(command):
    assert "git push --force" in redact(command)


def test_values_go_by_their_key_or_flag():
    event = {
        "env": {"DB_PASSWORD": "swordfish", "apiKey": "k9x8c7v6b5"},
        "headers": {"Authorization": "Basic YWRhOnNlY3JldA=="},
        "argv": ["deploy", "--password", "swordfish", "prod"],
        "tokens": 120,
        "token": "ci",
    }
    assert may_hold_secret(orjson.dumps(event))
    assert redact_value(event) == {
        "env": {"DB_PASSWORD": "[redacted]", "apiKey": "[redacted]"},
        "headers": {"Authorization": "[redacted]"},
        "argv": ["deploy", "--password", "[redacted]", "prod"],
        "tokens": 120,
        "token": "ci",
    }


@pytest.mark.parametrize(
    "event",
    [
        {
            "kind": "session",
            "tokens": {"input_tokens": 5},
            "signing_key": "ssh-ed25519 AAAA",
            "goal": "a task-list",
        },
        {
            "kind": "check",
            "outcome": "pass",
            "author": "ada@example.com",
            "url": "https://example.com/pull/1",
        },
        {"kind": "tool_call", "command": "npm test && git add src/auth/token.py src/password.py keys.txt"},
    ],
)
def test_ordinary_events_pass_the_quick_look(event):
    assert not may_hold_secret(orjson.dumps(event))


PIECES = st.sampled_from(
    [
        *TOKENS[::4],
        *(
            "password",
            "TOKEN",
            "--secret",
            "api_key",
            "Authorization",
            "Bearer ",
            "cookie",
            "_pass",
            "sig",
            "--",
        ),
        *(
            "=",
            ": ",
            " ",
            '"',
            "'",
            "\\",
            "\n",
            "\t",
            "]",
            "://",
            "@",
            ":",
            "/",
            "curl",
            " -u ",
            "mysql",
            " -p",
        ),
        *("hunter2", RANDOM, BEGIN, KEY_LINE, "İ", "\u212a", "x"),
    ]
)
TEXTS = st.lists(PIECES, max_size=8).map("".join)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.dictionaries(TEXTS, TEXTS | st.lists(TEXTS, max_size=3), max_size=2))
def test_the_quick_look_misses_nothing(value):
    assert may_hold_secret(orjson.dumps(value)) or redact_value(value) == value
