"""The Streamlit parts that pages are made of."""

import sys

# Altair imports jsonschema, which imports this wherever Jupyter has installed it. It takes seconds to build a parser of
# web addresses that no chart needs.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
