//! Keeps the JSON Schemas under `docs/schema/` equal to the types that read those files.

use schemars::JsonSchema;

/// With `GPUBENCH_UPDATE_SCHEMAS=1` it rewrites the file instead.
pub(crate) fn assert_published<T: JsonSchema>(name: &str) {
    let path = format!(
        "{}/docs/schema/{name}.schema.json",
        env!("CARGO_MANIFEST_DIR")
    );
    let generated = serde_json::to_value(schemars::schema_for!(T)).unwrap();
    if std::env::var_os("GPUBENCH_UPDATE_SCHEMAS").is_some() {
        crate::files::atomic::write(path.as_ref(), format!("{generated:#}\n").as_bytes()).unwrap();
    }
    let published: serde_json::Value =
        serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    assert!(
        published == generated,
        "{path} is out of date; set GPUBENCH_UPDATE_SCHEMAS=1"
    );
}

#[test]
fn results() {
    assert_published::<crate::model::Results>("results");
}
