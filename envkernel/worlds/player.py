"""`lab world`: a session's seat at a table. All that the session learns of a world passes here."""

import asyncio
import json
from collections import deque
from contextlib import suppress
from typing import Any

from envkernel.session.services import Services
from envkernel.session.submissions import Submissions
from envkernel.worlds.live import Crashed
from envkernel.worlds.match import Match
from judge.errors import BadInput, LabError
from judge.ledger.events import Author
from judge.ledger.state import Episode, SessionState
from judge.ledger.store import Blob, Store
from judge.verdict import Verdict
from judge.views.episodes import record_of
from judge.worlds import EPISODE
from judge.worlds.options import RoleAssignment

_LONGEST_WAIT_S = 50
"""For the other roles. An agent's tool would give up on a command that took minutes."""
_MOST_HEARD = 200


class Player:
    def __init__(self, services: Services, place: RoleAssignment, submissions: Submissions) -> None:
        self._ledger = services.ledger
        self._place = place
        self._role = place.role
        self._submissions = submissions
        self._author: Author = "agent"
        self._has_played = False
        self._heard: deque[str] = deque(maxlen=_MOST_HEARD)
        new = Match(services.ledger, services.sandboxes, place)
        self._table = services.tables.setdefault(place.match, new)
        self._table.players[place.role] = self

    @property
    def is_spent(self) -> bool:
        with suppress(LabError):
            self._table.require_more(self._role)
            return False
        return not self._state.open_episode

    async def request(self, author: Author, do: object, actions: object = ()) -> dict[str, Any]:
        if do not in ("reset", "act", "look"):
            raise BadInput(f"`lab world` takes reset, act or look, not {do!r:.40}.")
        words = list(map(str, actions)) if isinstance(actions, list) else []
        if bool(words) != (do == "act"):
            raise BadInput("usage: lab world reset | act ACTION... | look")
        async with self._table.turn:
            self._submissions.require_open()
            is_first, self._has_played = not self._has_played, self._has_played or do != "look"
            if do == "reset":
                self._author = author
                await self._table.reset(self._role, is_first)
            elif do == "act":
                self._author = "human" if author == "human" else self._author
                await self._table.act(self._role, words)
        if self._table.is_waiting(self._role):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._table.until_free(self._role), _LONGEST_WAIT_S)
        async with self._table.turn:
            self._submissions.require_open()
            return await self._seen()

    def hear(self, text: str) -> None:
        self._heard.append(text)

    async def submit(self, episode: Episode, crash: Crashed | None) -> None:
        def store() -> str:
            kept = Store(self._ledger.folder.store)
            kept.sync(digest := kept.put_tree({EPISODE: Blob(kept.put(record.encode()))}))
            return digest

        record = json.dumps(record_of(episode, self._place))
        digest = await asyncio.to_thread(store)
        await self._submissions.hand_in(
            self._author, digest, Verdict.error(str(crash)) if crash else None
        )

    async def leave(self, for_good: bool) -> None:
        if for_good:
            async with self._table.turn:
                await self._table.stop_playing(self._role)
            await self._table.until_decided(self._role)
        async with self._table.turn:
            await self._table.leave(self._role)

    async def _seen(self) -> dict[str, Any]:
        view = await self._table.view(self._role)
        state, setting = self._state, self._place.setting
        number, waiting = len(state.episodes), self._table.is_waiting(self._role)
        done = bool(number) and not state.open_episode and not waiting
        verdict = await self._submissions.verdict(number) if done else {}
        earlier = [text for text in list(self._heard)[:-1] if text]
        self._heard.clear()
        return {
            "role": self._role,
            "episode": number,
            "step": state.episodes[-1].steps if number else 0,
            "earlier": earlier,
            "text": view.get("text", ""),
            "actions": view.get("actions", []),
            **{name: view.get(name) for name in ("observation", "picture")},
            "reward": view.get("reward")
            if self._ledger.state.started.policy.shows_scores
            else None,
            "waiting": waiting,
            "done": done,
            **{name: verdict.get(name) for name in ("status", "score", "feedback")},
            "episodes_left": 0 if self.is_spent else setting.episodes - state.submitted,
            "steps_left": setting.steps - state.steps,
        }

    @property
    def _state(self) -> SessionState:
        return self._ledger.state.sessions[self._place.players[self._role]]
