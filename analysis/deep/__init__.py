"""The measurements of the deep learners, which need the extra ``deep``."""
