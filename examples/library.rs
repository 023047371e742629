//! Measures a kernel of your own from Rust: `cargo run --release --example library [FILE.toml]`.

use gpubench::{Benchmark, Result};

fn main() -> Result<()> {
    let saxpy = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/saxpy.toml");
    let description = std::env::args_os().nth(1).unwrap_or(saxpy.into());
    let results = Benchmark::new().spec(description)?.quick(true).run()?;
    for point in &results.points {
        let (paradigm, device, kernel) = (&point.paradigm, &point.device, &point.kernel);
        let share = point.roofline.and_then(|place| place.share_of_roof);
        let outcome = match (share, &point.message) {
            (Some(share), _) => format!("{:.0}% of its roof", 100.0 * share),
            (None, message) => message.clone().unwrap_or("no roof".into()),
        };
        println!(
            "{kernel} on {paradigm} ({device}): {outcome}, verified: {}",
            point.verified
        );
    }
    results.save("library.json")
}
