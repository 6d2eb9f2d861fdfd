//! The forum programs that need managed memory or attachments run without them, by deep copy. A view costs little.

use crate::Folder;

const NO_ATTACHMENTS: &str = "/data attach(\\|data detach(\\|acc_attach(/d";

/// `edit` is a script for `sed`.
fn runs(file: &str, edit: &str, flags: &str) {
    let compiler = if file.ends_with(".cpp") { "accc++" } else { "accc" };
    Folder::with(&[]).succeed(&format!(
        "sed '{edit}' $CHECKOUT/testsuite/cases/forum/{file} >{file}; {compiler} -acc=emulated {flags} {file}; ./a.out"
    ));
}

#[test]
fn without_managed_memory() {
    runs("vector-in-worker-routine.cpp", "", "-gpu=deepcopy");
    // Only managed memory is present with no clause, or comes back from `copyin`.
    runs("managed-nested-classes.cpp", "s/present(st)/copy(st)/", "-gpu=deepcopy");
    runs("struct-managed-ragged.c", "s/copyin(lens/copy(lens/", "-gpu=deepcopy");
}

#[test]
fn a_view_of_present_data_costs_one_copy() {
    let source = r#"#include <cstdio>
extern "C" long fake_cuda_copies();
struct View { int n; double *data; };
static double a[100], b[100];
int main() {
    View in{100, a}, out{100, b};
#pragma acc enter data copyin(a, b)
    long before = fake_cuda_copies();
#pragma acc kernels
    for (int i = 0; i < in.n; i++) out.data[i] = in.data[i];
    std::printf("%ld\n", fake_cuda_copies() - before);
}"#;
    let run = "cc -shared -fPIC $CHECKOUT/runtime/tests/fake_cuda.c -o libcuda.so.1
               accc++ -acc=gpu views.cpp ./libcuda.so.1; LD_LIBRARY_PATH=. ./a.out";
    assert_eq!(Folder::with(&[("views.cpp", source)]).output(run), "2\n");
}

#[test]
fn without_attachments() {
    for file in ["attach-pointer-members.cpp", "struct-attach-and-assign.c", "assign-by-parallel-loop.cpp"] {
        runs(file, NO_ATTACHMENTS, "-gpu=deepcopy");
    }
}
