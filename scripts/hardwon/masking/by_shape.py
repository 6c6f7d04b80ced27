"""Secrets that show what they are: tokens with a known prefix, and private keys.

Most prefixes and lengths are facts from the rules of gitleaks (github.com/gitleaks/gitleaks, MIT).
Lengths are lower bounds, since issuers lengthen their tokens and outputs cut them short.
"""

Span = tuple[int, int, str]  # Start, end, kind.

MARK = "[masked:"
MASKED = f"{MARK}value]"  # Of no known kind: only its origin gave it away.
DIGITS = "0123456789"
UPPER = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
LOWER = UPPER.lower()
HEX = DIGITS + "abcdefABCDEF"
ALNUM = DIGITS + UPPER + LOWER
WORD = ALNUM + "_-"
_DOTTED = WORD + "."
_BASE64 = ALNUM + "+/="

# Kind, prefixes, the alphabet of what follows, and its least length.
TOKENS = (
    ("1password", "ops_eyJ", _BASE64, 100),
    ("age", "AGE-SECRET-KEY-1", UPPER + DIGITS, 50),
    ("alibaba", "LTAI", ALNUM, 20),
    ("anthropic", "sk-ant-", WORD, 20),
    ("artifactory", "AKCp", ALNUM, 60),
    ("atlassian", "ATATT3", WORD + "=", 100),
    ("aws", "AKIA ASIA ABIA ACCA", UPPER + DIGITS, 16),
    ("bedrock", "ABSK bedrock-api-key-", _BASE64, 100),
    ("brevo", "xkeysib-", WORD, 64),
    ("databricks", "dapi", HEX, 32),
    ("digitalocean", "dop_v1_ doo_v1_ dor_v1_", HEX, 64),
    ("docker", "dckr_pat_", WORD, 24),
    ("doppler", "dp.pt. dp.st.", _DOTTED, 40),
    ("github", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", ALNUM + "_", 20),
    ("gitlab", "glpat- gldt- glrt- glptt- glcbt- gloas-", _DOTTED, 20),
    ("google", "AIza GOCSPX-", WORD, 28),
    ("google", "ya29.", _DOTTED, 20),
    ("grafana", "glsa_ glc_", _BASE64 + "_", 32),
    ("groq", "gsk_", ALNUM, 48),
    ("heroku", "HRKU-", WORD, 36),
    ("huggingface", "hf_ api_org_", ALNUM, 30),
    ("linear", "lin_api_", ALNUM, 40),
    ("newrelic", "NRAK- NRII-", WORD, 27),
    ("notion", "ntn_", ALNUM, 40),
    ("npm", "npm_", ALNUM, 36),
    ("openai", "sk-proj- sk-svcacct- sk-admin-", WORD, 20),
    ("openai", "sk-", ALNUM, 32),
    ("openrouter", "sk-or-v1-", HEX, 48),
    ("openshift", "sha256~", WORD, 43),
    ("perplexity", "pplx-", ALNUM, 48),
    ("planetscale", "pscale_", _DOTTED + "=", 35),
    ("postman", "PMAK-", HEX + "-", 59),
    ("pulumi", "pul-", HEX, 40),
    ("pypi", "pypi-AgE", WORD, 50),
    ("rubygems", "rubygems_", HEX, 48),
    ("sendgrid", "SG.", _DOTTED, 60),
    ("sentry", "sntrys_ sntryu_", _BASE64 + "_", 60),
    ("shopify", "shpat_ shpca_ shppa_ shpss_", HEX, 32),
    ("slack", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", WORD, 20),
    ("square", "sq0atp- sq0csp-", WORD, 22),
    ("stripe", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", ALNUM, 16),
    ("telegram", ":AA", WORD, 33),
    ("terraform", "atlasv1.", WORD + "=", 60),
    ("twilio", "SK", HEX, 32),
    ("vault", "hvs. hvb.", WORD, 24),
    ("jwt", "eyJ", _DOTTED, 40),
)
_PREFIXES = [(p, kind, body, least) for kind, names, body, least in TOKENS for p in names.split()]


def _shape_table(alphabet: str) -> bytes:
    """For `bytes.translate`: makes `x` of the alphabet, and a space of all else."""
    table = bytearray(b" " * 256)
    for byte in alphabet.encode():
        table[byte] = ord("x")
    return bytes(table)


_SHAPES: dict[str, bytes] = {}
_SHORTEST_TOKEN = 20
_NAME = LOWER + "_-.:"
_UUID = "0123456789abcdef-"
_KEY_SHAPE = _shape_table(_BASE64)
_KEY_LINE = b"x" * 40
# What may stand between a key's lines: line numbers, file names, quotes, PEM's own headers.
_KEY_GAP = 160


def find(text: str) -> list[Span]:
    spans = _private_keys(text) if "PRIVATE KEY" in text else []
    if candidates := _long_words(text):
        for rule in _PREFIXES:
            if rule[0] in candidates:
                spans += _tokens(text, *rule)
    return spans


def run_end(text: str, start: int, alphabet: str) -> int:
    """Where the characters of `alphabet` that begin at `start` end."""
    while True:
        chunk = text[start : start + 64]
        rest = chunk.lstrip(alphabet)
        start += len(chunk) - len(rest)
        if rest or not chunk:
            return start


def looks_random(text: str) -> bool:
    """Whether `text` moves between digits, capitals and small letters more than words do."""
    classes = [c.isupper() + 2 * c.islower() for c in text[:64] if c.isalnum()]
    # A capital before a small letter is how words begin.
    changes = sum(a != b and (a, b) != (1, 2) for a, b in zip(classes, classes[1:]))
    return changes >= 3 and changes * 5 > len(classes)


def runs(text: str, alphabet: str, least: int) -> list[tuple[int, int]]:
    """Where `least` or more characters of `alphabet` follow each other."""
    if len(text) < least:
        return []
    if alphabet not in _SHAPES:
        _SHAPES[alphabet] = _shape_table(alphabet)
    shape, run, found = text.encode().translate(_SHAPES[alphabet]) + b" ", b"x" * least, []
    start = shape.find(run)
    while start >= 0:
        end = shape.find(b" ", start)
        found.append((start, end))
        start = shape.find(run, end)
    return found


def _long_words(text: str) -> str:
    """The words that could be tokens. Searching only these saves a pass for each prefix."""
    words = (text[start:end] for start, end in runs(text, _DOTTED + "~:", _SHORTEST_TOKEN))
    # Names in code, UUIDs and tool ids are the most of them.
    return " ".join(
        w for w in words if w.strip(_NAME) and w.strip(_UUID) and not w.startswith("toolu_")
    )


def _tokens(text: str, prefix: str, kind: str, alphabet: str, least: int) -> list[Span]:
    spans = []
    start = text.find(prefix)
    while start >= 0:
        end = start + len(prefix)
        if _starts_word(text, start) or kind == "telegram":
            end = run_end(text, end, alphabet)
            body = text[start + len(prefix) : end].rstrip(".")
            if len(body) >= least and _is_token(kind, body):
                spans.append((start, start + len(prefix) + len(body), kind))
        start = text.find(prefix, end)
    return spans


def _starts_word(text: str, start: int) -> bool:
    """Also after an escape (`\\n`, `%20`) or a colour code, which end in a letter or digit."""
    before = text[max(start - 10, 0) : start]
    return (
        not before[-1:].isalnum()
        or before[-2:-1] == "\\"
        or before[-3:-2] == "%"
        or (before[-1] == "m" and before[:-1].rstrip(DIGITS + ";").endswith("["))
    )


def _is_token(kind: str, body: str) -> bool:
    """Tells a token from a name (`npm_lifecycle_event`) or a stand-in (`ghp_xxxx`)."""
    if kind == "jwt":
        return "." in body
    if kind == "aws":
        return len(body) == 16
    longest = max(body.replace("-", "_").replace(".", "_").split("_"), key=len)
    is_mixed = not body.isupper() and 3 * sum(map(str.isupper, body)) > len(body)
    return is_mixed or looks_random(body) or (len(longest) >= 16 and longest.strip("xX0") != "")


def _private_keys(text: str) -> list[Span]:
    """A key's lines are followed from both ends, since an output may hold only one of them."""
    size = len(text)
    shape = text.encode().translate(_KEY_SHAPE) + b" "
    backwards, shape_backwards = text[::-1], shape[-2::-1] + b" "
    spans: list[Span] = []
    reached = 0
    for start, end in _key_markers(text, "-----BEGIN "):
        if start >= reached and (reached := _key_end(text, shape, end)) > end:
            spans.append((start, reached, "private-key"))
    reached = 0
    for start, end in reversed(_key_markers(text, "-----END ")):
        origin = size - start
        if origin >= reached and (reached := _key_end(backwards, shape_backwards, origin)) > origin:
            spans.append((size - reached, end, "private-key"))
    return spans


def _key_markers(text: str, opening: str) -> list[tuple[int, int]]:
    markers = []
    start = text.find(opening)
    while start >= 0:
        end = text.find("-----", start + len(opening), start + 80)
        if end >= 0 and "PRIVATE KEY" in text[start:end]:
            markers.append((start, end + 5))
        start = text.find(opening, start + 1)
    return markers


def _key_end(text: str, shape: bytes, marker: int) -> int:
    """Where the base64 lines after `marker` end. Code that only names a marker has none."""
    end = marker
    while (line := shape.find(_KEY_LINE, end, end + _KEY_GAP + len(_KEY_LINE))) >= 0:
        if "-----" in text[end:line]:
            break
        end = shape.find(b" ", line)
    # A short line, last or cut off, counts if it comes directly.
    line = run_end(text, end, "\r\n\\")
    last = shape.find(b" ", line)
    is_short_line = line > end and (end > marker or looks_random(text[line:last]))
    return last if is_short_line and last > line and text[last : last + 1] != " " else end
