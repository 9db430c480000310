"""The demo shop that `bookhall up --demo` adds."""
