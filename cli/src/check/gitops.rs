//! What a repository leaves to the tool that applies it: encrypted Secrets, and values that are filled in later.

use serde_json::Value;

use super::document::Document;

pub const CHECK_THE_RESULT: &str = "To judge it, pipe what your tool renders into check -f -, as from flux build";

/// Flux's and clusterctl's `${NAME}`, a value that SOPS has encrypted, or a placeholder of Argo CD's Vault plugin.
pub fn is_filled_in_later(document: &Document, text: &str) -> bool {
    // These are the providers' own.
    let has_variable = text.split("${").skip(1).any(|name| !name.starts_with("METADATA_"));
    let has_vault_path = document.value.pointer("/metadata/annotations/avp.kubernetes.io~1path").is_some();
    let has_placeholder = text.contains("<path:") || (has_vault_path && text.contains('<') && text.contains('>'));
    has_variable || has_placeholder || text.contains("ENC[")
}

/// Takes away what SOPS has added, and says whether it had.
pub fn strip_sops(object: &mut Value) -> bool {
    object.as_object_mut().and_then(|fields| fields.remove("sops")).is_some()
}

/// The name of the Secret that a controller makes of this object.
pub fn secret_made_from(document: &Document) -> Option<&str> {
    let target = match document.kind.as_str() {
        "SealedSecret" => "",
        "ExternalSecret" => document.text("spec.target.name"),
        "VaultStaticSecret" => document.text("spec.destination.name"),
        _ => return None,
    };
    Some(if target.is_empty() { &document.name } else { target })
}
