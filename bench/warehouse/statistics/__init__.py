"""What needs the rows themselves. It is computed once, stored, and finished by the views."""
