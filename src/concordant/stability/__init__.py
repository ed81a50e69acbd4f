"""How much clusterings of perturbed data disagree."""
