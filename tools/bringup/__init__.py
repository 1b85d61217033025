"""Getting a new robot going: its ports, first config, marker, check-up and emulators."""
