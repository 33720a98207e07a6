"""Pages that need no server: every state of their sliders is computed beforehand."""
