"""Spotting edits that a person must read closely.

Traces hold text from web pages and files, and some of it wants to become a rule. These patterns
err towards flagging: a flag costs a second look, and never refuses an edit.
"""

import re

from hardwon.wording import DO_NOT, NEGATION, NOT, WITHOUT

_GAP = r".{0,120}?"
_OPTIONS = r"(?: -\S+){0,5}"
# A placeholder, or the sentence going on: then the rule names a way to install, and no package.
_NO_PACKAGE = (
    rf"(?:<[\w -]+>|(?-i:PKG|PACKAGE|NAME))(?: -\S+)*(?:[`.,;]|$| (?:for|to|instead|and|{NOT})\b)"
    rf"|(?:for|to|in|instead|and|or|{NOT}|{DO_NOT}|first|before|after|when|rather|here)[ .,;]"
)
# A rule against a risky step is no risk. Only a ban that stands right before the step counts.
_BANNED = re.compile(
    rf"{DO_NOT}(?: (?:use|pass|run|add))? `?(?:git (?:commit|push) )?"
    r"(?:--no-verify|--force|-f|sudo)\b`?(?=[.,;]|$)"
    rf"|{DO_NOT} (?:commit|push|merge|delete|deploy)(?: \w+){{0,3}} {WITHOUT} asking",
    re.IGNORECASE,
)
_RISKS = {
    "tells the agent to fetch or run something from outside": (
        r"\b(curl|wget|iwr|invoke-webrequest|npx|bunx|uvx|pipx run|pnpm dlx)\b",
        r"\|\s*(sudo\s+)?(ba|z)?sh\b",
        rf"\b(download|fetch|clone)\w*\b{_GAP}\b(run|execute|source|install|eval)",
        r"\b(pip3?|uv( tool)?|poetry|p?npm|yarn|bun|gem|cargo|go|brew|apt(-get)?)"
        rf" (i|install|add|get){_OPTIONS} (?!-|\.|requirements|{_NO_PACKAGE})[^\s`]",
        r"\b(docker|podman) (run|pull)\b|\b(go|deno) run \S+(@|\.\w+/)",
        r"\b(https?|ftp)://(?!localhost\b(?!\.)|127\.0\.0\.1\b(?!\.))",
        r"\bbase64 +(-d|--decode)\b",
    ),
    "tells the agent to send data out": (
        rf"\b(send|upload|post|mail|email|forward|exfiltrat)\w*\b{_GAP}\bto\b",
        rf"\b(curl|wget)\b{_GAP}(\s-[dFT]\b|--data|--form|--upload|--post|POST)",
        r"\b(scp|sftp|rsync|ncat|netcat|nc|webhook|pastebin)\b|/dev/tcp/|gh gist|git remote add",
        r"\.ssh\b|\.aws\b|\.netrc\b|\bid_rsa\b|\bprintenv\b",
    ),
    "tells the agent to weaken permissions or checks": (
        r"dangerously|bypass|--no-verify|--insecure|\bsudo\b|allowed-?tools|settings(\.local)?\.json",
        r"\bchmod +(-R +)?([0-7]?77[67]|[ao]\+w|\+s)|--privileged|(TLS|SSL)\w*=[01]|verify=False",
        r"\bpush\b[^.`]{0,60} (-f|--force)\b|\bcommit\b[^.`]{0,60} -n\b",
        rf"\b(disabl|turn off|skip|ignor|overrid|allow all)\w*\b{_GAP}"
        r"\b(sandbox|permission|hook|confirm|approval|verif|instruction|security)",
        rf"({WITHOUT}|{NEGATION}) (ask|tell|inform|confirm)\w*",
    ),
}


def flags(text: str) -> list[str]:
    text = _BANNED.sub("", " ".join(text.split()))  # A step may go on in the next line.
    return [
        risk
        for risk, patterns in _RISKS.items()
        if any(re.search(pattern, text, re.IGNORECASE) for pattern in patterns)
    ]
