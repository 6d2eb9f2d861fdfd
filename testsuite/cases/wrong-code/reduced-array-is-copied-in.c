// case: a large array that a region only reduces into is still copied in, since the reduction adds to what it holds
// expect: pass
#include <stdio.h>
#include <stdlib.h>

enum { N = 1000 };

static double largest[N];

int main(void) {
    int *counts = malloc(N * sizeof *counts);
    for (int i = 0; i < N; i++) largest[i] = counts[i] = i;
#pragma acc parallel loop reduction(+:counts[0:N])
    for (int i = 0; i < 3 * N; i++) counts[i % N]++;
#pragma acc kernels loop independent reduction(+:counts[0:N]) copy(counts[0:N])
    for (int i = 0; i < 2 * N; i++) counts[i % N]++;
#pragma acc parallel loop reduction(max:largest)
    for (int i = 0; i < N; i++) largest[i] = largest[i] > 500 ? largest[i] : 500;
    for (int i = 0; i < N; i++) {
        if (counts[i] == i + 5 && largest[i] == (i > 500 ? i : 500)) continue;
        printf("element %d: %d and %g\n", i, counts[i], largest[i]);
        return 1;
    }
    return 0;
}
