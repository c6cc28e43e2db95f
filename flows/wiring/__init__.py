"""Prefect's server and task runners, and starting a flow."""
