"""A sandbox as another package would write it: bubblewrap's, with one more variable."""

from dataclasses import replace

from envkernel.sandbox.bwrap import Bubblewrap


class Named(Bubblewrap):
    @classmethod
    def version(cls):
        return "named 1.0"

    @classmethod
    async def start(cls, spec):
        return await super().start(replace(spec, env={**spec.env, "SANDBOX_NAME": "named"}))
