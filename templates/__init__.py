"""Jinja templates and CSS, installed as `emmareport.templates`."""
