"""The fast CPU recurrence and fused operations. Writing a layer needs none of this."""
