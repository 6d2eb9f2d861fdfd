// case: a loop stays parallel when its way to abort() holds another loop
// compiler-not: sequentially
// expect: run-error
// devices: emulated nvidia
// stdout: 4950
// stdout: 7 8 9
// stderr: abort() was called
#include <stdio.h>
#include <stdlib.h>
static long total(const int *a, int n, int limit) {
    long sum = 0;
#pragma acc parallel loop copyin(a[0 : n]) reduction(+ : sum)
    for (int i = 0; i < n; i++) {
        if (a[i] == limit) {
            for (int k = i - 2; k <= i; k++) printf("%d ", a[k]);
            printf("\n");
            abort();
        }
        sum += a[i];
    }
    return sum;
}
int main(void) {
    int a[100];
    for (int i = 0; i < 100; i++) a[i] = i;
    printf("%ld\n", total(a, 100, -1));
    fflush(stdout);
    return total(a, 100, 9) < 0;
}
