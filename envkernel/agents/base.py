"""What a package needs to add an agent."""

from envkernel.session.agent import Agent, AgentOptions, Capabilities
from envkernel.session.view import SessionView

__all__ = ["Agent", "AgentOptions", "Capabilities", "SessionView"]
