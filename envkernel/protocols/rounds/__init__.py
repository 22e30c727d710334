"""Research rounds: prepare once, then propose approaches and implement them side by side."""
