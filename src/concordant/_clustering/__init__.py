"""The built-in k-means, and the one way in which procedures call any clusterer."""
