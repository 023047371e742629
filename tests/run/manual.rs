//! Help, completions and manual pages.

use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Outcome, Scratch, finish, program};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        every_command_has_examples_and_a_page,
        completions_are_valid_bash,
        no_color_is_honoured
    ]
}

fn every_command_has_examples_and_a_page() -> Outcome {
    let scratch = Scratch::new();
    let help = scratch.gpubench(&["--help"]).exits(0).stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let commands: Vec<&str> = names.filter(|name| !["", "help"].contains(name)).collect();
    assert!(commands.len() > 10, "{help}");
    scratch.gpubench(&["man", "pages"]).exits(0);
    scratch.gpubench(&["man"]).exits(0).says(".TH gpubench");
    for command in commands {
        scratch
            .gpubench(&[command, "--help"])
            .exits(0)
            .says("Examples:")
            .says(&format!("gpubench {command} "));
        assert!(
            scratch
                .path(&format!("pages/gpubench-{command}.1"))
                .exists(),
            "{command}"
        );
    }
    Ok(())
}

fn completions_are_valid_bash() -> Outcome {
    let scratch = Scratch::new();
    let script = scratch
        .gpubench(&["completions", "bash"])
        .exits(0)
        .says("--paradigm")
        .stdout;
    assert!(!script.contains("worker"));
    finish(
        Command::new(program("bash")?)
            .arg("-n")
            .arg(scratch.write("completions", script)),
    )
    .exits(0);
    Ok(())
}

fn no_color_is_honoured() -> Outcome {
    let scratch = Scratch::new();
    let mut help = scratch.command(&["--help"]);
    assert!(
        finish(help.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1"))
            .stdout
            .contains('\x1b')
    );
    assert!(!finish(help.env("NO_COLOR", "1")).stdout.contains('\x1b'));
    Ok(())
}
