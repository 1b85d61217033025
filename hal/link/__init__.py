"""Trundle's own protocol: the host's drivers, and the firmware at the other end.

Every module but `driver`, `session` and `sealed_port` also runs on the board. So it imports its neighbours by
relative name, and uses only what MicroPython has: no typing, dataclasses or enum.
"""
