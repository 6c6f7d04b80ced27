"""Secrets that a program takes by a short flag, by position, or on its standard input."""

from __future__ import annotations

from hardwon.masking.by_shape import DIGITS, MARK, Span
from hardwon.masking.names import kind_of
from hardwon.masking.values import REACH, is_secret, is_stand_in, whole, word_at

_MYSQL = "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb mariadb-dump"
_MONGO = "mongo mongosh mongodump mongorestore mongoimport mongoexport"
_LDAP = "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd"
# A flag, and the words of a command in which it takes a password. `login` is any tool's.
_PASSWORD_FLAGS = {
    "-p": f"login sshpass cqlsh cypher-shell 7z 7za rar unrar {_MONGO} {_MYSQL}".split(),
    "-P": ["sqlcmd", "bcp", "zip", "unzip", "ipmitool", "mosquitto_pub", "mosquitto_sub"],
    "-a": ["redis-cli", "valkey-cli", "redis-benchmark"],
    "-w": f"add-generic-password add-internet-password {_LDAP}".split(),
    "-k": ["openssl"],
    "-N": ["ssh-keygen"],
}
# The same for `user:password`.
_LOGIN_FLAGS = {
    "-u": ["curl"],
    "--user": ["curl"],
    "--proxy-user": ["curl"],
    "-U": ["curl", "smbclient"],
    "-a": ["http", "https", "xh"],
}
_AROUND_A_PROGRAM = str.maketrans(dict.fromkeys("\"'`(=/;|>", " "))
# How a command begins, and which of the next words is the password.
_BY_POSITION = {"htpasswd -": 3, "rabbitmqctl add_user ": 2, "convertto-securestring ": 1}
_READS_A_SECRET = (
    *("password-stdin", "token-stdin", "with-token", "with-api-key", "passphrase-fd", "sudo -S"),
    *("secret put", "secret set", "secret create", "secrets create", "secrets versions add"),
    *("passwd", "pass insert", "kinit", "vault login", "-pass stdin", "secret-tool store"),
)


def after_flag(text: str, at: int, cue: str) -> Span | None:
    """`docker login -p x`, `mysql -px`, `curl -u user:x`, `curl -b session=x`."""
    end = at + len(cue.rstrip())
    flag = text[text.rfind(" ", max(at - 12, 0), at + 1) + 1 : end] if at else text[1:end]
    is_joined = not text.startswith((" ", "="), end)
    words = {word.removesuffix(".exe").rstrip(DIGITS) for word in _command_before(text, at).split()}
    takes_login = not words.isdisjoint(_LOGIN_FLAGS.get(flag, ()))
    takes_password = not words.isdisjoint(_PASSWORD_FLAGS.get(flag, ()))
    takes_cookie = flag == "-b" and "curl" in words
    if not (takes_login or takes_password or takes_cookie):
        return None
    start, end, _ = word_at(text, end + text.startswith("=", end))
    value = text[start:end]
    if takes_cookie:
        return (start, end, "cookie") if is_secret("cookie", "", value) else None
    if takes_login:
        password = value.partition(":" if ":" in value else "%")[2]
        return None if MARK in value else _password(text, end - len(password), end)
    # After a space, MySQL takes a database's name. In `docker run mysql`, it is a port.
    is_database = not is_joined and not words.isdisjoint(_MYSQL.split())
    is_port = flag == "-p" and not value.strip(DIGITS + ":.") and (":" in value or "run" in words)
    is_passed_on = "sshpass" in words and not text.endswith("sshpass", 0, at)
    return None if is_database or is_port or is_passed_on else _password(text, start, end)


def by_position(text: str, at: int, cue: str) -> Span | None:
    """`rabbitmqctl add_user name x`, `htpasswd -b file name x`."""
    end, quote = at + len(cue), ""
    if cue == "htpasswd -":
        start, end, _ = word_at(text, end)
        if "b" not in text[start:end]:
            return None
    # With `-n`, htpasswd takes no file.
    for _ in range(_BY_POSITION[cue] - ("n" in text[at + len(cue) : end])):
        start, end, quote = word_at(text, end + len(quote))
    return _password(text, start, end)


def piped(text: str, at: int, cue: str) -> Span | None:
    """`echo x | docker login --password-stdin`, `printf x > db_password`."""
    line = text[at : at + 2 * REACH].replace("\\\n", "  ").partition("\n")[0]
    if "|" not in line and ">" not in line:
        return None
    start, end, quote = word_at(line, len(cue))
    if line[start:end] in ("-n", "-e", "-ne", "--", "%s", "%s\\n"):
        start, end, quote = word_at(line, end + len(quote))
    rest = line[end + len(quote) :].lstrip()
    if rest.startswith(">"):
        file = rest.lstrip("> ").partition(" ")[0].rpartition("/")[2].removesuffix(".txt")
        is_taken = is_secret(kind_of(file), file, line[start:end]) and "=" not in line[start:end]
    else:
        is_taken = rest.startswith("|") and _reads_a_secret(_first_command(rest[1:]))
    end -= 2 * line.endswith("\\n", start, end)
    return _password(text, at + start, at + end) if is_taken else None


def here(text: str, at: int, cue: str) -> Span | None:
    """`gh auth login --with-token <<< x`, and a here-document of one word."""
    if not _reads_a_secret(_command_before(text, at)):
        return None
    if text.startswith("<<<", at):
        return _password(text, *word_at(text, at + 3)[:2])
    line_end = text.find("\n", at, at + REACH)
    start, end, _ = word_at(text, line_end + 1)
    return _password(text, start, end) if line_end > 0 and text.startswith("\n", end) else None


def _password(text: str, start: int, end: int) -> Span | None:
    value = text[start:end]
    if is_stand_in(value) or value.startswith("-"):
        return None
    return start, whole(text, start, end), "password"


def _reads_a_secret(command: str) -> bool:
    if any(part in command for part in _READS_A_SECRET):
        return not command.lstrip().startswith(("grep", "cat", "tee"))
    _, is_variable, name = command.partition(" env add ")
    return bool(is_variable and kind_of(name.partition(" ")[0]))


def _command_before(text: str, at: int) -> str:
    command = text[max(at - REACH, 0) : at].replace("\\\n", "  ")
    for separator in ("\n", "\\n", "&&", "| ", "; "):
        command = command.rpartition(separator)[2]
    return command.translate(_AROUND_A_PROGRAM)


def _first_command(line: str) -> str:
    for separator in ("&&", "|", ";"):
        line = line.partition(separator)[0]
    return line
