"""The firmware's Wi-Fi: joining a network, and serving sealed frames over UDP. MicroPython only."""

import socket
from binascii import unhexlify

import network  # type: ignore[import-not-found]

from . import codec, seal, wifi
from .board import Board

KEY_FILE = "trundle_link/link.key"
EVERY_ADDRESS = "0.0.0.0"
REJOIN_MS = 15_000  # joining takes several seconds, and each new try begins it again
MOST_DATAGRAMS = 4  # in one turn of the main loop, so that a flood cannot keep it from the wheels


class Radio:
    def __init__(self, now_ms: int) -> None:
        network.hostname(wifi.HOSTNAME)
        self._station = network.WLAN(network.STA_IF)
        self._station.active(True)
        self._station.config(pm=self._station.PM_NONE)  # a dozing radio holds frames back for 100 ms or more
        self._station.connect(wifi.SSID, wifi.PASSWORD)
        self._joined, self._tried_ms = False, now_ms
        with open(KEY_FILE) as file:  # only now: an ESP32 takes its randomness from its radio
            self._session = seal.BoardSession(unhexlify(file.read().strip()))
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(socket.getaddrinfo(EVERY_ADDRESS, wifi.PORT)[0][-1])
        self._socket.setblocking(False)

    def serve(self, board: Board, now_ms: int) -> bool:
        board.exchange(b"", now_ms)
        try:
            self._stay_joined(now_ms)
            for _ in range(MOST_DATAGRAMS):
                line, sender = self._socket.recvfrom(seal.MAX_LINE_BYTES)
                if answer := self._session.exchange(line, board, now_ms):
                    self._socket.sendto(answer, sender)
        except OSError:  # nothing has come, or nothing can go
            pass
        return True

    def _stay_joined(self, now_ms: int) -> None:
        was_joined, self._joined = self._joined, self._station.isconnected()
        if self._joined:
            self._tried_ms = now_ms
            if not was_joined:
                print(f"udp://{self._station.ifconfig()[0]}:{wifi.PORT}")
        elif (now_ms - self._tried_ms) & codec.CLOCK > REJOIN_MS:
            self._tried_ms = now_ms
            self._station.disconnect()
            self._station.connect(wifi.SSID, wifi.PASSWORD)
