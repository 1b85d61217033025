"""The one way in which a program reaches a running controller. docs/client.md describes it."""

TOKEN_VARIABLE = "TRUNDLE_TOKEN"
