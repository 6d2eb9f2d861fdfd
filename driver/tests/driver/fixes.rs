//! Each kind of advice is applied with `accc --fix`, and the program must then be quiet and right.
//!
//! `testsuite/removals` does the same for the directives that move data and wait.

use crate::{Folder, assert_has};

const BUILD_AND_RUN: &str = "accc -acc=emulated -gpu=check main.c; ./a.out";

pub const LOOP: &str = "for (int i = 0; i < n; i++)";

/// `body` must leave `a[i] == i`, and `total` at the sum of those or at 0.
pub fn program(body: &str) -> String {
    format!(
        "#include <stdlib.h>
struct holder {{ int n, *p; }};
int table[64];
int main(void) {{
  int n = 64, total = 0, bins[4] = {{0}};
  int *a = (int *)calloc(n, sizeof(int));
{}
  for (int i = 0; i < n; i++) if (a[i] != i) return 2;
  return total != 0 && total != 2016;
}}
",
        body.replace("LOOP", LOOP).replace('@', "#pragma acc ")
    )
}

#[track_caller]
fn cures(body: &str, cured: &str) {
    let folder = Folder::with(&[("main.c", &program(body))]);
    let advice = folder.output(&format!("(set -e; {BUILD_AND_RUN}) 2>&1 || true"));
    assert_has(&advice, "`accc --fix` makes this change");
    assert_has(&folder.output("accc --fix"), "+++ main.c");
    assert_has(&folder.read("main.c"), &cured.replace('@', "#pragma acc "));
    assert_eq!(folder.succeed(BUILD_AND_RUN).stderr, "", "after:\n{advice}");
}

#[test]
fn misspelt_words() {
    cures("@paralel loop copy(a[0:n])\nLOOP a[i] = i;", "@parallel loop copy");
    cures("@parallel loop cpy(a[0:n])\nLOOP a[i] = i;", "loop copy(a");
    cures("@parallel for copy(a[0:n])\nLOOP a[i] = i;", "@parallel loop copy");
    cures("  #pragma parallel loop copy(a[0:n])\nLOOP a[i] = i;", "  @parallel loop copy");
    cures("@loop\nLOOP a[i] = i;", "@parallel loop\n");
    cures("@parallel loop reduction(-:total)\nLOOP total += a[i] = i;", "reduction(+:total)");
}

#[test]
fn misspelt_data_directives() {
    let around = |enter: &str, exit: &str| format!("@{enter}(a[0:n])\n@parallel loop\nLOOP a[i] = i;\n@{exit}(a[0:n])");
    cures(&around("enter data copyin", "data update self"), "@update self");
    cures(&around("data enter copyin", "data exit copyout"), "@exit data copyout");
    cures(&around("enter copyin", "exit data copyout"), "@enter data copyin");
    cures(&around("enter data copy", "exit data copy"), "@exit data copyout");
}

#[test]
fn missing_bounds() {
    cures("@parallel loop copy(a[:])\nLOOP a[i] = i;", "copy(a[0:n])");
    cures("@parallel loop copy(a)\nLOOP a[i] = i;", "copy(a[0:n])");
    cures("@parallel loop copy(a[0:n/2])\nLOOP a[i] = i;", "copy(a[0:n])");
    cures("@parallel loop default(none) firstprivate(n)\nLOOP a[i] = i;", "copy(a[0:n])");
    cures("int **p = &a;\n@parallel loop copy(*p[0:n])\nLOOP a[i] = i;", "copy((*p)[0:n])");
}

#[test]
fn missing_braces() {
    cures("@data copy(a[0:n])\n@update device(a[0:n])\n@parallel loop\nLOOP a[i] = i;", "{\n@update");
    cures("LOOP a[i] = i;\nif (n < 0)\n@wait\n  a[0] = 5;", "if (n < 0) {\n@wait\n  a[0] = 5;\n}");
}

#[test]
fn loops_that_are_not_independent() {
    let body = "@parallel loop\nLOOP { a[i] = i; bins[i % 4] += i; }\ntotal = bins[0] + bins[1] + bins[2] + bins[3];";
    cures(body, "@atomic update");
    let columns =
        "@parallel loop\nLOOP {\n  a[i] = i;\n  for (int k = 0; k < n / 16; k++) bins[k] += i;\n}\ntotal = bins[3];";
    cures(columns, "@atomic update");
    cures(
        "int *restrict p = bins;\n@parallel loop copy(p[0:1])\nLOOP p[0] = p[0] / 2 + (a[i] = i);",
        "copy(p[0:1]) seq",
    );
    cures("@parallel loop\nLOOP {\n@atomic read\n  a[i] += i;\n}", "@atomic update");
    cures(
        "@parallel loop gang\nLOOP { for (int k = 0; k < 4; k++) bins[k] = i; a[i] = bins[i % 4]; }",
        "private(bins)",
    );
}

#[test]
fn a_sum_in_memory_becomes_a_reduction() {
    let folder = Folder::with(&[]);
    folder
        .succeed("cp $CHECKOUT/testsuite/cases/wrong-code/sum-in-memory-wordings.c main.c; accc -acc=emulated main.c");
    assert_has(&folder.output("accc --fix"), "reduction(+:y[i])");
    assert!(!folder.succeed("accc -acc=emulated main.c; ./a.out").stderr.contains("reduction(+:y[i])"));
}

#[test]
fn a_scalar_whose_value_is_lost() {
    cures("int last = 0;\nLOOP a[i] = i;\n@serial\n{ last = a[63]; }\na[63] = last;", "@serial copy(last)");
}

#[test]
fn objects_and_their_members() {
    let region = "@parallel loop present(h)\nLOOP h.p[i] = i;";
    cures(
        &format!(
            "struct holder h = {{n, a}};\n@enter data copyin(h.p[0:n])\n@enter data copyin(h)\n{region}\n@update self(a[0:n])"
        ),
        "attach(h.p)",
    );
    let members = "struct holder h = {n};\nh.p = malloc(h.n * sizeof(int));";
    cures(&format!("{members}\n@data copyin(h)\n{{\n{region}\n}}\nLOOP a[i] = h.p[i];"), "copy(h.p[0:h.n])");
}

const TYPO: &str = "@parallel loop cpy(a[0:n])\nLOOP a[i] = i;";

#[test]
fn a_file_that_has_changed_is_left_alone() {
    let folder = Folder::with(&[("main.c", &program(TYPO))]);
    folder.succeed("accc -acc=emulated main.c || echo '// edited' >>main.c");
    folder.fail("accc --fix", "main.c has changed since");
    assert_has(&folder.succeed("accc --fix").stderr, "no fix is recorded");
}

#[test]
fn only_the_named_files_change_and_a_dry_run_changes_none() {
    let text = program(TYPO);
    let folder = Folder::with(&[("one.c", &text), ("two.c", &text)]);
    folder.succeed("for file in one.c two.c; do ! accc -acc=emulated -c $file; done");
    assert_has(&folder.output("accc --fix -dryrun"), "+++ two.c");
    assert_eq!(folder.read("two.c"), text);
    folder.succeed("accc --fix one.c");
    assert_eq!([folder.read("one.c"), folder.read("two.c")], [text.replace("cpy", "copy"), text]);
}

#[test]
fn line_ends_foreign_bytes_links_and_modes_are_kept() {
    let folder = Folder::with(&[("plain.c", &program("LOOP a[i] = i;\nif (n < 0)\n@wait\n  a[0] = 5;"))]);
    folder.succeed(
        r"(printf '// caf\351\n'; cat plain.c) | sed 's/$/\r/' >real.c; chmod 640 real.c; ln -s real.c main.c
          accc -acc=emulated main.c; accc --fix",
    );
    let report =
        folder.output(r"readlink main.c; stat -c %a real.c; LC_ALL=C grep -c $'caf\351' real.c; grep -c '0) {' real.c");
    assert_eq!(report, "real.c\n640\n1\n1\n");
    assert_eq!(folder.output(r"LC_ALL=C grep -vc $'\r$' real.c || true"), "0\n");
}

#[test]
fn editors_get_clangs_form() {
    let folder = Folder::with(&[("main.c", &program(TYPO))]);
    let said = folder.output("accc -acc=emulated -fdiagnostics-parseable-fixits main.c 2>&1 || true");
    assert_has(&said, "\nfix-it:\"main.c\":{7:27-7:30}:\"copy\"\n");
}
