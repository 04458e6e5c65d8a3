"""Sphinx settings."""

from skregion import __version__

project = "skregion"
release = __version__
html_title = f"skregion {release}"
html_theme = "furo"
html_show_copyright = False

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
default_role = "code"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_custom_sections = [("Attributes", "params_style")]
strip_signature_backslash = True  # Also keeps the underscore that ends a fitted attribute.
napoleon_use_rtype = False
