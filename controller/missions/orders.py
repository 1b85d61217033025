"""Orders that several missions take."""

from trundle.controller.core.orders import Order


class Dock(Order, frozen=True, tag="dock"):
    trigger, needs = "hand_over", "dock"
