-- From format 2, that of foldbench 0.2.0.
SELECT 1;
