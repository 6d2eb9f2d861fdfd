//! Kernels call the `__device__` functions of nvcc's relocatable objects. `make test-gpu` runs these tests.

use crate::Folder;

const RESULT: &str = "1090 480 16\n-6 12 23, 3.5 12.5 5\n";

fn compiled(nvcc_flags: &str) -> Folder {
    let folder = Folder::with_project("cuda-routines");
    folder.succeed(&format!(
        "nvcc -c -rdc=true -Xcompiler -fPIC {nvcc_flags} physics.cu; accc -acc=gpu -fPIC -c main.c shifted.c"
    ));
    folder
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn kernels_share_device_variables_with_cuda_and_pass_structs() {
    let folder = compiled("-arch=native --generate-code=arch=compute_75,code=compute_75");
    for link in [
        "accc -acc=gpu -cuda main.o shifted.o physics.o",
        "ar rc libphysics.a physics.o; accc -Mcuda main.o shifted.o -L. -lphysics -lcudadevrt -Wl,--gc-sections",
        "accc -acc=gpu -cuda -shared main.o shifted.o physics.o -o all.so; gcc ./all.so",
        "nvcc -dlink -arch=native physics.o -o own.o; accc -acc=gpu -cuda main.o shifted.o own.o physics.o",
    ] {
        assert_eq!(folder.output(&format!("rm -f a.out; {link}; ./a.out")), RESULT, "{link}");
    }
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn the_driver_links_again_for_a_newer_gpu() {
    let folder = compiled("");
    assert_eq!(folder.output("accc -ta=tesla:cc35 -Mcuda main.c shifted.c physics.o; ./a.out"), RESULT);
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn relocatable_cuda_kernels_run_without_any_region() {
    let folder = compiled("");
    let program = "echo 'int calls(void); int main(void) { return calls() - 1; }' >plain.c";
    folder.succeed(&format!("{program}; accc -cuda plain.c physics.o; ./a.out"));
    // Nothing is taken from this archive.
    folder.succeed("ar rc libphysics.a physics.o; echo 'int main(void) {}' >none.c; accc -cuda none.c -L. -lphysics");
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn mistakes_are_named() {
    let folder = compiled("");
    folder.fail("accc -acc=gpu main.o shifted.o physics.o", "objects from `nvcc -rdc=true` need `-cuda` on the link");
    folder.succeed("nvcc -c physics.cu -o whole.o");
    folder.fail("accc -acc=gpu -cuda main.o shifted.o whole.o", "needs `nvcc -rdc=true`");
    folder.succeed("sed -i 's/scaled(float value)/scaled(float value, int)/' physics.h");
    folder.succeed("sed -i 's/scaled(i)/scaled(i, 0)/' shifted.c");
    folder.fail("accc -acc=gpu -cuda main.o shifted.c physics.o", "`scaled` is declared with one type");
}
