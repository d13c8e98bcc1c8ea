-- A metric moved onto 0 to 1. Log loss has no highest value.
CREATE MACRO _to_share(value, lowest, highest) AS
CASE WHEN highest IS NULL THEN 1 - exp(-value) ELSE (value - lowest) / (highest - lowest) END;

-- The inverse of _to_share.
CREATE MACRO _from_share(share, lowest, highest) AS CASE
    WHEN highest IS NOT NULL THEN lowest + share * (highest - lowest)
    WHEN share IS NOT NULL THEN -ln(greatest(1 - share, 1e-300))
END;

-- A value kept within limits, of which either may be NULL. NULL stays NULL.
CREATE MACRO _within(value, lowest, highest) AS
CASE WHEN value < lowest THEN lowest WHEN value > highest THEN highest ELSE value END;
