//! The text of `--help`, against the files in `snapshots`. `INSTA_UPDATE=always` accepts a change.

use omniprobe_tests::{Run, omniprobe};

#[test]
fn help_is_as_it_was() {
    for command in [
        "",
        "advise",
        "analyze",
        "diff",
        "merge",
        "capture",
        "replay",
        "tune",
        "mcp",
        "daemon",
        "cc",
        "plugin",
        "doctor",
        "completions",
    ] {
        let help = omniprobe().args(command.split_whitespace()).arg("--help").env("COLUMNS", "120").succeed().stdout;
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(format!("omniprobe {command}").trim_end().replace(' ', "-"), help);
        });
    }
}
