"""A study's tables and figures across data sets, as Markdown, LaTeX, PDF and one web page."""
