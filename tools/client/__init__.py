"""The one way in which a program reaches a running controller. docs/python.md describes it."""

TOKEN_VARIABLE = "TRUNDLE_TOKEN"
