"""A portable model as one web page that works offline."""
