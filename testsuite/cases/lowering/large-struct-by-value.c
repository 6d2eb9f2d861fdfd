// case: a routine changes its own copy of a large struct, while the caller's object changes under another name
// env: NV_ACC_CUDA_STACKSIZE=16384
// stdout: 0 wrong
#include <stdio.h>
typedef struct { double v[300]; int n; } Scene;
#pragma acc routine seq
__attribute__((noinline)) double trace(Scene scene, Scene *original, int k) {
    original->v[k] = -1;
    scene.v[k + 1] += scene.v[k];
    return scene.v[k + 1] + scene.n;
}
#pragma acc routine seq
__attribute__((noinline)) static double descend(Scene scene, int depth) {
    scene.v[depth] = 0;
    return depth ? descend(scene, depth - 1) + scene.v[depth - 1] : 0;
}
int main(void) {
    int wrong = 0;
#pragma acc parallel loop reduction(+ : wrong) num_gangs(2) vector_length(32)
    for (int k = 0; k < 64; k++) {
        Scene scene;
        for (int i = 0; i < 300; i++) scene.v[i] = i + 1;
        scene.n = 5;
        wrong += descend(scene, 1) != 1 || scene.v[1] != 2;
        wrong += trace(scene, &scene, k) != 2 * k + 8 || scene.v[k] != -1 || scene.v[k + 1] != k + 2;
    }
    printf("%d wrong\n", wrong);
}
