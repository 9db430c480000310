"""What runs between uvicorn and Django: request limits, the thread pool and error pages."""
