"""`builtin`: a short loop around a model, whose tool is a cell in the session's kernel."""
