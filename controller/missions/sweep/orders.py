"""The sweep mission's orders, beside those of every controller."""

from trundle.controller.missions.orders import Dock

ORDERS = (Dock,)
