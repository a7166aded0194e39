"""The paper's network and training recipe."""
