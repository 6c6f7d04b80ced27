"""Fake secrets are put together at run time, so that no scanner trips on this file."""

import json
import random
import string
import sys
import uuid

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hardwon.masking import mask, mask_value
from hardwon.masking.by_shape import TOKENS
from support.world import PLUGIN

pytestmark = pytest.mark.no_model

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
URLSAFE = ALNUM + "_-"
CAPITALS = string.ascii_uppercase + "234567"


def noise(length, alphabet=ALNUM, seed=0):
    return "".join(random.Random(f"{seed}{length}").choices(alphabet, k=length))


def real_shapes(seed=0):
    """Tokens as their issuers write them, spelled apart from the table under test."""

    def n(length, alphabet=ALNUM):
        return noise(length, alphabet, seed)

    return {
        "1password": "ops_eyJ" + n(260),
        "age": "AGE-SECRET-KEY-1" + n(58, CAPITALS),
        "alibaba": "LTAI" + n(20),
        "anthropic": "sk-ant-api03-" + n(93, URLSAFE) + "AA",
        "artifactory": "AKCp" + n(69),
        "atlassian": "ATATT3" + n(186, URLSAFE),
        "aws": "AKIA" + n(16, CAPITALS),
        "bedrock": "ABSK" + n(18) + n(110, ALNUM + "+/"),
        "brevo": f"xkeysib-{n(64, HEX)}-{n(16)}",
        "databricks": "dapi" + n(32, HEX),
        "digitalocean": "dop_v1_" + n(64, HEX),
        "docker": "dckr_pat_" + n(27, URLSAFE),
        "doppler": "dp.pt." + n(43),
        "github": "ghp_" + n(36),
        "gitlab": "glpat-" + n(20, URLSAFE),
        "google": "AIza" + n(35, URLSAFE),
        "grafana": f"glsa_{n(32)}_{n(8, HEX)}",
        "groq": "gsk_" + n(52),
        "heroku": "HRKU-AA" + n(58, URLSAFE),
        "huggingface": "hf_" + n(34, string.ascii_letters),
        "jwt": f"eyJ{n(33)}.eyJ{n(60)}.{n(43, URLSAFE)}",
        "linear": "lin_api_" + n(40),
        "newrelic": "NRAK-" + n(27, CAPITALS),
        "notion": "ntn_" + n(11, string.digits) + n(35),
        "npm": "npm_" + n(36),
        "openai": "sk-proj-" + n(156, URLSAFE),
        "openrouter": "sk-or-v1-" + n(64, HEX),
        "openshift": "sha256~" + n(43, URLSAFE),
        "perplexity": "pplx-" + n(48),
        "planetscale": "pscale_tkn_" + n(43, URLSAFE),
        "postman": f"PMAK-{n(24, HEX)}-{n(34, HEX)}",
        "pulumi": "pul-" + n(40, HEX),
        "pypi": "pypi-AgE" + n(150, URLSAFE),
        "rubygems": "rubygems_" + n(48, HEX),
        "sendgrid": f"SG.{n(22, URLSAFE)}.{n(43, URLSAFE)}",
        "sentry": "sntryu_" + n(64, HEX),
        "shopify": "shpat_" + n(32, HEX),
        "slack": f"xoxb-{n(12, string.digits)}-{n(13, string.digits)}-{n(24)}",
        "square": "sq0atp-" + n(22, URLSAFE),
        "stripe": "sk_live_" + n(24),
        "telegram": ":AA" + n(33, URLSAFE),
        "terraform": "atlasv1." + n(67),
        "twilio": "SK" + n(32, HEX),
        "vault": "hvs." + n(95, URLSAFE),
    }


def test_every_kind_has_a_sample():
    assert set(real_shapes()) == {kind for kind, *_ in TOKENS}
    assert len(real_shapes()) >= 25


@given(
    st.integers(),
    st.sampled_from(["", "é İ ", "x=", '"', "a\\n", "q%20", "\x1b[1;32m", "MY_", "\ud800", "a/"]),
    st.sampled_from(["", "\n", '"', " 日本", ", and", ". Then", "\\n"]),
)
@example(52, "", "")  # One of its tokens has no digit.
def test_a_token_is_masked_wherever_it_stands_and_nothing_else_is(seed, before, after):
    for kind, token in real_shapes(seed).items():
        assert mask(before + token + after) == f"{before}[masked:{kind}]{after}"


WORD, ISSUED = "sword" + "fish", noise(32)


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("DB_PASSWORD=@@\nDEBUG=1", WORD),
        ("DB_PASSWORD=@@\r\nDEBUG=1", "p@ss#w0rd!&x"),
        ("export PGPASSWORD='@@'", "two words é"),
        ("SMTP_PASS=@@ ./send", WORD),
        ("AWS_SECRET_ACCESS_KEY=@@", "/" + noise(39, ALNUM + "+/")),
        ("aws_secret_access_key = @@", noise(40)),
        ("MAILER_KEY=@@", noise(32, HEX)),
        ("SECRET_KEY_BASE=@@", noise(128, HEX)),
        ("SECRET_KEY = '@@'", "django-x(9$!k^2)_z+q"),
        ("HEROKU_API_KEY=@@", str(uuid.UUID(noise(32, HEX)))),
        ('{"user": "a", "password": "@@", "port": 1}', 'a\\"b' + WORD),
        ('{\\"clientSecret\\":\\"@@\\"}', ISSUED),
        ('{"auth": "@@"}', ISSUED + "=="),
        ("db:\n  password: @@\n  port: 1", WORD),
        ("    12\t  password: @@\n", WORD),
        ("  POSTGRES_PASSWORD: @@", WORD + "2"),
        ("spring.datasource.password=@@", WORD),
        ('password: str = "@@"', WORD),
        ('config["api_key"] = "@@"', ISSUED),
        ("'password' => '@@',", WORD),
        ("<password>@@</password>", WORD + "2"),
        ("login --password @@ --verbose", WORD),
        ("login --api-token=@@ --verbose", ISSUED),
        ("//registry.example/:_authToken=@@", ISSUED),
        ("Server=db;Password=@@;Port=1", WORD + "2"),
        ("https://example.test/?access_token=@@&page=2", ISSUED),
        ("postgres://app:@@@db:5432/app", WORD),
        ("redis://:@@@db", "p@ss" + WORD),
        ("amqp://app:@@@db/queue", "ab/cd" + WORD),
        ("https://@@@example.test/repo.git", noise(40, HEX)),
        ("https://hooks.slack.com/@@", f"services/T{noise(8, CAPITALS)}/B1/{noise(24)}"),
        ('curl -H "Authorization: Bearer @@" example.test', ISSUED),
        ("authorization: Basic @@", "dXNlcjpw" + "YXNz"),
        ('{"Authorization": "token @@"}', noise(40, HEX)),
        ("X-Api-Key: @@", noise(32, HEX)),
        ("sent Bearer @@ to it", ISSUED),
        ("Cookie: @@\nHost: a", f"theme=dark; sid={ISSUED}"),
        ("curl -s -u admin:@@ example.test", WORD),
        ("mysql -u root -p@@ app", WORD),
        ("TOKEN=@@ next", noise(5000)),
    ],
    ids=lambda value: value[:30],
)
def test_a_secret_is_known_by_its_place(template, secret):
    before, _, after = template.partition("@@")
    masked = mask(before + secret + after)
    kinds = ("password", "token", "credential", "cookie", "webhook")
    assert masked in [f"{before}[masked:{kind}]{after}" for kind in kinds]


KEY_LINES = [*(noise(64, ALNUM + "+/", seed) for seed in range(12)), noise(14) + "=="]
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", "\n    17→", "\n+", '\\n" +\n  "', " "])
@pytest.mark.parametrize("part", [slice(None), slice(6), slice(5, None)], ids=str)
def test_a_private_key_is_masked_whole_or_cut_off(newline, part):
    text = newline.join([BEGIN, *KEY_LINES, END][part])
    assert mask(f"see:\n\n{text}\n\nthe end") == "see:\n\n[masked:private-key]\n\nthe end"


def test_an_encrypted_key_cut_inside_a_line_is_masked():
    headers = f"Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{noise(32, HEX)}\n"
    text = "\n".join([BEGIN, headers, KEY_LINES[0], KEY_LINES[1][:20]])
    assert mask(text) == "[masked:private-key]"


ORDINARY = [
    f"commit {noise(40, HEX)}",
    f"toolu_01{noise(22)} msg_01{noise(22)}",
    f'{{"key": "{uuid.UUID(noise(32, HEX))}", "cache_key": "{noise(40, HEX)}"}}',
    f'"integrity": "sha512-{noise(86, ALNUM + "+/")}=="',
    f"token_id: {noise(32)}",
    "password = get_password()",
    "login(user=user, password=password)",
    "  password: hashedPassword,",
    "  password: string;",
    "def connect(password: str | None = None, token: Token = None):",
    "const token = await auth.getToken();",
    "self.api_key = os.environ['API_KEY']",
    "apiKey: process.env.OPENAI_API_KEY,",
    "token = tokens[0]",
    "def read(self, name, pwd=None):",
    "def sign(private_key: ed25519.Ed25519PrivateKey):",
    "user_pass = '%s:%s' % (user, password)",
    'if token == "identifier":',
    'token = "identifier"',
    'password: "Password is required"',
    "max_tokens=4096, input_tokens: 123456789",
    "PASSWORD=$DB_PASSWORD TOKEN=${TOKEN} KEY=$(cat key)",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "API_KEY=<your key>\nPASSWORD=\nNEXT=1",
    "--- PASS: TestLogin2 (0.00s)",
    "PWD=/home/me/app OLDPWD=/home/me",
    "Author: A Person <a@example.test>",
    "--token TOKEN   the token to use",
    "docker login --password-stdin example.test",
    "npm_config_registry_of_this_project task-runner-with-a-long-name sk-learn-style-estimator",
    "ghp_" + "x" * 36,
    "http://localhost:3000/@scope/name ssh://git@example.test:22/a https://a.test/x:y@z",
    "postgres://app:${PASSWORD}@db/app",
    "Authorization: Bearer $TOKEN",
    "use Bearer authentication here",
    "docker run mysql -p3306:3306",
    f'if line == "{BEGIN}":\n    return load(line)\nelif line == "{END}":',
    "-----BEGIN CERTIFICATE-----\n" + KEY_LINES[0],
]


@pytest.mark.parametrize("text", ORDINARY, ids=lambda text: text[:30])
def test_ids_and_ordinary_code_are_left_alone(text):
    assert mask(text) == text


def test_a_field_is_judged_by_its_name():
    assert mask_value("password", WORD) == "[masked:password]"
    assert mask_value("apiKey", ISSUED[:24]) == "[masked:token]"
    assert mask_value("Authorization", f"Basic {ISSUED[:24]}") == "[masked:token]"
    assert mask_value("token", real_shapes()["npm"]) == "[masked:npm]"
    assert mask_value("description", WORD) == WORD
    assert mask_value("key", "Enter") == "Enter"


PIECES = [
    *("password", "TOKEN", "--secret", "key", "Cookie", "Authorization", "Bearer ", "curl -u "),
    *("=", ": ", " ", "\n", '"', "'", "\\", "@", ":", "://", "/", "]", "[masked:", "&", ";", "é"),
    *(" is ", "ENV ", "login ", " -p ", "echo ", "|", "<<<", "passwd", "value", "(", ",", "$", "`"),
    *(WORD, ISSUED, BEGIN, END, KEY_LINES[0], "mysql -p", *list(real_shapes().values())[3:15]),
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join))
def test_masking_twice_changes_nothing(text):
    assert mask(mask(text)) == mask(text)
    assert mask_value("token", mask_value("token", text)) == mask_value("token", text)


def test_a_recorded_call_holds_no_secret(world):
    token = real_shapes()["github"]
    world.hook(
        "PostToolUse",
        tool_name="Bash",
        tool_use_id="toolu_1",
        tool_input={"command": f"DB_PASSWORD={WORD} ./deploy"},
        tool_response={"stdout": f"using {token}"},
    )
    stored = "".join(path.read_text() for path in world.home.path.glob("projects/*/raw/*.jsonl"))
    assert "./deploy" in stored
    assert WORD not in stored
    assert token not in stored


def test_masking_imports_nothing_heavy(world):
    code = (
        "import sys; sys.path.insert(0, sys.argv[1]); from hardwon.masking import mask;"
        "assert '[masked:' in mask(sys.stdin.read()); assert 're' not in sys.modules"
    )
    text = json.dumps([*real_shapes().values(), *ORDINARY])
    done = world.run(sys.executable, "-IS", "-c", code, PLUGIN / "scripts", input=text)
    assert done.returncode == 0, done.stderr
