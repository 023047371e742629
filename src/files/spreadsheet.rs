//! Keeping text from being taken for a formula when a spreadsheet opens a CSV file.

fn looks_like_formula(text: &str) -> bool {
    // Text that already has a guard gets another, so that taking one off gives it back.
    text.trim_start_matches(['\'', ' '])
        .starts_with(['=', '+', '-', '@', '\t', '\r', '\n'])
}

/// `text`, after an apostrophe if it needs one.
pub(crate) fn guarded(text: &str) -> String {
    format!("{}{text}", if looks_like_formula(text) { "'" } else { "" })
}

/// The reverse of [`guarded`].
pub(crate) fn unguarded(text: &str) -> &str {
    let bare = text.strip_prefix('\'');
    bare.filter(|rest| looks_like_formula(rest)).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_and_none_starts_a_formula() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..2000 {
            let letters = (0..random.usize(..5)).filter_map(|_| random.choice(*b"='@ -\ta"));
            let text: String = letters.map(char::from).collect();
            let cell = guarded(&text);
            assert!(!cell.trim_start().starts_with(['=', '@', '-']), "{cell}");
            assert_eq!(unguarded(&cell), text);
        }
    }
}
