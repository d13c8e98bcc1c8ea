"""Turn an exported model into a portable one, which holds no code and no patient's row."""
