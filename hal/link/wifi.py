"""The network that your robot joins, on 2.4 GHz. Edit this file, and keep it private."""

SSID = "your network"
PASSWORD = "its password"

HOSTNAME = "trundle"  # give each robot its own
PORT = 7450
