"""Routes in space and time, for several robots on one floor."""
