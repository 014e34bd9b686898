"""What every layer shares: errors, statuses, frames, limits, the model format, pictures and safe writes."""
