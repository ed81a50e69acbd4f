"""What the Array API standard lacks, and the fused kernels. Only this package names a backend."""
