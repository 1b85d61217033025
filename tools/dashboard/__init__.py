"""The dashboard: a web server in a process of its own. docs/dashboard.md describes it and its API."""
