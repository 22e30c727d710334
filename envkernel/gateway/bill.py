"""One request's entry in the ledger: opened before it is sent, and settled exactly once."""

from envkernel.gateway.meters import Meter
from envkernel.gateway.prices import Pricing
from envkernel.supervisor.journal import Journal
from judge.ledger.events import ModelAnswered, ModelAsked, Tokens


class Bill:
    def __init__(self, journal: Journal, pricing: Pricing, session: str, meter: Meter) -> None:
        self.meter = meter
        self.due = False
        """Whether the provider may be working on the request, and so may charge for it."""
        self._journal = journal
        self._pricing = pricing
        asked = ModelAsked(
            session=session, tokens=meter.tokens, cost_usd=pricing.cost(meter.tokens)
        )
        self._asked = journal.record(asked)
        self.settled = False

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
