"""Decision problems: how they are stated, scored and lowered to arrays."""
