"""The Jinja templates, installed as `logit2code.templates`."""
