"""Models from other libraries and from published equations."""
