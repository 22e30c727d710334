"""One request's entry in the ledger: opened before it is sent, and settled exactly once."""

from envkernel.models.meters import Meter
from envkernel.models.prices import Pricing
from envkernel.recording.writer import Journal
from judge.ledger.events import ModelAnswered, ModelAsked, Tokens


class Bill:
    def __init__(self, journal: Journal, pricing: Pricing, session: str, meter: Meter) -> None:
        self.meter = meter
        self.due = False
        """Whether the provider may be working on the request, and so may charge for it."""
        self.settled = False
        self._journal = journal
        self._pricing = pricing
        self._session = session
        self._open()

    def charge_and_reopen(self) -> None:
        """A try got no answer, though the provider may have worked on it. The next is new."""
        self.settle()
        self._open()

    def settle(self) -> None:
        if self.settled:
            return
        self.settled, asked, meter = True, self._asked, self.meter
        tokens = meter.tokens if self.due else Tokens()
        answered = ModelAnswered(
            session=asked.session,
            request=asked.seq,
            status="refused" if not self.due else "ok" if meter.finished else "broken",
            tokens=tokens,
            cost_usd=self._pricing.cost(tokens, **meter.extras),
            estimated=self.due and meter.estimated,
        )
        self._journal.record(answered)

    def _open(self) -> None:
        tokens = self.meter.tokens
        cost = self._pricing.estimate(tokens.input)
        asked = ModelAsked(session=self._session, tokens=tokens, cost_usd=cost)
        self._asked = self._journal.record(asked)
        self.settled = False
