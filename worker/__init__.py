"""Celery: claim a part, run it, store it; recover what was dropped."""
