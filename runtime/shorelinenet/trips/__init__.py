"""Recorded trips: their files, their events and the page that reviews them."""
