"""Words and word pieces, each with its character offsets."""
