use super::*;

const VARIABLES: [&str; 3] = ["x", "y", "z"];

fn value(text: &str) -> Result<i64> {
    let values = Values::from([("n".into(), 1000), ("tile".into(), 32)]);
    text.parse::<Expr>()?.evaluate(&values)
}

fn message(text: &str) -> String {
    value(text).unwrap_err().to_string()
}

#[test]
fn precedence_and_rounding() {
    for (text, expected) in [
        ("(tile+8)*(tile + 8)*4", 6400),
        ("2 + 3 * 4 - 10 / 3", 11),
        ("10 - 3 - 2", 5),
        ("-7 / 2", -4),
        ("7 / -2", -4),
        ("-7 % 4", 1),
        ("ceil_div(n, tile)", 32),
        ("ceil_div(1024, tile)", 32),
        ("max(1, min(n, tile, 99))", 32),
        ("1 << 2 + 1", 8),
        ("1 << 4 < 17", 1),
        ("1_000_000 >> 1", 500_000),
        ("n % tile == 0 || tile <= 32 && !0", 1),
        ("0 && 1 / 0", 0),
    ] {
        assert_eq!(value(text), Ok(expected), "{text}");
    }
}

#[test]
fn the_caret_stands_under_the_fault() {
    assert!(message("n / (tile - 32)").ends_with("zero\n    n / (tile - 32)\n      ^"));
    assert!(message("2 * tiel").contains("did you mean `tile`?"));
    assert!(message("0 && tiel").ends_with("\n    0 && tiel\n         ^"));
    assert!(message("n\u{a0}× 2").ends_with("\n      ^"));
    assert!(message("1 << 62 << 1").contains("overflows"));
    assert!(message("1 < n < 3").contains("&&"));
    assert!(message("2.5").contains("whole number"));
}

#[test]
fn limits_refuse_and_long_sums_do_not() {
    assert!(message(&"(".repeat(4000)).contains("nests"));
    assert!(message(&"-".repeat(4000)).contains("nests"));
    assert!(message(&"1+".repeat(1_000_000)).len() < 200);
    assert_eq!(value(&("1+".repeat(2000) + "1")), Ok(2001));
}

#[test]
fn affine_forms_keep_the_written_order() {
    let none = Values::new();
    let last = |text: &str| text.parse::<Expr>().unwrap().last_term(VARIABLES, &none);
    assert_eq!(last("2*y - 3"), Ok(Affine::constant(-3)));
    assert_eq!(last("3 - 2*y").unwrap().slopes, [0, -2, 0]);
    assert_eq!(last("(y - 3)").unwrap().slopes, [0, 1, 0]);
    let message = last("(x * y)").unwrap_err().to_string();
    assert!(message.starts_with("not affine") && message.ends_with("\n       ^"));
}

#[test]
fn random_text_never_panics_and_affine_forms_agree_with_values() {
    let pieces: Vec<&str> =
        "x y z x y 1 2 7 + + - - * * / % ( ) ( ) << < == && ! , min( ceil_div( é 9223372036854775807"
            .split(' ')
            .collect();
    let values = Values::from([("x".into(), 3), ("y".into(), -5), ("z".into(), 11)]);
    let mut random = fastrand::Rng::with_seed(1);
    let mut compared = 0;
    for _ in 0..60_000 {
        let text: String = (0..random.usize(1..9))
            .map(|_| pieces[random.usize(..pieces.len())].to_owned() + " ")
            .collect();
        let Ok(expr) = text.parse::<Expr>() else {
            continue;
        };
        let form = expr.affine(VARIABLES, &Values::new());
        if let (Ok(form), Ok(value)) = (form, expr.evaluate(&values)) {
            let [x, y, z] = form.slopes.map(i128::from);
            let from_form = i128::from(form.constant) + 3 * x - 5 * y + 11 * z;
            assert_eq!(from_form, i128::from(value), "{text}");
            compared += 1;
        }
    }
    assert!(compared > 1000, "{compared}");
}
