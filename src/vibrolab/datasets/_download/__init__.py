"""Resumable downloads, verified by checksum."""
