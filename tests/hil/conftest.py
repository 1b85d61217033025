LIDARS_OWN = ("lidar_sees", "-lidar-lidar", "boots_idle", "stops_when_told")


def pytest_collection_modifyitems(items):
    """Emulating a lidar is slow, and what does not concern it is tested on the Roomba without one."""
    items[:] = [it for it in items if not _repeats_the_roomba(it.name)]


def _repeats_the_roomba(name):
    return "emulated-roomba-lidar" in name and not any(words in name for words in LIDARS_OWN)
