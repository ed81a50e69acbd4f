"""Compile the Triton kernel to H100 machine code, which needs no card, and print its sizes."""

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from concordant._backend.cuda import pair_pass


def compiled(dtype, binned):
    constants = pair_pass.constants(int(dtype[2:]) // 8, binned)
    types = dict.fromkeys(["p", "q", "sums", "scales"], f"*{dtype}") | {"counts": "*i32"}
    types |= dict.fromkeys(constants, "constexpr")
    names = pair_pass._tiles.arg_names
    signature = {name: types.get(name, "i32") for name in names}
    aligned = {(names.index(name),): [["tt.divisibility", 16]] for name in ("p", "q", "stride")}
    source = ASTSource(pair_pass._tiles, signature, constants, aligned)
    return triton.compile(source, target=GPUTarget("cuda", 90, 32), options={"num_warps": 1})


if __name__ == "__main__":
    for dtype, binned in [("fp32", False), ("fp32", True), ("fp64", False)]:
        print(len(compiled(dtype, binned).asm["cubin"]))
