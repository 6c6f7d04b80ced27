"""The failures that a user may meet. Each message names the cause and what to do next."""


class HardwonError(Exception):
    """Shown to the user as it is, with exit code 1."""


class Misuse(HardwonError):
    """The command line itself is wrong. Exit code 2."""


class CannotSpend(HardwonError):
    """No model may be called now: consent or budget is missing."""


class QuotaFull(CannotSpend):
    """A subscription's usage window is too full."""


class ModelUnavailable(HardwonError):
    """A run failed for the machine's reasons (login, rate limit, endpoint). It is no result."""


class OtherAccount(ModelUnavailable):
    """The account that would pay is not one that the user agreed to, or there is none."""


class OtherSignIn(OtherAccount):
    """Some of a project's sessions pay with another account. Other projects are not concerned."""


class UnusableReply(HardwonError):
    """The model answered, but never in the form that was asked for."""


class Refused(UnusableReply):
    """The model's safeguards stopped its reply. That is about one text, not about the account."""


class Yielded(HardwonError):
    """Background work stopped because the user started working again."""
