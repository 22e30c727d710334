"""What a Propose session writes."""

import json
import shlex


def propose(*proposals):
    return f"echo {shlex.quote(json.dumps(proposals))} > proposals.json"


def idea(title, **more):
    return {"title": title, "hypothesis": f"Try {title}.", **more}
