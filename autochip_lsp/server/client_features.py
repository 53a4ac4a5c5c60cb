"""What the client has declared that it can take. The server sends nothing beyond it."""

from dataclasses import dataclass

from lsprotocol import types
from pygls.capabilities import get_capability  # type: ignore[attr-defined]


@dataclass(frozen=True)
class ClientFeatures:
    apply_edit: bool
    document_changes: bool
    lens_refresh: bool
    progress: bool
    related_information: bool
    diagnostic_versions: bool
    action_literals: bool
    preferred_actions: bool
    markdown_hover: bool
    folder_completions: bool

    @staticmethod
    def declared_in(capabilities: types.ClientCapabilities, knows_autochip: bool) -> "ClientFeatures":
        def has(path: str) -> bool:
            return bool(get_capability(capabilities, path))

        formats = get_capability(capabilities, "text_document.hover.content_format") or ()
        kinds = get_capability(capabilities, "text_document.completion.completion_item_kind.value_set")
        return ClientFeatures(
            apply_edit=has("workspace.apply_edit"),
            document_changes=has("workspace.workspace_edit.document_changes"),
            lens_refresh=has("workspace.code_lens.refresh_support"),
            progress=has("window.work_done_progress"),
            related_information=has("text_document.publish_diagnostics.related_information"),
            # Not `versionSupport` alone: clients of 0.1.0 read the version whatever they declare there.
            diagnostic_versions=knows_autochip or has("text_document.publish_diagnostics"),
            action_literals=has("text_document.code_action.code_action_literal_support"),
            preferred_actions=has("text_document.code_action.is_preferred_support"),
            markdown_hover=types.MarkupKind.Markdown in formats,
            # A client that lists its kinds promises to bear any other.
            folder_completions=kinds is not None,
        )
