//! The instructions that the GPU gets. `ptxas` checks them where there is a toolkit.

use crate::harness::{Program, c, toolkit};
use accc_ir::options::GpuOptions;

fn assert_has(ptx: &str, instructions: &[&str]) {
    for instruction in instructions {
        assert!(ptx.contains(instruction), "no {instruction} in\n{ptx}");
    }
}

#[test]
fn primitives_and_atomics_are_single_instructions() {
    let ptx = c(r#"
int lane(void) asm("accc.lane"), gangs(int) asm("accc.gangs"), shuffle(int, int, int) asm("accc.shuffle");
void barrier(void) asm("accc.barrier"), warp_barrier(int) asm("accc.warp_barrier");
void kernel(double *sum) {
  barrier(), warp_barrier(-1);
  __atomic_fetch_add(sum, shuffle(-1, lane(), gangs(2)), __ATOMIC_RELAXED);
}"#)
    .ptx(toolkit());
    assert_has(&ptx, &[".entry kernel", "%tid.x", "%nctaid.z", "bar.sync", "bar.warp.sync", "shfl.sync.idx"]);
    assert_has(&ptx, &["atom.global.add.f64"]);
}

#[test]
fn floating_point_follows_the_options() {
    let mut program = c("float sqrtf(float); double sqrt(double);
void kernel(volatile float *x, double *y) {
  float product = x[1] * x[2];
  x[0] = 1.0f / sqrtf(x[0]), x[1] = product + x[3], x[2] = x[4] * x[5] + x[6], x[3] /= x[7], *y = sqrt(*y);
}");
    let ieee = program.ptx(toolkit());
    assert_has(&ieee, &["sqrt.rn.f32", "div.rn.f32"]);
    assert_eq!(ieee.matches("fma.rn.f32").count(), 2, "{ieee}");
    let unfused = program.ptx(GpuOptions { no_fma: true, ..toolkit() });
    assert!(unfused.contains("mul.rn.f32") && !unfused.contains("fma."), "{unfused}");
    let fast = program.ptx(GpuOptions { fast_math: true, ..toolkit() });
    assert_has(&fast, &["rsqrt.approx.ftz.f32", "div.approx.ftz.f32", "fma.rn.ftz.f32", "sqrt.rn.f64"]);
}

#[test]
fn libdevice_is_needed_only_for_what_does_not_fold() {
    let without = || GpuOptions { libdevice: None, ..toolkit() };
    let folds = "double pow(double, double), atan(double);\nvoid kernel(double *x) { *x = pow(*x, 2) * atan(1); }";
    assert!(!c(folds).ptx(without()).contains("call"));
    let mut program = c("float expf(float);\nvoid kernel(float *x) { *x = expf(*x); }");
    assert!(program.try_nvptx(without()).is_none());
    assert!(program.messages().contains("`expf` on a GPU") && program.messages().contains("test.c:2"));
    assert!(program.try_nvptx(GpuOptions { libdevice: Some("Cargo.toml".into()), ..toolkit() }).is_none());
    assert!(program.messages().contains("cannot read Cargo.toml"));
}

#[test]
fn images_follow_the_requested_capabilities() {
    let mut program = c("void kernel(int *p) { *p = 1; }");
    let gpu = GpuOptions { capabilities: vec![90, 35], line_info: true, max_registers: Some(40), ..toolkit() };
    let code = program.try_nvptx(gpu).unwrap_or_else(|| panic!("{}", program.messages()));
    assert_has(&code.ptx, &[".target sm_70\n", ".loc", ".maxnreg 40", ".const .align 8 .b8 imports[8]"]);
    let images = code.plan.make(&code.ptx, &mut Default::default()).unwrap();
    let images: Vec<_> = images.iter().map(|image| (image.capability, image.binary)).collect();
    let cubins = if toolkit().ptxas.is_some() { &[(70, true), (90, true)][..] } else { &[] };
    assert_eq!(images, [cubins, &[(70, false)]].concat());
}

#[test]
fn calls_across_files_keep_the_hosts_way_of_passing_values() {
    let mut program = c("struct big { long double x; int y[5]; };
struct big routine_a(struct big, _Complex float, __int128);
_Complex double routine_b(), routine_c(long double);
void kernel(struct big *p, _Complex double *z) {
  *p = routine_a(*p, *z, p->y[0]);
  *z = routine_b(1, 2.0) + routine_c(p->x);
}");
    let code = program.try_nvptx(GpuOptions { ptx_info: true, ..toolkit() });
    let code = code.unwrap_or_else(|| panic!("{}", program.messages()));
    assert_has(&code.ptx, &["accc_routine_routine_a", ".param .b64 accc_routine_routine_b_param_1"]);
    assert!(code.plan.make(&code.ptx, &mut Default::default()).unwrap().iter().all(|image| !image.binary));
}

#[test]
fn global_variables_are_known_not_to_overlap() {
    let ptx = c("float a[64], b[64], scale;\nvoid kernel(int i) { a[i] = scale * b[i]; a[i + 1] = scale + b[i]; }")
        .ptx(toolkit());
    assert_eq!(ptx.matches("ld.global").count(), 2, "{ptx}");
}

#[test]
fn a_swap_on_the_stack_is_no_atomic() {
    let ptx = c("void kernel(int *p) { int own[2] = {*p}; *p = __sync_bool_compare_and_swap(own, 1, 2) + *own; }")
        .ptx(toolkit());
    assert!(!ptx.contains("atom"), "{ptx}");
}

#[test]
fn long_double_survives_the_hosts_fast_math() {
    let source = "void kernel(long double *p, int n) { long double sum = 1; while (n--) sum += p[n]; *p = sum; }";
    assert_has(&Program::new("test.c", source, &["-ffast-math"]).ptx(toolkit()), &["f64"]);
}

#[test]
fn aligned_records_take_wide_accesses_behind_a_test() {
    let ptx = c("typedef struct __attribute__((packed)) { float x, y, z; int kind; } Site;
typedef struct { double low, high; } Range;
void kernel(int n, Site *sites, Range **ranges, float *table, double *result) {
  float sum = 0;
  for (int i = 0; i < n; i++) {
    Site site = sites[i];
    if (site.x * site.y < site.z) sum += table[site.kind];
  }
  *result = sum + (*ranges)[n].high - (*ranges)[n].low;
}")
    .ptx(toolkit());
    assert_has(&ptx, &["ld.global.v4.b32", "ld.global.b8", ".v2.b64"]);
}

#[test]
fn records_that_cannot_all_be_aligned_are_read_by_the_byte() {
    let ptx = c("typedef struct __attribute__((packed)) { char tag; int value; } Odd;
void kernel(int i, Odd *odd, int *result) { *result = odd[i].value; }")
    .ptx(toolkit());
    assert!(ptx.matches("ld.global.b8").count() == 4 && !ptx.contains("ld.global.b32"), "{ptx}");
}

#[test]
fn a_matrix_that_is_updated_in_place_is_loaded_and_stored_once() {
    let ptx = c(r#"
#define EACH(i) _Pragma("unroll") for (int i = 0; i < 7; i++)
void kernel(int at, double (*restrict m)[7][99]) {
  EACH(p) EACH(r) EACH(q) m[r][q][at] -= m[r][p][at] * m[p][q][at];
}"#)
    .ptx(toolkit());
    assert_eq!([ptx.matches("ld.global").count(), ptx.matches("st.global").count()], [49, 49]);
}

#[test]
fn only_long_formulas_take_their_constants_from_the_bank() {
    let polynomial = |degree| {
        let sum = (1..=degree).fold("1".to_owned(), |sum, term| format!("({sum}) * *x + 1.0 / {}", 2 * term + 1));
        c(&format!("void kernel(double *x) {{ *x = {sum}; }}")).ptx(toolkit()).matches("ld.const").count()
    };
    assert_eq!([polynomial(3), polynomial(20)], [0, 20]);
}

#[test]
fn a_loaded_pointer_is_global_unless_the_kernel_stores_another_kind() {
    let ptx = |first: &str| {
        let source =
            format!("void kernel(int i, short **rows) {{ short own[9] = {{1, 2}}; {first} rows[i][i] = own[i]; }}");
        c(&source).ptx(toolkit())
    };
    assert_has(&ptx(""), &["st.global.b16"]);
    assert_has(&ptx("rows[0] = own;"), &["st.b16"]);
}

#[test]
fn a_choice_among_records_of_one_array_keeps_their_alignment() {
    let ptx = c("typedef struct { double low, high; } Range;
void kernel(int i, int *index, Range *ranges, double *result) {
  Range *at = ranges + i;
  if (i < 0) at = ranges + index[index[-i]], *index = 0;
  *result = at->high - at->low;
}")
    .ptx(toolkit());
    assert_has(&ptx, &[".v2.b64"]);
}

#[test]
fn an_ordered_update_stands_between_fences() {
    let ptx = c("void kernel(int *x) { x[1] = __atomic_fetch_add(x, 1, __ATOMIC_SEQ_CST); }").ptx(toolkit());
    let (before, after) = ptx.split_once("atom.").unwrap();
    assert_has(before, &["fence.sc.gpu"]);
    assert_has(after, &["fence.acq_rel.gpu"]);
}

#[test]
fn only_a_kernel_whose_loads_stay_behind_its_wait_may_start_early() {
    let starts_early = |source: &str, capability| {
        let ptx = c(source).ptx(GpuOptions { capabilities: vec![capability], ..toolkit() });
        assert_eq!(ptx.contains("{\n\tgriddepcontrol.wait;"), ptx.contains("kernel__accc_waits"), "{ptx}");
        ptx.contains("griddepcontrol")
    };
    let plain = "void kernel(int *a, int *b) { *a = *b; }";
    assert!(starts_early(plain, 90));
    assert!(!starts_early(plain, 80));
    assert!(!starts_early("void kernel(int *restrict a, int *restrict b) { *a = *b; }", 90));
    assert!(!starts_early(
        "int f(int *p) { return *p ? f(p + *p) + f(p + 1) * 3 : 1; } void kernel(int *a) { *a = f(a); }",
        90
    ));
}

#[test]
fn a_large_struct_is_passed_by_its_address() {
    let stores = |length| {
        let source = format!(
            "struct big {{ long v[{length}]; }};
long f(struct big it, int k) {{ return k ? it.v[k] * f(it, k - 1) + f(it, k / 2) : 1; }}
void kernel(struct big *p) {{ p->v[0] = f(*p, p->v[1]); }}"
        );
        c(&source).ptx(toolkit()).matches("st.param").count()
    };
    assert!(stores(4000) < 20 && stores(60) > 60);
}
