//! The serde habits of Kubernetes types, written once.

/// Declares structs in camel case whose options, lists and maps may be left out.
macro_rules! wire_types {
    ($($(#[$($attribute:tt)*])* pub struct $name:ident { $($fields:tt)* })*) => {$(
        #[serde_with::apply(
            Option => #[serde(default, skip_serializing_if = "Option::is_none")],
            Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")],
            BTreeMap => #[serde(default, skip_serializing_if = "BTreeMap::is_empty")],
        )]
        #[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
        $(#[$($attribute)*])*
        #[serde(rename_all = "camelCase")]
        pub struct $name { $($fields)* }
    )*};
}

/// Declares parts of foreign kinds. Every field may be missing, so that no object stops a watch.
#[macro_export]
macro_rules! partial_types {
    ($($(#[$($attribute:tt)*])* pub struct $name:ident { $($fields:tt)* })*) => {$(
        #[serde_with::apply(
            Option => #[serde(skip_serializing_if = "Option::is_none")],
            Vec => #[serde(skip_serializing_if = "Vec::is_empty")],
            BTreeMap => #[serde(skip_serializing_if = "BTreeMap::is_empty")],
            String => #[serde(skip_serializing_if = "String::is_empty")],
        )]
        #[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
        $(#[$($attribute)*])*
        #[serde(default, rename_all = "camelCase")]
        pub struct $name { $($fields)* }
    )*};
}
