"""Who spoke when: from two networks' steps to points in a voice space, clusters and turns."""
