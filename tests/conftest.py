from pathlib import Path

# Helpers have no doctests, and some import optional libraries.
collect_ignore = [path.name for path in Path(__file__).parent.glob("*.py")]
