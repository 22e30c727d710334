"""The program that runs inside a judge sandbox. Standard library only, and little of that."""
