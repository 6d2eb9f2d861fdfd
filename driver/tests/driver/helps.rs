//! Each `help:` that proposes code, and has no edit for `accc --fix`, is followed here to the letter.
//!
//! `«old→new»` marks what the reader of the help would change. The program must then be quiet and right.

use crate::fixes::{LOOP, program};
use crate::{Folder, assert_has};

const FILL: &str = "@parallel loop copy(a[0:n])\nLOOP";

/// The text before or after the change.
fn version(text: &str, is_changed: bool) -> String {
    let choose = |piece: &str| match piece.split_once('»') {
        Some((change, rest)) => {
            let (old, new) = change.split_once('→').unwrap();
            [if is_changed { new } else { old }, rest].concat()
        }
        None => piece.to_owned(),
    };
    text.replace("FILL", FILL).split('«').map(choose).collect()
}

/// `text` is the body of `main`, after any other code and a line `---`. `command` builds and runs `main.c`.
#[track_caller]
fn helps_with(command: &str, help: &str, text: &str) {
    let (top, body) = text.split_once("\n---\n").unwrap_or(("", text));
    let run = |is_changed| {
        let top = version(top, is_changed).replace('@', "#pragma acc ").replace("LOOP", LOOP);
        let folder = Folder::with(&[("main.c", &format!("{top}\n{}", program(&version(body, is_changed))))]);
        folder.output(&format!("({}) 2>&1 >/dev/null || echo failed", version(command, is_changed)))
    };
    assert_has(&run(false), help);
    assert_eq!(run(true), "", "after following {help:?}");
}

#[track_caller]
fn helps(help: &str, text: &str) {
    helps_with("accc -acc=emulated -gpu=check main.c && ./a.out", help, text);
}

#[track_caller]
fn helps_in_cxx(help: &str, text: &str) {
    helps_with("accc++ -acc=emulated -gpu=check -x c++ main.c && ./a.out", help, text);
}

#[test]
fn misplaced_directives() {
    helps("`#pragma acc loop` for an inner", "FILL\n@«parallel →»loop\nfor (int k = 0; k < 1; k++) a[i] = i;");
    helps("remove one of the two", "FILL {\n«@serial→»\na[i] = i;\n}");
    helps("before or after the construct", "FILL {\n«@wait→»\na[i] = i;\n}\n«→@wait»");
    helps("put a `for` loop right after", "@parallel loop copy(a[0:n])\n«int one = 1;\n→»LOOP a[i] = i;");
    helps(
        "use `enter data` and",
        "@«→enter »data copyin(a[0:n])\nint x;\nFILL a[i] = i;\n«→@exit data copyout(a[0:n])»",
    );
    helps(
        "use `parallel` here",
        "@parallel« loop→» copy(a[0:n])\n{\n«→@loop»\nLOOP a[i] = 1;\n«→@loop»\nLOOP a[i] = i;\n}",
    );
    helps("rewrite it with `for`", "@parallel loop copy(a[0:n])\n«while (n) n--;→LOOP a[i] = i;»");
    helps(
        "`routine(name)`",
        "int same(int i) { return i; }\n@routine«→(same)» seq\nint other;\n---\nFILL a[i] = same(i);",
    );
    helps("use braces", "@data copy(a[0:n])\n«→{»\nFILL a[i] = i;\n«@end data(a)→}»");
    helps(
        "use `create` or `copyin`, and `update self`",
        "int own[64];\n@declare «copy→create»(own)\n---\nFILL own[i] = i;\n«→@update self(own)»\nLOOP a[i] = own[i];",
    );
}

#[test]
fn malformed_clauses() {
    helps("such as `parallel loop`", "@«→parallel loop»\nLOOP a[i] = i;");
    helps("end this one with `\\`", "@parallel loop copy(a[0:n], «\n→\\\n»table)\nLOOP a[i] = i;");
    helps("as in `collapse(2)`", "@parallel loop collapse«→(2)»\nLOOP for (int k = 0; k < 1; k++) a[i] = i;");
    helps("add `device` or `self`", "@enter data copyin(a[0:n])\nFILL a[i] = i;\n@update «async→self(a[0:n])»");
    helps("or on `parallel loop`", "@parallel«→ loop» gang\nLOOP a[i] = i;");
    helps("keep one of them", "@parallel loop independent« seq→»\nLOOP a[i] = i;");
    helps(
        "before the first `device_type`",
        "@parallel loop «dtype(*) gang copy(table)→copy(table) dtype(*) gang»\nLOOP a[i] = i;",
    );
    helps("use `+`, `*`", "@parallel loop reduction(«sum→+»:total)\nLOOP total += a[i] = i;");
    helps("`zero`", "@parallel loop copyout(«cleared→zero»: a[0:n])\nLOOP a[i] += i;");
    helps("as in `x` or `a[first:count]`", "@parallel loop copy(«&a[0]→a[0:n]»)\nLOOP a[i] = i;");
    helps("it takes `num`", "@kernels loop gang(«count→num»: 2)\nLOOP a[i] = i;");
    helps("a `wait` directive for each device", "FILL a[i] = i;\n@wait(devnum: 0: 1)« wait→\n@wait»(devnum: 0: 2)");
    helps(
        "`collapse(force:n)`",
        "@parallel loop collapse(«→force:»2)\nLOOP { if (i < 0) bins[0] = 0; for (int k = 0; k < 1; k++) a[i] = i; }",
    );
    helps(
        "`{ v = x; x += 1; }`",
        "FILL {\nint v;\na[i] = i;\n@atomic capture\n{ v = bins[0]; bins[0] «= v + 1→+= 1»; }\n}",
    );
}

#[test]
fn sections_that_cannot_be_mapped() {
    helps(
        "map what each element points to in a loop of `enter data`",
        "struct holder h[2] = {{32, a}, {32, a + 32}};\n@enter data copyin(h[0:2]«.p[0:32]→»)
         «→for (int k = 0; k < 2; k++) {\n@enter data copyin(h[k].p[0:32])\n}»
         @parallel loop present(h)\nLOOP h[i / 32].p[i % 32] = i;\n@update self(a[0:32], a[32:32])",
    );
    helps_in_cxx(
        "take a pointer to the elements",
        "#include <vector>\n---\nstd::vector<int> v(1);\nint *p = v.data();
         @parallel loop reduction(+:«v→p»[0:1])\nLOOP «v→p»[0] += a[i] = i;\ntotal = v[0];",
    );
}

#[test]
fn jumps() {
    helps(
        "`reduction(||:flag)`",
        "int bad = 0;\n@parallel loop«→ reduction(||:bad)»\nLOOP if ((a[i] = i) < 0) «return 1→bad = 1»;\nif (bad) return 1;",
    );
    helps("mark the loop `seq`", "@parallel loop«→ seq» copy(a[0:n])\nLOOP if ((a[i] = i) == 63) break;");
    helps("put the label before", "goto in;\n«→in:;»\n@data copy(a[0:n])\n{\n«in:;→»\nFILL a[i] = i;\n}");
}

#[test]
fn levels() {
    helps(
        "use `worker` or `vector`",
        "@routine gang\nvoid set(int *a, int n) {\n@loop gang\nLOOP\n@loop «gang→vector»\nfor (int k = 0; k < 1; k++) a[i] = i;\n}\n---\n@parallel copy(a[0:n])\nset(a, n);",
    );
    helps(
        "`gang`, then `worker`",
        "@parallel loop «vector→gang»\nLOOP\n@loop «gang→vector»\nfor (int k = 0; k < 1; k++) a[i] = i;",
    );
    let calls = |help, level: &str, levels: &str| {
        let body = "void set(int *p, int i) {\\n#pragma acc loop\\nfor (int k = 0; k < 1; k++) p[k] = i;\\n}";
        let build = format!("printf '#pragma acc routine {level}\\n{body}' >set.c; accc -acc=emulated main.c set.c");
        let call = format!("@parallel loop {levels} copy(a[0:n])\nLOOP set(a + i, i);");
        helps_with(&(build + " && ./a.out"), help, &format!("@routine {level}\nvoid set(int *, int);\n---\n{call}"));
    };
    calls("only levels coarser than `vector`", "vector", "gang« vector→»");
    calls("make it a finer routine", "«gang→vector»", "gang");
    helps(
        "make the function a `routine` with `loop`",
        "«→@routine vector»\nvoid set(int *p, int i) {\n@«parallel →»loop\nfor (int k = 0; k < 1; k++) p[k] = i;\n}\n---\nFILL set(a + i, i);",
    );
    helps(
        "or use `atomic update`",
        "@routine gang\nvoid add(int *sum) {\n@loop gang« reduction(+:sum[0:1])→»\nfor (int i = 0; i < 64; i++)\n«→@atomic update»\nsum[0] += i;\n}
---\n@parallel copy(total)\nadd(&total);\nFILL a[i] = i;",
    );
}

#[test]
fn loops_that_run_in_order() {
    helps(
        "step it by a fixed amount",
        "@parallel loop copy(a[0:n])\nfor (int i = 0; i < n; i«+= 1 + a[i] / 99→++») a[i] = i;",
    );
    helps(
        "or use `kernels`",
        "@«parallel→kernels» copy(a[0:n])\n{\nint sum = 0;\n@loop\nLOOP sum += a[i] = i;\na[0] = sum - 2016;\n}",
    );
    helps(
        "or mark the loop `seq`",
        "@serial copy(a[0:n], total)\n{\nint i = 0;\n@loop«→ seq»\nfor (i = 0; i < n; i++) a[i] = i;\ntotal = i - n;\n}",
    );
    helps(
        "add a `reduction` clause",
        "@parallel loop«→ reduction(max:total)»\nLOOP { a[i] = i; if (i == 7) total = 2016; }\nif (!total) return 1;",
    );
    helps(
        "`copy(total)` if only one",
        "@parallel loop«→ copy(total)»\nLOOP { a[i] = i; if (i == 7) total = 2016; }\nif (!total) return 1;",
    );
    helps(
        "a temporary must be `private`",
        "int k;\n@data create(k)\n@parallel loop«→ private(k)» copy(a[0:n])\nLOOP\nfor (k = 0; k < n / 64; ++k)\na[i + k] = i;",
    );
    helps_with(
        "accc -acc=emulated main.c && ./a.out",
        "add `loop independent`",
        "static void set(int *to, int *from) {\n@kernels loop«→ independent» copy(to[0:32], from[0:32])
         for (int i = 0; i < 16; i++) to[2 * i] = from[2 * i] - 1;\n}\n---\nLOOP a[i] = i;\n@data copy(a[0:n])\nset(a, a + 1);",
    );
}

#[test]
fn sizes_that_are_known_too_late() {
    helps(
        "size it by a variable that is set before",
        "@parallel loop gang\nLOOP {\nint t[«i + 1→n»];\n@loop vector\nfor (int k = 0; k <= i; k++) t[k] = k;\na[i] = t[i];\n}",
    );
    helps(
        "reduce into a variable that is declared before",
        "«→int sum = 0;»\n@parallel copy(a[0:n]«→, sum»)\n{\n«int sum = 0, *p = a[0] ? &sum : bins;→»
         @loop gang reduction(+:«p[0:1]→sum»)\nfor (int i = 1; i < n; i++) «p[0]→sum» += a[i] = i;\n}",
    );
}

#[test]
fn code_that_no_device_runs() {
    let with = |top: &str, value: &str| format!("{top}\n---\nFILL a[i] = {value};");
    helps(
        "copy it to an ordinary variable",
        "_Thread_local int own;\nint get(void) { return own; }\n---\nint copy = own;\nFILL a[i] = i + «get()→copy»;",
    );
    helps("use `double`", &with("", "(«__float128→double»)i * 1.0 / (n / 64)"));
    helps("declare it `double`", &with("", "(«long →»double)i / (n / 64)"));
    helps("use `__int128`", &with("", "(«_BitInt(256)→__int128»)i * i / (i + !i)"));
    helps("a narrower type", "static «__int128→long» sum;\nFILL __atomic_fetch_add(&sum, a[i] = i, 0);\ntotal = sum;");
    helps(
        "use a `switch`",
        "FILL {\n«void *to[] = {&&odd, &&even};\ngoto *to[i % 2];\nodd: a[i] = 0;\neven:→switch (i % 2) default:» a[i] = i;\n}",
    );
    helps(
        "`if (acc_on_device(acc_device_not_host))`",
        "#include <openacc.h>\n---\nFILL { a[i] = i; «→if (acc_on_device(acc_device_not_host)) {} else »__asm__(\"nop\"); }",
    );
    helps(
        "pass an array",
        "#include <stdarg.h>\nint first(int n, «...) { va_list l; va_start(l, n); return va_arg(l, int)→int *l) { return *l»; }
---\nFILL a[i] = first(1, «→&»i);",
    );
    helps("with `isnan`", "#include <errno.h>\n#include <math.h>\n---\nFILL a[i] = «errno→isnan(sqrt(i))» ? 0 : i;");
    helps(
        "print with `printf`",
        "#include <stdio.h>\n---\nFILE *log = stdout;\nFILL «fprintf(log, →printf(»\"%d\", a[i] = i);",
    );
    helps("draw with `rand_r`", "FILL { unsigned state = i; a[i] = i + («rand()→rand_r(&state)» < 0); }");
    helps_with(
        "printf '«→#pragma acc routine seq»\\nint same(int i) { return i; }' >same.c; accc -acc=emulated main.c same.c && ./a.out",
        "write `#pragma acc routine seq` before both",
        &with("«→@routine seq»\nint same(int i);", "same(i)"),
    );
}

#[test]
fn cxx_that_no_device_runs() {
    let shapes = "#include <typeinfo>\nstruct Base { virtual int kind() { return 0; } };\nstruct Own : Base { int kind() { return 1; } };
                  Base *hide(Base *it, int depth) { return depth ? hide(it, depth - 1) : it; }\n---\nFILL { Own own; Base *it = hide(&own, i % 2);";
    helps_in_cxx(
        "add a virtual function",
        &format!("{shapes} a[i] = i * «(typeid(*it) == typeid(Own))→it->kind()»; }}"),
    );
    helps_in_cxx("or `static_cast`", &format!("{shapes} a[i] = i * «dynamic→static»_cast<Own *>(it)->kind(); }}"));
    helps_in_cxx(
        "print with `printf`",
        "#include <cstdio>\n#include <iostream>\n---\nFILL «std::cout << (→printf(\"%d\", »a[i] = i);",
    );
    helps_in_cxx(
        "declare the parameter as a reference",
        "#include <vector>\nint at(std::vector<int> «→&»v, int i) { return v[i] + i; }\n---\nstd::vector<int> v(n);\nFILL a[i] = at(v, i);",
    );
    helps_in_cxx(
        "give the container its final size on the host",
        "#include <vector>\n---\nstd::vector<int> v«→(n)»;\n@serial loop\nLOOP «v.push_back(i)→v[i] = i»;\nLOOP a[i] = v[i];",
    );
}

#[test]
fn pointers_that_are_not_followed() {
    let through = |ty: &str, target: &str| {
        format!(
            "struct {{ {ty} }} h = {{ {target} }};\n@parallel loop copy(h)\nLOOP ((int *)h.p)[i] = i;\nLOOP a[i] = ((int *)h.p)[i];"
        )
    };
    let deep = "accc -acc=emulated -gpu=deepcopy main.c && ./a.out";
    helps_with(deep, "give it its target's type", &through("«void→int» *p;", "a"));
    helps_with(deep, "take the pointer out of the union", &through("«union { int *p; long bits; }→int *p»;", "a"));
    helps_with(deep, "allocate that on the heap", &through("int *p;", "«table→a»"));
    helps_with(
        "accc -acc=emulated -gpu=deepcopy -c main.c && accc -acc=emulated «→-gpu=deepcopy» main.o && ./a.out",
        "give -gpu=deepcopy when linking",
        &through("int *p;", "a"),
    );
}

#[test]
fn devices_queues_and_addresses() {
    let run = "accc -acc=emulated main.c && ./a.out";
    let with_api = |text: &str| format!("#include <openacc.h>\n---\nFILL a[i] = i;\n{text}");
    helps_with(
        "accc -acc=«gpu→emulated» main.c && CUDA_VISIBLE_DEVICES= ./a.out",
        "-acc=emulated to run without",
        "FILL a[i] = i;",
    );
    helps_with(
        "accc -acc=«multicore→emulated» main.c && ACC_DEVICE_TYPE=emulated ./a.out",
        "compile every file with -acc=emulated",
        "FILL a[i] = i;",
    );
    helps_with(
        run,
        "modulo",
        &with_api("acc_set_device_num(5«→ % acc_get_num_devices(acc_device_nvidia)», acc_device_nvidia);"),
    );
    helps_with(run, "use a number from 0 up", &with_api("acc_wait(«-9→9»);"));
    helps_with(run, "freed with acc_delete", &with_api("void *d = acc_copyin(a, 4);\nacc_«free(d)→delete(a, 4)»;"));
    let mapped = "void *d = acc_malloc(4);\nacc_map_data(a, d, 4);\n«→acc_unmap_data(a);»\n";
    helps_with(run, "call acc_unmap_data", &with_api(&format!("{mapped}acc_free(d);")));
    helps_with(run, "remove that mapping first", &with_api(&format!("{mapped}acc_map_data(table, d, 4);")));
}

#[test]
fn needless_copies() {
    let command = "accc -acc=emulated -gpu=aswritten main.c && NV_ACC_TIME=1 ./a.out 2>time && ! grep help: time >&2";
    helps_with(
        command,
        "a `data` construct around",
        "«→@data copy(a[0:n])»\nfor (int t = 0; t < 20; t++)\nFILL a[i] = i;",
    );
    helps_with(
        command,
        "move the `update` out of",
        "@data create(a[0:n])\n{\nfor (int t = 0; t < 20; t++) {\nFILL a[i] = i;\n«@update self(a[0:n])\n}→}\n@update self(a[0:n])»\n}",
    );
}
