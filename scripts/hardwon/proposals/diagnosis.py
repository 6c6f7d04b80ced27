"""The reflection step: what type of failure is this?"""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from hardwon.model.ask import Question, ask
from hardwon.model.profile import profile
from hardwon.model.prompts import instructions, sections
from hardwon.model.runner import Runner
from hardwon.proposals.failure import Failure
from hardwon.proposals.proposal import FailureType

DIAGNOSIS_USD = 0.20


class Diagnosis(BaseModel):
    evidence: str = Field(description="One or two sentences: what in the trace shows the type.")
    failure_type: FailureType | Literal["none"]
    revised_plan: str = Field("", description="For a slip only: how to go about a second try.")


def diagnose(
    runner: Runner, failure: Failure, with_wiki: bool = True, reply_cache: Path | None = None
) -> Diagnosis:
    types = failure.options.types()
    mistake = failure.mistake
    # A small model picks a type almost at random, and takes even a correction for a slip.
    cure = mistake.cure.call or (
        mistake.user_said if mistake.kind not in ("disputed", "note") else ""
    )
    if profile(runner.home, "proposer").wording_only and cure and "procedure" in types:
        return Diagnosis(evidence=f"The trace shows the cure: {cure}", failure_type="procedure")
    # A wish that the user states is no slip, and the reader has said whether it is the project's.
    if all(
        m.scope and m.kind in ("preference", "convention") and not m.failed
        for m in failure.mistakes
    ):
        stated: FailureType = "habit" if mistake.scope == "personal" else "procedure"
        if stated in types:
            return Diagnosis(evidence="The user stated it.", failure_type=stated)
    choice = f"The types that are open for this failure: {', '.join(['none', *types])}."

    def refuse(reply: Diagnosis) -> str:
        if reply.failure_type in ("none", *types):
            return "" if reply.evidence.strip() else "Give the evidence."
        if reply.failure_type == "slip":
            return f"A mistake that keeps recurring is no slip. {choice}"
        return f"No fix is left for that type, so the strategy must change. {choice}"

    prompt = sections(failure.describe(with_wiki, to_diagnose=True), choice)
    question = Question("proposer", instructions(__file__), prompt, Diagnosis, DIAGNOSIS_USD)
    return ask(runner, question, refuse, reply_cache).value
