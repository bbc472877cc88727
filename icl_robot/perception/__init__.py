"""From RGB-D frames to anchors, and from anchors to where they are now."""
