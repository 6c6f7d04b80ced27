"""A subscription's usage windows, as Claude Code last reported them."""

import json
import time
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from hardwon.disk.locations import replace_file
from hardwon.errors import QuotaFull
from hardwon.model.account import Account
from hardwon.store.home import Home

_FRESH_SECONDS = 300
_OVERAGE = "overage"
_UNKNOWN_RESET_SECONDS = 3600
_NAMES = {"five_hour": "5-hour", "seven_day": "7-day"}


class Window(NamedTuple):
    name: str
    percent: float
    resets_at: float

    def __str__(self) -> str:
        until = f"until {datetime.fromtimestamp(self.resets_at):%a %H:%M}"
        if self.name == _OVERAGE:
            return f"the plan's limit is reached {until}"
        name = _NAMES.get(self.name, self.name.replace("_", " "))
        return f"the {name} window is {self.percent:.0f}% full {until}"


class Quota:
    def __init__(self, home: Home, account: Account) -> None:
        self._home, self._file = home, home.path / "cache" / f"quota-{account.id}.json"

    @property
    def is_stale(self) -> bool:
        """The user's own sessions fill the windows too, here or on another machine."""
        read_at = self._file.stat().st_mtime if self._file.exists() else 0
        return read_at < max(self._home.last_activity(), time.time() - _FRESH_SECONDS)

    def windows(self) -> list[Window]:
        """Those that have not been reset since."""
        with suppress(OSError, ValueError, TypeError):
            stored = (Window(*window) for window in json.loads(self._file.read_bytes()))
            return [window for window in stored if window.resets_at > time.time()]
        return []

    def note(self, report: dict[str, Any]) -> None:
        """Store a rate-limit event. An empty one only says that the windows were asked for."""
        found = {window.name: window for window in self.windows()}
        unknown = time.time() + _UNKNOWN_RESET_SECONDS
        reported = {report.get("rateLimitType"): report} | (report.get("unifiedWindows") or {})
        for name, window in reported.items():
            if name and name != _OVERAGE and window.get("utilization") is not None:
                reset = window.get("resetsAt") or unknown
                found[name] = Window(name, 100 * window["utilization"], reset)
        if report.get("isUsingOverage") or report.get("status") == "rejected":
            found[_OVERAGE] = Window(_OVERAGE, 100, report.get("resetsAt") or unknown)
        replace_file(str(self._file), json.dumps(list(found.values())).encode())

    def require_room(self, percent: float | None = None) -> None:
        """Raises QuotaFull if a window is this full, or else as full as the user allows."""
        limit = self._home.settings().max_quota_percent if percent is None else percent
        if full := [window for window in self.windows() if window.percent >= limit]:
            last = max(full, key=lambda window: (window.resets_at, window.name != _OVERAGE))
            setting = f" (`max_quota_percent` is {limit:g})" if last.percent < 100 else ""
            raise QuotaFull(f"Learning waits, because on your subscription {last}{setting}.")
