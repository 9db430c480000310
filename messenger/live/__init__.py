"""Live delivery: `/events`, a stream of Server-Sent Events for each open browser or client."""
