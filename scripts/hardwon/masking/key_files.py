"""The files that exist to hold secrets. No snapshot has them, and no trace has their values."""

_NAMES = {
    *(".envrc", ".flaskenv", ".dev.vars", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass"),
    *(".htpasswd", ".my.cnf", ".s3cfg", ".vault-token", ".git-credentials", ".secrets"),
    *("credentials", "credentials.toml", "kubeconfig", "key.properties", "keystore.properties"),
    *("secrets.json", "secrets.yml", "secrets.yaml", "secrets.toml", "cookies.txt"),
}
_STARTS = (".env.", ".env-", ".env_", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
_ENDS = (
    *(".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx"),
    *(".secret", ".tfstate", ".tfvars", "credentials.json", "/.docker/config.json"),
    *("token.txt", "password.txt", "secret.txt", "_key.txt"),
)
_FOLDERS = ("/.ssh/", "/.aws/", "/.gnupg/", "/.kube/", "/.secrets/", "/run/secrets/")
_BACKUPS = (".bak", ".backup", ".old", ".orig")
_TEMPLATES = (".example", ".sample", ".template", ".dist")
_IN_CODE = ("/process.env", "/import.meta.env")
_BETWEEN_PATHS = str.maketrans(dict.fromkeys("\"'`()[]{}<>|&;:,=*\\", " "))


def is_key_file(path: str) -> bool:
    path = "/" + path.lower()
    if path.endswith(_BACKUPS):
        path = path.rpartition(".")[0]
    if any(map(path.__contains__, _FOLDERS)):
        return True
    name = path.rpartition("/")[2]
    return not path.endswith(_TEMPLATES + _IN_CODE) and (
        name in _NAMES
        or name.startswith(_STARTS)
        or path.endswith(_ENDS)
        or ".tfstate." in name
        or (name.startswith("service-account") and name.endswith(".json"))
    )


def names_a_key_file(text: str) -> bool:
    return any(map(is_key_file, set(text.translate(_BETWEEN_PATHS).split())))
