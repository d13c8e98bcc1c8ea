"""Each section is a function from a run or a board to blocks, and may yield none."""
