import os

# Triton reads this when it is first imported. The GPU lane does not load this file.
os.environ["TRITON_INTERPRET"] = "1"
