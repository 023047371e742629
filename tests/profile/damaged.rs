//! Files as people save them, cut them and spoil them.

use gpubench::internals::profile::{ReadOptions, read};
use gpubench::model::Point;
use libtest_mimic::Trial;

use crate::common::{LAUNCHES, ncu_csv, points, run};
use crate::export::Export;
use crate::support::{Outcome, Scratch};
use crate::tables::{FIGURES, table};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        saved_forms_give_the_clean_figures,
        a_cut_file_never_gives_a_wrong_figure,
        mutations_never_panic,
        bad_files_are_named_and_the_rest_is_reported,
        an_oversized_file_is_refused_unread,
    ]
}

const MARKERS: &str = "1 2 1\n0:a-0\n1:b-c-0\n\
    0 0 0 1 2.500000e-03 3 1.000000e+06 0.000000e+00 4.000000e+10 \n\
    1 0 0 7 1.250000e-01 3 0.000000e+00 2.000000e+03 1.500000e+11 \n";
const RAW_PAGE: &str = "\"ID\",\"Kernel Name\",\"gpu__time_duration.sum\",\"dram__bytes.sum\"\n\
    \"\",\"\",\"us\",\"Mbyte\"\n\"0\",\"a\",\"12.5\",\"1024.25\"\n\"1\",\"b\",\"1.125\",\"3.5\"\n";
const TRANSPOSED: &str = "ID,0,1\nFunction Name,a,b\ngpu__time_duration.sum [us],12.5,1.125\n\
    dram__bytes.sum [Mbyte],1024.25,3.5\nlaunch__function_pcs,1,1\n";

fn files() -> [String; 5] {
    let table = table(&[
        ("A", "FP32", "a", FIGURES),
        ("A", "FP64", "b", [1.125, 3.0, 2.0, 4e9, 5e9]),
    ]);
    [
        ncu_csv(&LAUNCHES[1..2]),
        RAW_PAGE.into(),
        TRANSPOSED.into(),
        table,
        MARKERS.into(),
    ]
}

type Figures = Vec<[Option<f64>; 4]>;

fn figures(scratch: &Scratch, contents: &[u8]) -> gpubench::Result<Figures> {
    let results = read(&scratch.write("größe 1", contents), &ReadOptions::default())?;
    let of = |p: &Point| {
        [
            p.duration_s,
            p.flop,
            p.bytes.dram,
            p.roofline.and_then(|r| r.memory_roof),
        ]
    };
    Ok(results.points.iter().map(of).collect())
}

fn rewritten(text: &str, delimiter: u8, change: fn(Vec<&str>) -> Vec<String>) -> Vec<u8> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .from_reader(text.as_bytes());
    let mut writer = csv::WriterBuilder::new()
        .delimiter(delimiter)
        .from_writer(Vec::new());
    for row in reader.records() {
        writer
            .write_record(change(row.unwrap().iter().collect()))
            .unwrap();
    }
    writer.into_inner().unwrap()
}

/// As a German spreadsheet saves it.
fn with_semicolons(text: &str) -> Vec<u8> {
    rewritten(text, b';', |row| {
        let cell = |cell: &str| {
            cell.parse::<f64>()
                .map_or(cell.to_owned(), |_| cell.replace('.', ","))
        };
        row.into_iter().map(cell).collect()
    })
}

fn reversed(text: &str) -> Vec<u8> {
    rewritten(text, b',', |row| {
        row.into_iter().rev().map(str::to_owned).collect()
    })
}

fn saved_forms_give_the_clean_figures() -> Outcome {
    let scratch = Scratch::new();
    for text in files() {
        let clean = figures(&scratch, text.as_bytes()).unwrap();
        assert!(clean.iter().all(|point| point[0].is_some()));
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let mut forms = vec![
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            windows.into_bytes(),
            text.replace('\n', "\n\n").into_bytes(),
            text.trim_end().into(),
        ];
        if text != MARKERS {
            forms.push(with_semicolons(&text));
            forms.push(format!("My \"run, of today\n\n{text}").into_bytes());
            if text != TRANSPOSED {
                forms.push(reversed(&text));
            }
            forms.push(text.to_uppercase().into_bytes());
        }
        for form in forms {
            assert_eq!(
                figures(&scratch, &form).as_ref(),
                Ok(&clean),
                "{}",
                String::from_utf8_lossy(&form)
            );
        }
    }
    Ok(())
}

fn a_cut_file_never_gives_a_wrong_figure() -> Outcome {
    let scratch = Scratch::new();
    for text in files() {
        let clean = figures(&scratch, text.as_bytes()).unwrap();
        for length in (0..text.len()).step_by(1 + text.len() / 600) {
            let cut = figures(&scratch, &text.as_bytes()[..length]).unwrap_or_default();
            for (cut, clean) in cut.iter().flatten().zip(clean.iter().flatten()) {
                assert!(
                    cut.is_none() || cut == clean,
                    "{cut:?} from {}",
                    &text[..length]
                );
            }
        }
    }
    Ok(())
}

fn mutations_never_panic() -> Outcome {
    const PIECES: [&str; 14] = [
        "\"",
        ",",
        "\n",
        ":",
        "-",
        "ID",
        "nan",
        "1e999",
        "99999999999999999999",
        "é",
        "[",
        "<",
        "0",
        " ",
    ];
    let scratch = Scratch::new();
    Export::new(&scratch.path("db"), 1)
        .busy(0, (0, 200_000), 50, 50)
        .range("a", (0, 300_000))
        .kernel(1, (2, 3));
    let database = std::fs::read(scratch.path("db")).unwrap();
    let mut random = fastrand::Rng::with_seed(3);
    let mut accepted = 0;
    for original in files()
        .map(String::into_bytes)
        .into_iter()
        .chain([database])
    {
        for _ in 0..400 {
            let mut bytes = original.clone();
            for _ in 0..random.usize(1..5) {
                let (at, piece) = (random.usize(..bytes.len()), random.choice(PIECES).unwrap());
                let replaced = if original.contains(&0) {
                    piece.len()
                } else {
                    random.usize(..8)
                };
                bytes.splice(at..bytes.len().min(at + replaced), piece.bytes());
            }
            let figures = figures(&scratch, &bytes).unwrap_or_default();
            assert!(
                figures
                    .iter()
                    .flatten()
                    .flatten()
                    .all(|f| f.is_finite() && *f >= 0.0)
            );
            accepted += usize::from(!figures.is_empty());
        }
    }
    assert!((200..2200).contains(&accepted), "{accepted}");
    Ok(())
}

fn bad_files_are_named_and_the_rest_is_reported() -> Outcome {
    let scratch = Scratch::new();
    Export::benchmark(&scratch.path("good.sqlite"), 2);
    let whole = std::fs::read(scratch.path("good.sqlite")).unwrap();
    scratch.write("cut.sqlite", &whole[..whole.len() / 2]);
    scratch.write("empty.csv", "");
    scratch.write("picture.csv", b"\x89PNG\r\n\x1a\n\0\0");
    scratch.write(
        "log.csv",
        "==PROF== Connected\n==ERROR== ERR_NVGPUCTRPERM - no permission\n",
    );
    scratch.write(
        "totals.csv",
        table(&[("A", "FP32", "a", FIGURES)]) + "Total,,,,,,,,1.0,,2.0,,,,\n",
    );
    let other = rusqlite::Connection::open(scratch.path("other.sqlite")).unwrap();
    other
        .execute_batch("CREATE TABLE songs (name TEXT)")
        .unwrap();
    let finished = (run(&scratch, "report . --json", &[]).exits(1))
        .says("cut.sqlite: is damaged or cut short")
        .says("empty.csv: is empty")
        .says("picture.csv: is not a file that gpubench reads")
        .says("totals.csv: line 3: names no Executable")
        .says("ERR_NVGPUCTRPERM")
        .says("other.sqlite: is an SQLite database, but not one of nsys");
    assert_eq!(points(&finished).len(), 2);
    assert_eq!(std::fs::read(scratch.path("good.sqlite")).unwrap(), whole);
    Ok(())
}

fn an_oversized_file_is_refused_unread() -> Outcome {
    let scratch = Scratch::new();
    let path = scratch.write("huge.csv", ncu_csv(&LAUNCHES));
    std::fs::File::options()
        .write(true)
        .open(path)
        .unwrap()
        .set_len(1 << 40)
        .unwrap();
    run(&scratch, "report huge.csv", &[])
        .exits(1)
        .says("over the limit of 512 MiB");
    Ok(())
}
