"""The page that reviews a trip."""
