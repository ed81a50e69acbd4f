"""Each module here has a list `CASES`. A name's first part is its group.

target/  the project's speed and memory targets on a CPU
h100/    the targets on one H100
small/, usual/, large/  every public function at n=200, at its usual size and at ten times that
shape/   awkward inputs: skewed sizes, strings, sparse ids, strides, half precision
"""
