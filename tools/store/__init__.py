"""Policies and flash images as files. Their bytes are the business of controller/store."""
