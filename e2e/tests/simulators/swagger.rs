//! The check of requests against the installer's API definition.

use openshift_agent_lab::{
    json::random_uuid,
    sim::installer::rest::swagger::{self, Definition},
};
use serde_json::{Value, json};

#[test]
fn each_kind_of_fault_is_found() {
    let thing = json!({"required": ["name"], "properties": {
        "name": {"type": "string", "pattern": "^a", "maxLength": 2},
        "sizes": {"type": "array", "items": {"type": "integer", "minimum": 1}},
        "role": {"type": "string", "enum": ["x"]},
    }});
    let parameters = json!([
        {"in": "path", "name": "id", "type": "string", "format": "uuid", "required": true},
        {"in": "query", "name": "limit", "type": "integer"},
        {"in": "body", "name": "thing", "required": true, "schema": {"$ref": "#/definitions/thing"}},
    ]);
    let paths = json!({"/v2/things/{id}": {"post": {"parameters": parameters}}});
    let definition = Definition(json!({"paths": paths, "definitions": {"thing": thing}}));
    let (path, good) = (&format!("things/{}", random_uuid()), json!({"name": "a", "sizes": [1]}));
    let check = |method, path: &str, (key, value): (&str, &str), body: &Value| {
        definition.check(method, path, &[(key.into(), value.into())], body).err().unwrap_or_default()
    };
    let limit = ("limit", "1");
    assert_eq!(check("POST", path, limit, &good), "");
    for (fault, expected) in [
        (check("GET", path, limit, &good), "no such method"),
        (check("POST", "others", limit, &good), "no such path"),
        (check("POST", "things/x", limit, &good), "id breaks its format"),
        (check("POST", path, ("limit", "x"), &good), "limit breaks its type"),
        (check("POST", path, ("other", "1"), &good), "unknown query parameter"),
        (check("POST", path, limit, &Value::Null), "thing is required"),
        (check("POST", path, limit, &json!({})), "required keys"),
        (check("POST", path, limit, &json!({"name": "b"})), "pattern"),
        (check("POST", path, limit, &json!({"name": "abc"})), "length"),
        (check("POST", path, limit, &json!({"name": "a", "sizes": [0]})), "range"),
        (check("POST", path, limit, &json!({"name": "a", "role": "y"})), "enum"),
        (check("POST", path, limit, &json!({"name": "a", "other": 1})), "unknown key"),
    ] {
        assert!(fault.contains(expected), "{fault:?} lacks {expected:?}");
    }
}

#[test]
#[ignore = "needs LAB_UPSTREAM_SWAGGER"]
fn the_lab_holds_our_requests_to_the_installers_real_definition() {
    assert_eq!(swagger::check("GET", "clusters", &[], &Value::Null), Ok(()));
    assert!(swagger::check("POST", "clusters", &[], &json!({})).unwrap_err().contains("required"));
}
