"""Statistics of stored predictions. They are computed once, stored, and finished by the views."""
