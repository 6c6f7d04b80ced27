"""What a name says of the value that goes with it."""

from hardwon.masking.by_shape import DIGITS

# Every name that can announce a secret holds one of these.
CUES = ("pass", "pw", "psk", "secret", "token", "key", "auth", "credential", "cookie")
# What people choose may be any word. What machines issue is long, and no word.
_CHOSEN = (
    *("password", "passwd", "passphrase", "passcode", "passwort", "secret", "secretkey"),
    *("requirepass", "masterauth", "storepass", "keypass", "sshpass", "rootpw", "bindpw"),
)
_ISSUED = ("token", "apikey", "accesskey", "privatekey", "accountkey", "authorization")
_KNOWN = (*_CHOSEN, *_ISSUED)
_HINTS = {*_KNOWN, "key", "auth", "credential", "credentials"}
_ABOUT_SECRETS = {"id", "ids", "name", "file", "path", "url", "hash", "sha", "public", "type"}
_IDS = {
    *("id", "uuid", "cid", "hash", "sha", "md", "h", "digest", "checksum", "integrity", "etag"),
    *(
        "commit",
        "revision",
        "cache",
        "idempotency",
        "public",
        "ssh",
        "fingerprint",
        "container",
        "toolu",
        "msg",
    ),
}
_REMEMBERED = 2_000

_kinds: dict[str, str] = {}


def speaks_of_secrets(text: str) -> bool:
    """`newPassword` and "Enter your key" do. `PurpleMonkey` does not."""
    return _has_cue(text) and any(w.startswith(CUES) or w.endswith(_KNOWN) for w in _words(text))


def is_about_ids(text: str) -> bool:
    """Whether noise after `text` is a hash or an id."""
    spaced = "".join(c if c.isalnum() else " " for c in text)
    return not _IDS.isdisjoint(word.rstrip(DIGITS) for word in _words(spaced)[-4:])


def kind_of(name: str) -> str:
    """What a name announces: `password`, `token`, `cookie`, perhaps a `credential`, or nothing."""
    if (kind := _kinds.get(name)) is None:
        kind = _kind_of(name) if _has_cue(name) else ""
        if len(_kinds) < _REMEMBERED:
            _kinds[name] = kind
    return kind


def _has_cue(text: str) -> bool:
    return any(map(text.lower().__contains__, CUES))


def _words(name: str) -> list[str]:
    spaced = "".join(
        " " + b if a.islower() and b.isupper() else b for a, b in zip(" " + name, name)
    )
    return spaced.lower().replace("_", " ").replace("-", " ").replace(".", " ").split()


def _kind_of(name: str) -> str:
    words = _words(name)
    joined = "".join(words).rstrip(DIGITS)
    if not words or words[0] in ("no", "is", "has") or not _ABOUT_SECRETS.isdisjoint(words):
        return ""
    # Alone, PASS is a test's result and PWD a folder.
    is_short_form = words[-1] in ("pass", "pwd", "pw", "psk") and name not in (
        "PASS",
        "Pass",
        "PWD",
    )
    if joined.endswith(_CHOSEN) or is_short_form:
        return "password"
    is_header = name.endswith("-Key") or (name.startswith("x-") and name.endswith("-key"))
    if joined.endswith(_ISSUED) or "secretkey" in joined or (is_header and not is_about_ids(name)):
        return "token"
    if joined in ("cookie", "setcookie"):
        return "cookie"
    return "" if _HINTS.isdisjoint(words) else "credential"
