//! Kernels call the `__device__` functions of nvcc's relocatable objects. These tests need a GPU and its toolkit.

use crate::Folder;

const RESULT: &str = "1090 480 16\n-6 12 23, 3.5 12.5 5\n";

fn compiled(nvcc_flags: &str) -> Option<Folder> {
    accc_testsuite::gpu_is_usable().unwrap().then(|| {
        let folder = Folder::with_project("cuda-routines");
        folder.succeed(&format!(
            "nvcc -c -rdc=true -Xcompiler -fPIC {nvcc_flags} physics.cu; accc -acc=gpu -fPIC -c main.c shifted.c"
        ));
        folder
    })
}

#[test]
fn kernels_share_device_variables_with_cuda_and_pass_structs() {
    let Some(folder) = compiled("-arch=native --generate-code=arch=compute_75,code=compute_75") else { return };
    for link in [
        "accc -acc=gpu -cuda main.o shifted.o physics.o",
        "ar rc libphysics.a physics.o; accc -Mcuda main.o shifted.o -L. -lphysics -Wl,--gc-sections",
        "accc -acc=gpu -cuda -shared main.o shifted.o physics.o -o all.so; gcc ./all.so",
        "nvcc -dlink -arch=native physics.o -o own.o; accc -acc=gpu -cuda main.o shifted.o own.o physics.o",
    ] {
        assert_eq!(folder.output(&format!("rm -f a.out; {link}; ./a.out")), RESULT, "{link}");
    }
}

#[test]
fn the_driver_links_again_for_a_newer_gpu() {
    let Some(folder) = compiled("") else { return };
    assert_eq!(folder.output("accc -ta=tesla:cc35 -Mcuda main.c shifted.c physics.o; ./a.out"), RESULT);
}

#[test]
fn relocatable_cuda_kernels_run_without_any_region() {
    let Some(folder) = compiled("") else { return };
    let program = "echo 'int calls(void); int main(void) { return calls() - 1; }' >plain.c";
    folder.succeed(&format!("{program}; accc -cuda plain.c physics.o; ./a.out"));
}

#[test]
fn mistakes_are_named() {
    let Some(folder) = compiled("") else { return };
    folder.fail("accc -acc=gpu main.o shifted.o physics.o", "objects from `nvcc -rdc=true` need `-cuda` on the link");
    folder.succeed("nvcc -c physics.cu -o whole.o");
    folder.fail("accc -acc=gpu -cuda main.o shifted.o whole.o", "needs `nvcc -rdc=true`");
    folder.succeed("sed -i 's/scaled(float value)/scaled(float value, int)/' physics.h");
    folder.succeed("sed -i 's/scaled(i)/scaled(i, 0)/' shifted.c");
    folder.fail("accc -acc=gpu -cuda main.o shifted.c physics.o", "`scaled` is declared with one type");
}
