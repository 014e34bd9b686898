"""From the network's scores to a mask, a shoreline and obstacles."""
