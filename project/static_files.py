from whitenoise.storage import CompressedManifestStaticFilesStorage


class HashedStorage(CompressedManifestStaticFilesStorage):  # type: ignore[misc]
    # So that a script never runs with an older release's modules, which a browser has kept.
    support_js_module_import_aggregation = True
