"""Tables, figures and documents, from the warehouse alone."""
