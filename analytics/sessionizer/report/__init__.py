"""report.html: `figures` counts, `timeline` and `flow` lay out, and `page` fills the template."""
