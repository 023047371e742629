//! The kernels that a PTX text defines.

pub(super) mod signature;

/// What PTX says of one kernel.
pub(crate) struct Entry<'a> {
    pub(crate) name: &'a str,
    /// The architecture that the text is for.
    pub(crate) target: Option<&'a str>,
    /// Each parameter's declaration.
    pub(crate) parameters: Vec<String>,
    /// Its launch bounds, each with whether it is required and not just the largest.
    pub(crate) bounds: Vec<([u32; 3], bool)>,
    /// Its instructions, without comments and layout.
    pub(crate) body: String,
}

/// The text ends inside a kernel.
pub(crate) struct Truncated;

pub(crate) fn is_ptx(text: &str) -> bool {
    tokens(text).next() == Some(".version")
}

pub(crate) fn entries(text: &str) -> impl Iterator<Item = Result<Entry<'_>, Truncated>> {
    let (mut tokens, mut target) = (tokens(text), None);
    std::iter::from_fn(move || {
        loop {
            match tokens.next()? {
                ".target" if target.is_none() => target = tokens.next(),
                ".entry" => match entry(&mut tokens, target).transpose() {
                    None => {}
                    found => return found,
                },
                _ => {}
            }
        }
    })
}

/// The kernel after `.entry`, unless that only declares it.
fn entry<'a>(
    tokens: &mut impl Iterator<Item = &'a str>,
    target: Option<&'a str>,
) -> Result<Option<Entry<'a>>, Truncated> {
    let mut next = || tokens.next().ok_or(Truncated);
    let mut entry = Entry {
        name: next()?,
        target,
        parameters: Vec::new(),
        bounds: Vec::new(),
        body: String::new(),
    };
    let mut token = next()?;
    while token != "{" {
        let directive = std::mem::replace(&mut token, next()?);
        match directive {
            ".param" => {
                let mut declaration = directive.to_owned();
                while !matches!(token, ".param" | ")") {
                    declaration.extend([" ", std::mem::replace(&mut token, next()?)]);
                }
                entry.parameters.push(declaration);
            }
            ".pragma" => token = next().and_then(|_| next())?,
            ".maxntid" | ".reqntid" => {
                let mut block = [1; 3];
                for extent in &mut block {
                    let Ok(value) = token.parse() else { break };
                    (*extent, token) = (value, next()?);
                }
                entry.bounds.push((block, directive == ".reqntid"));
            }
            _ => {}
        }
        if token == ";" {
            return Ok(None);
        }
    }
    let mut depth = 1usize;
    while depth > 0 {
        let token = next()?;
        depth = depth + usize::from(token == "{") - usize::from(token == "}");
        entry.body.extend([token, " "]);
    }
    Ok(Some(entry))
}

/// Words, strings and brackets, without commas and comments.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    let is_gap = |c: char| c.is_ascii_whitespace() || c == ',';
    let is_mark = |c: char| matches!(c, '(' | ')' | '{' | '}' | ';' | '/' | '"');
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start_matches(is_gap);
            let through = |from: usize, end: &str| {
                let found = rest[from..].find(end);
                found.map_or(rest.len(), |at| from + at + end.len())
            };
            let (length, is_comment) = match rest.as_bytes() {
                [] => return None,
                [b'/', b'/', ..] => (through(2, "\n"), true),
                [b'/', b'*', ..] => (through(2, "*/"), true),
                [b'"', ..] => (through(1, "\""), false),
                _ => {
                    let word = rest.find(|c| is_gap(c) || is_mark(c));
                    (word.unwrap_or(rest.len()).max(1), false)
                }
            };
            let token;
            (token, rest) = rest.split_at(length);
            if !is_comment {
                return Some(token);
            }
        }
    })
}
