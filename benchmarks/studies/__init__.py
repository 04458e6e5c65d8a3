"""The studies of both papers, rerun against their rivals. docs/studies.md has the results."""
