// case: `private(u[3])` and `copy(out[N][2])` repeat the declaration and name the whole array, as Tinker9 writes
// compiler-not: sequentially
// stdout: 2997000 7
#include <stdio.h>
#define N 1000
double out[N][2];
int main(void) {
    double u[3], w[2][2];
#pragma acc parallel loop private(u[3], w[2][2]) copyout(out[N][2])
    for (int i = 0; i < N; i++) {
        for (int k = 0; k < 3; k++) u[k] = i * (k + 1);
        w[i % 2][1] = u[0] + u[1];
        out[i][0] = w[i % 2][1];
        out[i][1] = u[2];
    }
    double sum = 0;
    for (int i = 0; i < N; i++) sum += out[i][0] + out[i][1];

    // Here `u[3]` is an element, of another array.
    int seen = 0;
    {
        int u[4] = {0, 0, 0, 7};
#pragma acc serial copyin(u[3]) copyout(seen)
        seen = u[3];
    }
    printf("%.0f %d\n", sum, seen);
}
