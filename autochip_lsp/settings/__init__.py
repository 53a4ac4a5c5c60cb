"""What the user can set, where it is read from, and how far a project is trusted."""

from autochip_lsp.settings.endpoints import Endpoint, endpoint, provider_names, split_model
from autochip_lsp.settings.json_schema import reference_table, schema
from autochip_lsp.settings.locations import user_config_path
from autochip_lsp.settings.model import Price, ProviderSettings, Settings, Step
from autochip_lsp.settings.sources import load, project_config_path

__all__ = [
    "Endpoint",
    "Price",
    "ProviderSettings",
    "Settings",
    "Step",
    "endpoint",
    "load",
    "project_config_path",
    "provider_names",
    "reference_table",
    "schema",
    "split_model",
    "user_config_path",
]
