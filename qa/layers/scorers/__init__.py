"""The layers behind `SpanDecoder`. Each turns an encoded passage [B, T, D] into unmasked scores [B, T, 2]."""
