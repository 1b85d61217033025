"""Home Assistant over MQTT. docs/home-assistant.md describes it and its topics."""
