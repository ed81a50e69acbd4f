import os

# Triton reads this when it is first imported. The GPU lane does not load this file.
os.environ["TRITON_INTERPRET"] = "1"

# Helpers have no doctests, and some import optional libraries.
collect_ignore_glob = ["[!t]*.py"]
