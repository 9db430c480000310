"""Builds days of visits from the daily log files, by running the sessionizer on Celery."""
