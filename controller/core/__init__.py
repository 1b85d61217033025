"""The tick, its states and its gate, and the orders, status and events that every mission shares."""
