"""config/horizon.php for a test's application."""

import json

from .laravel import LaravelApp


def configure_horizon(laravel: LaravelApp, supervisors: dict, **others: object) -> None:
    """Writes the file. Each supervisor is for every environment, on the connection `redis`."""
    environments = {"*": {name: {"connection": "redis", **options}
                          for name, options in supervisors.items()}}
    text = json.dumps({"defaults": {}, "waits": {}, "environments": environments, **others})
    draft = laravel.folder / "horizon.draft"
    draft.write_text(f"<?php return json_decode(<<<'JSON'\n{text}\nJSON, true);\n")
    draft.replace(laravel.folder / "config/horizon.php")
